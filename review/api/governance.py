"""The API for policy, disputes, briefings and the export."""

from typing import Any
from uuid import UUID

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView
from core.errors import Invalid
from core.marks import DELIVERED
from knowledge.api.serializers import ClaimSerializer, ItemSerializer, TrustSerializer
from knowledge.models import Relation
from knowledge.queries import get_item, relations_of
from review import briefing
from review.actions import policies, resolving
from review.export.writing import export_project
from review.models import Policy
from review.queries import disputed_items
from review.quorum import warning_about


def names() -> serializers.ListField:
    name = serializers.CharField(max_length=policies.LONGEST_NAME)
    return serializers.ListField(child=name, max_length=policies.MOST_NAMES, required=False)


class PolicySerializer(serializers.Serializer):
    tier = serializers.CharField(read_only=True)
    mode = serializers.ChoiceField(Policy.Mode.values)
    approvals = serializers.IntegerField(min_value=1, max_value=policies.MOST_APPROVALS)
    protected_topics = names()
    stale_after_days = serializers.IntegerField(min_value=1, max_value=3650, required=False)
    corroborations = serializers.IntegerField(min_value=1, max_value=1000, allow_null=True, required=False)
    private_names = names()
    warning = serializers.CharField(
        read_only=True, help_text="Set if it asks for approvals that cannot be given."
    )

    def to_representation(self, policy: Policy) -> dict[str, Any]:
        fields = {name: getattr(policy, name) for name in ("tier", *policies.FIELDS[policy.tier])}
        return fields | {"warning": warning_about(policy)}


class RelationSerializer(serializers.Serializer):
    kind = serializers.CharField()
    source_id = serializers.UUIDField()
    target_id = serializers.UUIDField()
    created_at = serializers.DateTimeField()
    resolved_at = serializers.DateTimeField(allow_null=True)


class NewRelationSerializer(serializers.Serializer):
    kind = serializers.ChoiceField(
        sorted(set(Relation.Kind.values) - {Relation.Kind.WOULD_SUPERSEDE, Relation.Kind.DUPLICATES})
    )
    item_id = serializers.UUIDField()


class ResolutionSerializer(serializers.Serializer):
    action = serializers.ChoiceField(["dismiss_flags", "keep_both"])
    item_id = serializers.UUIDField(required=False, help_text="For keep_both: the other item.")


class BriefingQuerySerializer(serializers.Serializer):
    task = serializers.CharField(max_length=10_000, default="", allow_blank=True)
    limit = serializers.IntegerField(min_value=1, max_value=200, default=briefing.LIMIT)
    ref = serializers.ListField(child=serializers.CharField(), max_length=200, default=list)
    tag = serializers.ListField(child=serializers.CharField(), max_length=200, default=list)


class StatementSerializer(serializers.Serializer):
    id = serializers.UUIDField()
    title = serializers.CharField(source="claim.title")
    content = serializers.CharField(source="claim.content")
    author = serializers.CharField(source="claim.key.label")
    claim = ClaimSerializer()


class BriefedSerializer(serializers.Serializer):
    item = StatementSerializer()
    trust = TrustSerializer()
    score = serializers.FloatField()
    verify_first = serializers.BooleanField()
    doubts = serializers.ListField(child=serializers.CharField())


class BriefingSerializer(serializers.Serializer):
    items = BriefedSerializer(many=True)
    conflicts = serializers.ListField(child=StatementSerializer(many=True))

    def to_representation(self, briefed: briefing.Briefing) -> dict[str, Any]:
        return {"source": DELIVERED, **super().to_representation(briefed)}


class OnePolicy(ProjectView):
    serializer_class = PolicySerializer

    def get(self, request: Request, tier: str) -> Response:
        return self.show(policies.get_policy(self.actor, tier))

    def patch(self, request: Request, tier: str) -> Response:
        changes = self.read_body(PolicySerializer, partial=True)
        return self.show(policies.change_policy(self.actor, tier, **changes))


class Disputes(ProjectView):
    serializer_class = ItemSerializer

    @extend_schema(responses=ItemSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Served items with an open flag, or that contradict another."""
        return self.show_page(disputed_items(self.actor))


class Relations(ProjectView):
    serializer_class = RelationSerializer

    @extend_schema(responses=RelationSerializer(many=True))
    def get(self, request: Request, id: UUID) -> Response:
        return self.show_page(relations_of(self.actor, get_item(self.actor, id)))

    @extend_schema(request=NewRelationSerializer, responses={201: RelationSerializer})
    def post(self, request: Request, id: UUID) -> Response:
        """Links this item to another. A superseded item is no longer served."""
        body = self.read_body(NewRelationSerializer)
        return self.show(resolving.relate(self.actor, id, body["kind"], body["item_id"]), 201)


class Resolutions(ProjectView):
    serializer_class = ItemSerializer

    @extend_schema(request=ResolutionSerializer, responses=ItemSerializer)
    def post(self, request: Request, id: UUID) -> Response:
        """Settles a dispute and keeps the item. Or else revise, archive or supersede it."""
        body = self.read_body(ResolutionSerializer)
        if body["action"] == "dismiss_flags":
            return self.show(resolving.dismiss_flags(self.actor, id))
        if "item_id" not in body:
            raise Invalid("keep_both needs the other item's item_id.")
        return self.show(resolving.keep_both(self.actor, id, body["item_id"]))


class Brief(ProjectView):
    serializer_class = BriefingSerializer

    @extend_schema(parameters=[BriefingQuerySerializer])
    def get(self, request: Request) -> Response:
        """Ranked, attributed claims for a task, with their conflicts. `ref` and `tag` may be repeated."""
        query = self.read_query(BriefingQuerySerializer)
        return self.show(
            briefing.brief(self.actor, query["task"], query["ref"], query["tag"], query["limit"])
        )


class Export(ProjectView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request) -> Response:
        """Every signed record that the caller may read, for `gleanwell knowledge verify`."""
        return Response(export_project(self.actor))
