"""The API for proposals, what was recorded with an item, skills and tags."""

from functools import partial
from typing import get_args
from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView, RecordedResponse
from core.marks import DELIVERED
from knowledge import servings
from knowledge.api.serializers import ItemSerializer, TrustSerializer
from knowledge.gaps.actions import note_gap
from knowledge.models import Delivery, Item
from knowledge.queries import get_item, served_items
from memory.actions import tags
from memory.actions.proposals import propose
from memory.actions.revising import revise
from memory.api.base import ResultsSerializer, batch_of, show_results
from memory.api.records import CommandSerializer, ResourceSnapshotSerializer
from memory.queries.items import Order, context_of, find_items
from memory.queries.skills import get_skill, skills_for
from memory.queries.tags import tags_for
from memory.shapes import MOST_ENTRIES, ItemType, Proposal, Revision, Where, parse
from memory.skill_files import description_of
from review.api.governance import RelationSerializer


class OriginSerializer(serializers.Serializer):
    tool = serializers.CharField(default="", allow_blank=True)
    branch = serializers.CharField(default="", allow_blank=True)
    commit = serializers.CharField(default="", allow_blank=True)


class ProposalsSerializer(OriginSerializer):
    items = batch_of(Proposal)
    nominate = serializers.BooleanField(default=False, help_text="Put them in the queue at once.")
    dry_run = serializers.BooleanField(default=False, help_text="Only say which are new.")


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


class ItemContextSerializer(serializers.Serializer):
    type = serializers.CharField(source="item.type")
    content_hash = serializers.CharField(help_text="As MoltNet computes an entry's.")
    origin = OriginSerializer(allow_null=True)
    relations = RelationSerializer(many=True)
    attachments = AttachmentSerializer(many=True)


class ListedSkillSerializer(serializers.Serializer):
    id = serializers.UUIDField()
    claim_id = serializers.CharField()
    tier = serializers.CharField()
    title = serializers.CharField(source="claim.title")
    description = serializers.SerializerMethodField(help_text="Its first paragraph.")

    def get_description(self, item: Item) -> str:
        return description_of(item.claim.title, item.claim.content)


class StepSerializer(serializers.Serializer):
    command = serializers.CharField()
    folder = serializers.CharField()


class WholeSkillSerializer(ListedSkillSerializer):
    content = serializers.CharField(source="claim.content")
    refs = serializers.ListField(source="claim.wording.refs", child=serializers.CharField())


class SkillSerializer(serializers.Serializer):
    item = WholeSkillSerializer()
    trust = TrustSerializer()
    references = ListedSkillSerializer(many=True, help_text="The items that it refers to.")
    steps = StepSerializer(many=True, help_text="What `gleanwell skills check` runs.")


class TagUsageSerializer(serializers.Serializer):
    name = serializers.CharField()
    description = serializers.CharField(allow_blank=True)
    approved = serializers.IntegerField(read_only=True)
    local = serializers.IntegerField(read_only=True, help_text="The caller's own.")


class TagQuerySerializer(serializers.Serializer):
    under = serializers.CharField(default="", allow_blank=True)
    order = serializers.ChoiceField(["name", "use"], default="name")


class RenameSerializer(serializers.Serializer):
    name = serializers.CharField(write_only=True)
    to = serializers.CharField(write_only=True, help_text="A tag that exists merges the two.")
    changed = serializers.IntegerField(read_only=True)
    pending = serializers.IntegerField(read_only=True, help_text="They wait for a second reviewer.")
    left = serializers.IntegerField(
        read_only=True, help_text="Approved items that the caller could not retag."
    )


class PrunedSerializer(serializers.Serializer):
    pruned = serializers.ListField(child=serializers.CharField(), read_only=True)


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


class Skills(ProjectView):
    serializer_class = ListedSkillSerializer

    @extend_schema(responses=ListedSkillSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.show_page(skills_for(self.actor))


class OneSkill(ProjectView):
    serializer_class = SkillSerializer

    def get(self, request: Request, id: UUID) -> Response:
        """Recorded as served, once for each person and wording."""
        skill = get_skill(self.actor, id)
        servings.record_once(
            self.actor, Delivery.Channel.PULL, served_items(self.actor.project).filter(id=id)
        )
        return Response({"source": DELIVERED, **SkillSerializer(skill).data})


class TagDetails(ProjectView):
    serializer_class = TagUsageSerializer

    @extend_schema(parameters=[TagQuerySerializer], responses=TagUsageSerializer(many=True))
    def get(self, request: Request) -> Response:
        found = tags_for(self.actor, **self.read_query(TagQuerySerializer))
        return Response({"results": [vars(tag) for tag in found], "next": None})

    @extend_schema(responses={204: None})
    def post(self, request: Request) -> Response:
        """Describes a tag. A blank description removes it."""
        tags.describe_tag(self.actor, **self.read_body(TagUsageSerializer))
        return Response(status=204)


class Rename(ProjectView):
    serializer_class = RenameSerializer

    def post(self, request: Request) -> Response:
        return self.show(tags.rename_tag(self.actor, **self.read_body(RenameSerializer)))


class Prune(ProjectView):
    serializer_class = PrunedSerializer

    def post(self, request: Request) -> Response:
        return self.show({"pruned": tags.prune_tags(self.actor)})


urlpatterns = [
    path("entries", Entries.as_view()),
    path("proposals", Proposals.as_view()),
    path("revisions", Revisions.as_view()),
    path("items/<uuid:id>/context", ItemContext.as_view()),
    path("skills", Skills.as_view()),
    path("skills/<uuid:id>", OneSkill.as_view()),
    path("tags/details", TagDetails.as_view()),
    path("tags/rename", Rename.as_view()),
    path("tags/prune", Prune.as_view()),
]
