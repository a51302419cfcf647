"""The API for changes that wait for more reviewers."""

from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.access import Actor
from core.api.base import ProjectView
from review.actions.seconding import ANSWERS
from review.cards import cards_of
from review.models import ChangeRequest
from review.outcomes import outcome_of_request
from review.requests import get_request, waiting_requests


class ChangeRequestSerializer(serializers.Serializer):
    id = serializers.UUIDField(source="request.id")
    kind = serializers.CharField(source="request.kind", help_text=", ".join(ChangeRequest.Kind.values))
    change = serializers.CharField(source="request.in_words")
    item_id = serializers.UUIDField(source="request.item_id")
    other_id = serializers.UUIDField(source="request.other_id", allow_null=True)
    reason = serializers.CharField(source="request.reason")
    status = serializers.CharField(
        source="request.standing", help_text=", ".join(ChangeRequest.Status.values)
    )
    reviewers = serializers.ListField(child=serializers.CharField(), help_text="Those who agree.")
    approvals_needed = serializers.IntegerField(source="needed")
    stuck = serializers.BooleanField(source="is_stuck", help_text="It needs more reviewers than there are.")
    created_at = serializers.DateTimeField(source="request.created_at")


class WaitingSerializer(serializers.Serializer):
    detail = serializers.CharField()
    request = ChangeRequestSerializer()


class AnswerSerializer(serializers.Serializer):
    answer = serializers.ChoiceField(list(ANSWERS))


def waiting_reply(actor: Actor, request: ChangeRequest, unchanged: Any = None) -> Response:
    """For a change that waits. `unchanged` is what the route would otherwise have given."""
    waiting = {"detail": outcome_of_request(request), "request": cards_of(actor, [request])[0]}
    return Response({**(unchanged or {}), **WaitingSerializer(waiting).data}, status=202)


class Requests(ProjectView):
    serializer_class = ChangeRequestSerializer

    @extend_schema(responses=ChangeRequestSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Those that wait, the oldest first."""
        cards = cards_of(self.actor, self.paginate_queryset(waiting_requests(self.actor)) or [])
        return self.get_paginated_response(self.get_serializer(cards, many=True).data)


class OneRequest(ProjectView):
    serializer_class = ChangeRequestSerializer

    def get(self, request: Request, id: UUID) -> Response:
        return self.show(cards_of(self.actor, [get_request(self.actor, id)])[0])


class Answers(ProjectView):
    serializer_class = ChangeRequestSerializer

    @extend_schema(request=AnswerSerializer)
    def post(self, request: Request, id: UUID) -> Response:
        """Agrees to the change, declines it, or takes back the caller's own agreement. 409 once it is void."""
        answered = ANSWERS[self.read_body(AnswerSerializer)["answer"]](self.actor, id)
        return self.show(cards_of(self.actor, [answered])[0])
