from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from knowledge.models import Claim, Evidence, Item
from knowledge.queries import MOST_QUOTES, evidence_for
from knowledge.wording import LONGEST_CONTENT, LONGEST_TAG, LONGEST_TITLE, MOST_TAGS


class WordingSerializer(serializers.Serializer):
    title = serializers.CharField(max_length=LONGEST_TITLE)
    content = serializers.CharField(max_length=LONGEST_CONTENT)
    tags = serializers.ListField(
        child=serializers.CharField(max_length=LONGEST_TAG, allow_blank=True),
        max_length=MOST_TAGS,
        required=False,
    )


class ClaimSerializer(serializers.ModelSerializer):
    claim_id = serializers.CharField(source="id")

    class Meta:
        model = Claim
        fields = ["claim_id"]


class EvidenceSerializer(serializers.ModelSerializer):
    conversation_id = serializers.UUIDField(allow_null=True)
    message_id = serializers.CharField(allow_null=True)
    trace_id = serializers.SerializerMethodField()
    span_id = serializers.SerializerMethodField()

    class Meta:
        model = Evidence
        fields = ["conversation_id", "message_id", "trace_id", "span_id", "speaker", "correction", "quote"]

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
    claim = ClaimSerializer()

    class Meta:
        model = Item
        fields = [
            *("id", "title", "content", "tags", "type", "tier", "status", "review", "goal_id", "owner"),
            *("confidence", "evidence_refs", "evidence_count", "conversation_count", "people_count"),
            *("claim", "created_at", "updated_at"),
        ]

    @extend_schema_field(EvidenceSerializer(many=True))
    def get_evidence_refs(self, item: Item) -> Any:
        if not hasattr(self, "evidence"):
            # One query for the whole page.
            page: Any = self.parent.instance if self.parent else [item]
            self.evidence = evidence_for(self.context["request"].auth, page)
        return EvidenceSerializer(self.evidence[item.id], many=True).data
