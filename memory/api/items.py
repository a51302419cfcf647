"""The API for proposals and revisions, and what was recorded with an item."""

from functools import partial
from typing import get_args
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView, RecordedResponse
from core.marks import DELIVERED
from knowledge import servings
from knowledge.api.serializers import ItemSerializer
from knowledge.gaps.actions import note_gap
from knowledge.models import Delivery
from knowledge.queries import get_item
from memory.actions.proposals import propose
from memory.actions.revising import revise
from memory.api.base import ResultsSerializer, batch_of, show_results
from memory.api.commands import CommandSerializer
from memory.api.resources import ResourceSnapshotSerializer
from memory.queries.items import Order, context_of, find_items
from memory.shapes import MOST_ENTRIES, MOST_FILE_RULES, ItemType, Proposal, Revision, Where, parse
from review.api.disputes import RelationSerializer


class OriginSerializer(serializers.Serializer):
    tool = serializers.CharField(default="", allow_blank=True)
    branch = serializers.CharField(default="", allow_blank=True)
    commit = serializers.CharField(default="", allow_blank=True)


class ProposalsSerializer(OriginSerializer):
    items = batch_of(Proposal)
    nominate = serializers.BooleanField(default=False, help_text="Put them in the queue at once.")
    dry_run = serializers.BooleanField(default=False, help_text="Only say which are new.")
    fingerprints = serializers.ListField(
        child=serializers.CharField(max_length=64),
        max_length=MOST_FILE_RULES,
        default=list,
        help_text="Sent by `knowledge import`: one for each rule that the file now has.",
    )


class RevisionsSerializer(serializers.Serializer):
    items = batch_of(Revision)


class EntriesQuerySerializer(serializers.Serializer):
    q = serializers.CharField(source="query", max_length=10_000, default="", allow_blank=True)
    tag = serializers.ListField(
        source="tags", child=serializers.CharField(max_length=200), max_length=32, default=list
    )
    type = serializers.ChoiceField(get_args(ItemType), default="")
    order = serializers.ChoiceField(get_args(Order), default="relevance")
    limit = serializers.IntegerField(min_value=1, max_value=MOST_ENTRIES, default=10)


class AttachmentSerializer(serializers.Serializer):
    snapshot = ResourceSnapshotSerializer(allow_null=True)
    command = CommandSerializer(allow_null=True)


class PassageSerializer(serializers.Serializer):
    file = serializers.CharField()
    lines = serializers.CharField()
    passage = serializers.CharField()


class ItemContextSerializer(serializers.Serializer):
    type = serializers.CharField(source="item.type")
    content_hash = serializers.CharField(help_text="As MoltNet computes an entry's.")
    origin = OriginSerializer(allow_null=True)
    source = PassageSerializer(  # type: ignore[assignment]
        allow_null=True, help_text="What an imported rule was made from. For its owner and reviewers."
    )
    relations = RelationSerializer(many=True)
    attachments = AttachmentSerializer(many=True)


class Entries(ProjectView):
    serializer_class = ItemSerializer

    @extend_schema(parameters=[EntriesQuerySerializer], responses=ItemSerializer(many=True))
    def get(self, request: Request) -> Response:
        """What the caller's agent would find: approved items, and the caller's local ones."""
        asked = self.read_query(EntriesQuerySerializer)
        found = [match.item for match in find_items(self.actor, **asked)]
        claims = [(item.id, item.claim_id) for item in found if item.is_served]
        body = {"source": DELIVERED, "results": self.get_serializer(found, many=True).data, "next": None}
        if not (found or asked["tags"] or asked["type"]):
            return RecordedResponse(body, partial(note_gap, self.actor, asked["query"]))
        return RecordedResponse(body, partial(servings.record, self.actor, Delivery.Channel.SEARCH, claims))


class Proposals(ProjectView):
    @extend_schema(request=ProposalsSerializer, responses={200: ResultsSerializer, 201: ResultsSerializer})
    def post(self, request: Request) -> Response:
        """New local items, each `new` or `known`. An entry may also be a cq unit."""
        body = self.read_body(ProposalsSerializer)
        where = parse(Where, {name: body.pop(name) for name in Where.model_fields})
        return show_results(propose(self.actor, body.pop("items"), where, **body))


class Revisions(ProjectView):
    @extend_schema(request=RevisionsSerializer, responses=ResultsSerializer)
    def post(self, request: Request) -> Response:
        return show_results(revise(self.actor, self.read_body(RevisionsSerializer)["items"]))


class ItemContext(ProjectView):
    serializer_class = ItemContextSerializer

    def get(self, request: Request, id: UUID) -> Response:
        """Where it was written, its links, and the snapshots and commands that the caller may read."""
        return self.show(context_of(self.actor, get_item(self.actor, id)))
