"""The API for links between items, and for settling disputes."""

from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView
from core.errors import Invalid
from knowledge.api.serializers import ItemSerializer
from knowledge.models import Relation
from knowledge.queries import get_item, relations_of
from review.actions import resolving
from review.api.requests import WaitingSerializer, waiting_reply
from review.models import ChangeRequest
from review.queries import disputed_items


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
    version = serializers.CharField(
        required=False, help_text="Of the other item, as you read it. 409 if it has changed."
    )


class ResolutionSerializer(serializers.Serializer):
    action = serializers.ChoiceField(["dismiss_flags", "keep_both"])
    item_id = serializers.UUIDField(required=False, help_text="For keep_both: the other item.")
    version = serializers.CharField(
        required=False, help_text="Of the item, as you read it. 409 if it has changed."
    )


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

    @extend_schema(request=NewRelationSerializer, responses={201: RelationSerializer, 202: WaitingSerializer})
    def post(self, request: Request, id: UUID) -> Response:
        """Links this item to another. A superseded item is no longer served."""
        body = self.read_body(NewRelationSerializer)
        link = resolving.relate(self.actor, id, body["kind"], body["item_id"], body.get("version"))
        return waiting_reply(self.actor, link) if isinstance(link, ChangeRequest) else self.show(link, 201)


class Resolutions(ProjectView):
    serializer_class = ItemSerializer

    @extend_schema(request=ResolutionSerializer, responses={200: ItemSerializer, 202: WaitingSerializer})
    def post(self, request: Request, id: UUID) -> Response:
        """Settles a dispute and keeps the item. Or else revise, archive or supersede it."""
        body = self.read_body(ResolutionSerializer)
        if body["action"] == "dismiss_flags":
            return self.show(resolving.dismiss_flags(self.actor, id, version=body.get("version")))
        if "item_id" not in body:
            raise Invalid("keep_both needs the other item's item_id.")
        kept = resolving.keep_both(self.actor, id, body["item_id"], body.get("version"))
        shown = self.show(get_item(self.actor, id))
        return waiting_reply(self.actor, kept, shown.data) if kept.is_waiting else shown
