"""The API for what people do to an item's quotes: splitting them off, and withholding them."""

from typing import Any
from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView
from core.roles import Ability
from core.versions import version_of
from knowledge.api.serializers import EvidenceSerializer, SeenSerializer
from knowledge.models import Item
from knowledge.queries import get_item, items_for, private_repeats, state_of_quotes
from recurrence.actions import splitting
from review.actions.withholding import set_withheld


class SplitSerializer(serializers.Serializer):
    item_id = serializers.UUIDField(
        allow_null=True, help_text="The item that the lesson now has. Null if it is private to someone else."
    )


class PrivateQuotesSerializer(serializers.Serializer):
    count = serializers.IntegerField()
    version = serializers.CharField(required=False)


class WithholdingSerializer(serializers.Serializer):
    withheld = serializers.BooleanField()


class SplitView(ProjectView):
    serializer_class = SplitSerializer

    def seen(self) -> Any:
        return self.read_body(SeenSerializer).get("version")

    def show_lesson(self, lesson: Item) -> Response:
        return self.show(
            {"item_id": lesson.id if items_for(self.actor).filter(id=lesson.id).exists() else None}
        )


class QuoteSplit(SplitView):
    @extend_schema(request=SeenSerializer)
    def post(self, request: Request, id: UUID, quote_id: int) -> Response:
        """Not a repeat: takes the quote off the item, with all that rested on it, and files its own lesson."""
        return self.show_lesson(splitting.split_quote(self.actor, id, quote_id, self.seen()))


class RepeatSplit(SplitView):
    @extend_schema(request=SeenSerializer)
    def post(self, request: Request, id: int) -> Response:
        """Not a repeat: splits the repeat's quote off its item."""
        return self.show_lesson(splitting.split_repeat(self.actor, id, self.seen()))


class ItemSplit(SplitView):
    @extend_schema(request=SeenSerializer)
    def post(self, request: Request, id: UUID) -> Response:
        """Not a repeat: brings back an item that was merged into another, with its quotes."""
        return self.show_lesson(splitting.split_item(self.actor, id, self.seen()))


class PrivateQuotes(ProjectView):
    serializer_class = PrivateQuotesSerializer

    def get(self, request: Request, id: UUID) -> Response:
        """How many quotes that the caller may not read were merged into the item."""
        self.actor.require(Ability.REVIEW)
        quotes = private_repeats(self.actor, [get_item(self.actor, id)])[id]
        return self.show({"count": len(quotes), "version": version_of(state_of_quotes(quotes))})


class PrivateQuotesSplit(SplitView):
    serializer_class = PrivateQuotesSerializer  # type: ignore[assignment]

    @extend_schema(request=SeenSerializer)
    def post(self, request: Request, id: UUID) -> Response:
        """Splits those quotes off unread. Each lesson goes to whoever said it."""
        return self.show({"count": splitting.split_private_quotes(self.actor, id, self.seen())})


class Quote(ProjectView):
    serializer_class = EvidenceSerializer

    @extend_schema(request=WithholdingSerializer)
    def patch(self, request: Request, id: UUID, quote_id: int) -> Response:
        """Withholds the quote from members, or shows it again."""
        return self.show(set_withheld(self.actor, id, quote_id, **self.read_body(WithholdingSerializer)))


urlpatterns = [
    path("items/<uuid:id>/split", ItemSplit.as_view()),
    path("items/<uuid:id>/quotes/<int:quote_id>", Quote.as_view()),
    path("items/<uuid:id>/quotes/<int:quote_id>/split", QuoteSplit.as_view()),
    path("items/<uuid:id>/private-quotes", PrivateQuotes.as_view()),
    path("items/<uuid:id>/private-quotes/split", PrivateQuotesSplit.as_view()),
    path("repeats/<int:id>/rejection", RepeatSplit.as_view()),
]
