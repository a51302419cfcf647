"""The API for timelines and repeats."""

from typing import Any
from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import MarkedSerializer, ProjectView
from knowledge.queries import get_item
from recurrence.accounts import account_of
from recurrence.actions import settling
from recurrence.actions.reading import report_instructions
from recurrence.models import FAILURES, Outcome, Reason
from recurrence.queries import cases_of, failing_items, repeated_items
from recurrence.quotes import api as quotes
from recurrence.timelines import timeline_of
from traces.queries import open_conversation


def counts(**options: Any) -> serializers.DictField:
    return serializers.DictField(child=serializers.IntegerField(), **options)


class RepeatSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    item_id = serializers.UUIDField()
    said_at = serializers.DateTimeField()
    quote_id = serializers.IntegerField(source="evidence_id")
    quote = serializers.CharField(source="evidence.quote")
    outcome = serializers.ChoiceField(Outcome.values)
    reason = serializers.ChoiceField(Reason.values)
    detail = serializers.CharField(source="get_reason_display")
    claim_id = serializers.CharField(allow_null=True, help_text="The wording that the agent had.")
    open = serializers.BooleanField(source="is_open", help_text="No reviewer has dealt with it.")


class EventSerializer(serializers.Serializer):
    at = serializers.DateTimeField()
    kind = serializers.CharField(
        help_text="said, repeated, approved, revised, served, archived, restored or dismissed."
    )
    person = serializers.CharField()
    conversation_id = serializers.UUIDField(
        source="conversation.id", allow_null=True, help_text="Only of one that the caller may open."
    )
    quote_id = serializers.IntegerField(source="evidence.id", allow_null=True)
    quote = serializers.CharField(source="evidence.quote", allow_null=True)
    channel = serializers.CharField(help_text="Empty when only a transcript shows that it was served.")
    repeat = RepeatSerializer(allow_null=True)


class TimelineSerializer(MarkedSerializer):
    item_id = serializers.UUIDField(source="item.id")
    title = serializers.CharField(source="item.claim.title")
    repeats = counts(help_text="All of them, by outcome.")
    private = counts(help_text="Those among them that the caller may not read, and that have no event.")
    events = EventSerializer(many=True)
    has_earlier = serializers.BooleanField()


class NamedItemSerializer(serializers.Serializer):
    id = serializers.UUIDField()
    title = serializers.CharField(source="claim.title")


class CaseSerializer(MarkedSerializer):
    item_id = serializers.UUIDField(source="item.id")
    title = serializers.CharField(source="item.claim.title")
    content = serializers.CharField(source="item.claim.content")
    outcome = serializers.ChoiceField(Outcome.values)
    count = serializers.IntegerField()
    reasons = counts()
    private = serializers.IntegerField(help_text="How many of the repeats the caller may not read.")
    latest = RepeatSerializer(many=True)


class ListingSerializer(serializers.Serializer):
    items = NamedItemSerializer(many=True)
    has_more = serializers.BooleanField()


class AccountSerializer(MarkedSerializer):
    served = ListingSerializer()
    confirmed = ListingSerializer()
    flagged = ListingSerializer()
    added = ListingSerializer()
    repeats = RepeatSerializer(many=True)


class FailureSerializer(serializers.Serializer):
    outcome = serializers.ChoiceField([one.value for one in FAILURES], default=Outcome.SERVED.value)


class RepeatFilterSerializer(serializers.Serializer):
    outcome = serializers.ChoiceField(Outcome.values, default=Outcome.SERVED.value)
    all = serializers.BooleanField(default=False, help_text="Also the repeats that have been dealt with.")


class LoadedSerializer(serializers.Serializer):
    id = serializers.UUIDField(help_text="Chosen by the client, so that sending it again adds nothing.")
    conversation = serializers.CharField(source="conversation_key", max_length=500)
    markdown = serializers.CharField(max_length=1_000_000, help_text="The block. It is not stored.")
    created_at = serializers.DateTimeField(default=None)


class ItemTimeline(ProjectView):
    serializer_class = TimelineSerializer

    def get(self, request: Request, id: UUID) -> Response:
        """When people said it, when it was approved and served, and whether it had to be said again."""
        return self.show(timeline_of(self.actor, get_item(self.actor, id)))


class Repeated(ProjectView):
    serializer_class = CaseSerializer

    @extend_schema(parameters=[RepeatFilterSerializer], responses=CaseSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Items with repeats of one outcome. Those `served` and `unserved` are listed until a reviewer acts."""
        query = self.read_query(RepeatFilterSerializer)
        outcome, waiting = query["outcome"], query["outcome"] in FAILURES and not query["all"]
        items = self.paginate_queryset((failing_items if waiting else repeated_items)(self.actor, outcome))
        cases = cases_of(self.actor, items or [], outcome, waiting=waiting)
        return self.get_paginated_response(CaseSerializer(cases, many=True).data)


class Dismissals(ProjectView):
    @extend_schema(request=FailureSerializer, responses={204: None})
    def post(self, request: Request, id: UUID) -> Response:
        """Keeps the item as it is, and takes it off that list until it is said afresh."""
        settling.dismiss_repeats(self.actor, id, **self.read_body(FailureSerializer))
        return Response(status=204)


class Nomination(ProjectView):
    serializer_class = RepeatSerializer

    @extend_schema(request=None)
    def post(self, request: Request, id: int) -> Response:
        """Lets reviewers read one of the caller's own repeats, with the turns around it."""
        return self.show(settling.show_to_reviewers(self.actor, id))


class ConversationKnowledge(ProjectView):
    serializer_class = AccountSerializer

    def get(self, request: Request, id: UUID) -> Response:
        """What a conversation was served, confirmed, flagged and added, and what had to be said again in it."""
        return self.show(account_of(self.actor, open_conversation(self.actor, id)))


class LoadedInstructions(ProjectView):
    @extend_schema(request=LoadedSerializer, responses={200: None, 201: None})
    def post(self, request: Request) -> Response:
        """Reports the block of an instruction file that an agent loaded for a conversation."""
        is_news = report_instructions(self.actor, **self.read_body(LoadedSerializer))
        return Response(status=201 if is_news else 200)


urlpatterns = [
    *quotes.urlpatterns,
    path("deliveries/instructions", LoadedInstructions.as_view()),
    path("items/<uuid:id>/timeline", ItemTimeline.as_view()),
    path("items/<uuid:id>/dismissals", Dismissals.as_view()),
    path("repeated-items", Repeated.as_view()),
    path("repeats/<int:id>/nomination", Nomination.as_view()),
    path("conversations/<uuid:id>/knowledge", ConversationKnowledge.as_view()),
]
