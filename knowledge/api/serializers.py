from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from core.versions import version_of
from knowledge.models import Evidence, Item
from knowledge.queries import MOST_QUOTES, evidence_for
from knowledge.trust import trust_of
from knowledge.wording import LONGEST_CONTENT, LONGEST_REF, LONGEST_TAG, LONGEST_TITLE, MOST_REFS, MOST_TAGS


class WordingSerializer(serializers.Serializer):
    title = serializers.CharField(max_length=LONGEST_TITLE)
    content = serializers.CharField(max_length=LONGEST_CONTENT)
    tags = serializers.ListField(
        child=serializers.CharField(max_length=LONGEST_TAG, allow_blank=True),
        max_length=MOST_TAGS,
        required=False,
    )
    refs = serializers.ListField(
        child=serializers.CharField(max_length=LONGEST_REF),
        max_length=MOST_REFS,
        required=False,
        help_text="The paths and URIs of what it is about.",
    )


class TagsField(serializers.ListField):
    """A filter."""

    def __init__(self) -> None:
        super().__init__(
            child=serializers.CharField(max_length=200, allow_blank=True),
            max_length=32,
            default=list,
            help_text="Repeat it to ask for all of several. `testing` also matches `testing:unit`.",
        )


class SeenSerializer(serializers.Serializer):
    version = serializers.CharField(
        max_length=64, required=False, help_text="The `version` that you read. 409 `stale` if it has changed."
    )


class SignedSerializer(serializers.Serializer):
    """A record in the fg-agent-knowledge/v1 format. The body is empty once purged."""

    body = serializers.JSONField()
    signature = serializers.CharField()


class ClaimSerializer(SignedSerializer):
    claim_id = serializers.CharField()


def one_verdict(fields: dict[str, Any]) -> dict[str, Any]:
    if ("verdict" in fields) == ("signed" in fields):
        raise serializers.ValidationError({"verdict": "Send either this or a signed record."})
    return fields


class TrustSerializer(serializers.Serializer):
    confidence = serializers.FloatField()
    corroborations = serializers.IntegerField()
    contradictions = serializers.IntegerField()
    staleness_seconds = serializers.IntegerField()
    suspect = serializers.BooleanField()


class EvidenceSerializer(serializers.ModelSerializer):
    conversation_id = serializers.UUIDField(allow_null=True)
    message_id = serializers.CharField(allow_null=True)
    trace_id = serializers.SerializerMethodField()
    span_id = serializers.SerializerMethodField()
    withheld = serializers.BooleanField(source="is_withheld", help_text="A reviewer keeps it from members.")

    class Meta:
        model = Evidence
        fields = [
            "id",
            "conversation_id",
            "message_id",
            "trace_id",
            "span_id",
            "speaker",
            "correction",
            "quote",
            "said_at",
            "withheld",
        ]

    def get_trace_id(self, evidence: Evidence) -> str | None:
        return evidence.trace_id or None

    def get_span_id(self, evidence: Evidence) -> str | None:
        return evidence.span_id or None


class ItemSerializer(serializers.ModelSerializer):
    title = serializers.CharField(source="claim.title")
    content = serializers.CharField(source="claim.content")
    tags = serializers.ListField(source="claim.tags", child=serializers.CharField())
    goal_id = serializers.UUIDField(source="goal_version.goal_id", allow_null=True)
    owner = serializers.CharField(source="owner.username", allow_null=True)
    evidence_refs = serializers.SerializerMethodField(
        help_text=f"The first {MOST_QUOTES} that the caller may read."
    )
    refs = serializers.ListField(source="claim.wording.refs", child=serializers.CharField())
    claim = ClaimSerializer()
    trust = serializers.SerializerMethodField()
    version = serializers.SerializerMethodField(help_text="Send it with a write, to refuse a stale one.")

    class Meta:
        model = Item
        fields = [
            *("id", "title", "content", "tags", "type", "tier", "status", "review", "goal_id", "owner"),
            *("confidence", "evidence_refs", "evidence_count", "conversation_count", "people_count"),
            *("refs", "trust", "claim", "version", "created_at", "updated_at"),
        ]

    def get_version(self, item: Item) -> str:
        return version_of(item.state)

    @extend_schema_field(EvidenceSerializer(many=True))
    def get_evidence_refs(self, item: Item) -> Any:
        if not hasattr(self, "evidence"):
            self.evidence = evidence_for(self.context["request"].auth, self._page(item))
            self.show_evidence = EvidenceSerializer().to_representation
        return list(map(self.show_evidence, self.evidence[item.id]))

    @extend_schema_field(TrustSerializer)
    def get_trust(self, item: Item) -> Any:
        if not hasattr(self, "trusts"):
            self.trusts = self.context.get("trusts") or trust_of(self._page(item))
            self.show_trust = TrustSerializer().to_representation
        return self.show_trust(self.trusts[item.id])

    def _page(self, item: Item) -> Any:
        """So that one query serves every item in a list."""
        return self.parent.instance if self.parent else [item]
