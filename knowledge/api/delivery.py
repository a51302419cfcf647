"""The API that delivers approved knowledge, and tells what it has delivered."""

from collections.abc import Callable
from functools import partial
from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_field, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView, RecordedResponse
from core.api.filters import FilterSerializer, link_to_page
from core.marks import DELIVERED
from core.roles import Ability
from knowledge import servings
from knowledge.api.serializers import ItemSerializer, TagsField
from knowledge.gaps.actions import note_gap
from knowledge.layout import LARGEST_BUDGET, SMALLEST_BUDGET, lay_out
from knowledge.models import Delivery, Item, Tier
from knowledge.queries import served_items
from knowledge.search import MOST_RANKED, Filters, search, search_page, search_within, tag_inventory

MOST_RESULTS = 200
INSTRUCTIONS = 'Approved knowledge. For more, run `gleanwell knowledge find "<the task>"`.'


class FiltersSerializer(FilterSerializer):
    tier = serializers.ChoiceField(Tier.values, default="", allow_blank=True)
    type = serializers.CharField(max_length=20, default="", allow_blank=True)
    goal = serializers.UUIDField(default=None)
    tag = TagsField()


def filters_in(query: dict[str, Any]) -> Filters:
    return Filters(query["tier"], query["type"], query["goal"], query["tag"])


class SearchQuerySerializer(FiltersSerializer):
    q = serializers.CharField(max_length=10_000, default="", help_text="Needed unless there is a `file`.")
    limit = serializers.IntegerField(min_value=1, default=10)
    page = serializers.IntegerField(min_value=1, max_value=MOST_RANKED, default=1)
    file = serializers.ListField(
        child=serializers.CharField(max_length=1000),
        max_length=200,
        default=list,
        help_text="A path at hand. Items about it rank higher. Can be repeated.",
    )
    conversation = serializers.CharField(
        max_length=500,
        default="",
        help_text="The `external_id` of the conversation that asks, for the record.",
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not attrs["q"] and not attrs["file"]:
            raise serializers.ValidationError({"q": "This field is required."})
        return super().validate(attrs)


class FoundItemSerializer(ItemSerializer):
    score = serializers.SerializerMethodField(help_text="Compares only within one reply.")

    class Meta(ItemSerializer.Meta):
        fields = [*ItemSerializer.Meta.fields, "score"]

    def get_score(self, item: Item) -> float:
        return round(float(self.context["scores"][item.id]), 3)


class Search(ProjectView):
    serializer_class = FoundItemSerializer

    @extend_schema(parameters=[SearchQuerySerializer], responses=FoundItemSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Approved, active items, best first."""
        query = self.read_query(SearchQuerySerializer)
        limit = min(query["limit"], MOST_RESULTS)
        page = query["page"]
        matches, has_more = search_page(self.actor, query["q"], page, limit, filters_in(query), query["file"])
        context = {
            "request": request,
            "scores": {match.item.id: match.score for match in matches},
            "trusts": {match.item.id: match.trust for match in matches},
        }
        results = FoundItemSerializer([match.item for match in matches], many=True, context=context).data
        claims = [(match.item.id, match.item.claim_id) for match in matches]
        record: Callable[[], object] = partial(
            servings.record,
            self.actor,
            Delivery.Channel.SEARCH,
            claims,
            conversation_key=query["conversation"],
        )
        if page == 1 and not matches and not filters_in(query).narrows:
            record = partial(note_gap, self.actor, query["q"])
        link = link_to_page(request, page + 1 if has_more else None)
        return RecordedResponse({"source": DELIVERED, "results": results, "next": link}, record)


class OfferSerializer(serializers.Serializer):
    item_id = serializers.UUIDField(source="item.id")
    claim_id = serializers.CharField(source="item.claim_id")
    title = serializers.CharField(source="item.claim.title")
    content = serializers.CharField(source="item.claim.content")
    score = serializers.FloatField()


class PromptSerializer(serializers.Serializer):
    prompt = serializers.CharField(max_length=10_000)
    limit = serializers.IntegerField(min_value=1, max_value=MOST_RESULTS, default=3)


class Offers(ProjectView):
    serializer_class = OfferSerializer

    @extend_schema(
        request=PromptSerializer,
        responses=inline_serializer("Offers", {"results": OfferSerializer(many=True)}),
    )
    def post(self, request: Request) -> Response:
        """Items that fit a prompt. Nothing is stored: report those that the agent gets to `/deliveries`."""
        body = self.read_body(PromptSerializer)
        matches = search(self.actor, body["prompt"], body["limit"])
        return Response({"source": DELIVERED, "results": OfferSerializer(matches, many=True).data})


class InstructionsQuerySerializer(FiltersSerializer):
    token_budget = serializers.IntegerField(min_value=10 * SMALLEST_BUDGET, max_value=LARGEST_BUDGET)
    peek = serializers.BooleanField(default=False, help_text="Only to compare, so not recorded as served.")


class Instructions(ProjectView):
    @extend_schema(
        parameters=[InstructionsQuerySerializer],
        responses=inline_serializer("Instructions", {"markdown": serializers.CharField()}),
    )
    def get(self, request: Request) -> Response:
        """The most repeated and surest items, as a block for a file such as AGENTS.md."""
        query = self.read_query(InstructionsQuerySerializer)
        self.actor.require(Ability.READ)
        served = served_items(self.actor.project)
        items = search_within(self.actor, "", served, MOST_RESULTS, filters_in(query))
        layout = lay_out([item.statement for item in items], query["token_budget"], INSTRUCTIONS)
        if not query["peek"]:
            whole = [item.id for item in items[: layout.whole]]
            servings.record_once(self.actor, Delivery.Channel.INSTRUCTIONS, served.filter(id__in=whole))
        return Response({"markdown": layout.markdown})


class TagSerializer(serializers.Serializer):
    name = serializers.CharField()
    count = serializers.IntegerField()


class Tags(ProjectView):
    @extend_schema(responses=TagSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Every tag of an approved, active item, most used first."""
        tags = [{"name": name, "count": count} for name, count in tag_inventory(self.actor)]
        return Response({"results": tags, "next": None})


class ServingSerializer(serializers.Serializer):
    item_id = serializers.UUIDField()
    claim_id = serializers.CharField()


class DeliverySerializer(serializers.ModelSerializer):
    user = serializers.CharField(source="user.username")
    conversation_id = serializers.SerializerMethodField(help_text="If known, and the caller may read it.")
    items = ServingSerializer(source="listed", many=True, help_text=f"The first {MOST_RESULTS}.")

    class Meta:
        model = Delivery
        fields = [
            "id",
            "created_at",
            "user",
            "channel",
            "rendering_cid",
            "conversation_id",
            "item_count",
            "items",
        ]

    @extend_schema_field(serializers.UUIDField(allow_null=True))
    def get_conversation_id(self, delivery: Delivery) -> Any:
        conversation = self.context["conversations"].get(delivery.id)
        return conversation and conversation.id


class DeliveriesQuerySerializer(serializers.Serializer):
    item = serializers.UUIDField(default=None)
    conversation = serializers.UUIDField(default=None)
    channel = serializers.ChoiceField(Delivery.Channel.values, default="")


class ReportSerializer(serializers.Serializer):
    id = serializers.UUIDField(help_text="Chosen by the client, so that sending it again adds nothing.")
    channel = serializers.ChoiceField([Delivery.Channel.HOOK, Delivery.Channel.FIND])
    claim_ids = serializers.ListField(child=serializers.CharField(max_length=64), max_length=1000)
    conversation = serializers.CharField(
        source="conversation_key", max_length=500, default="", allow_blank=True
    )
    created_at = serializers.DateTimeField(default=None)


class Deliveries(ProjectView):
    serializer_class = DeliverySerializer

    @extend_schema(parameters=[DeliveriesQuerySerializer], responses=DeliverySerializer(many=True))
    def get(self, request: Request) -> Response:
        """What was served, newest first. Reviewers see everyone's, and others their own."""
        query = self.read_query(DeliveriesQuerySerializer)
        page = (
            self.paginate_queryset(servings.deliveries_for(self.actor, **query, items_each=MOST_RESULTS))
            or []
        )
        context = {"conversations": servings.conversations_of(self.actor, page)}
        return self.get_paginated_response(DeliverySerializer(page, many=True, context=context).data)

    @extend_schema(request=ReportSerializer, responses={200: None, 201: None})
    def post(self, request: Request) -> Response:
        """Reports what a client gave an agent."""
        return Response(
            status=201 if servings.report(self.actor, **self.read_body(ReportSerializer)) else 200
        )
