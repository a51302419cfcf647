from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.actions.accounts import get_user
from core.api.base import ProjectView
from core.roles import Ability
from workbench.purge import actions, plans
from workbench.purge.plans import Purge


class PurgeSerializer(serializers.Serializer):
    conversations = serializers.IntegerField()
    items = serializers.IntegerField()
    approved_items = serializers.IntegerField()
    quotes = serializers.IntegerField()

    def to_representation(self, purge: Purge) -> dict[str, int]:
        counts = {name: len(getattr(purge, name)) for name in ("conversations", "items", "quotes")}
        return {**counts, "approved_items": purge.approved}


class PersonPurgeSerializer(serializers.Serializer):
    keep_approved = serializers.BooleanField(
        default=True, help_text="Approved items stay, without their quotes."
    )


class PurgeView(ProjectView):
    serializer_class = PurgeSerializer


class ConversationPurge(PurgeView):
    def get(self, request: Request, id: UUID) -> Response:
        """What purging it would remove."""
        return self.show(plans.plan_conversation(self.actor, id))

    @extend_schema(request=None)
    def post(self, request: Request, id: UUID) -> Response:
        """Erases it for good, with the items that rest on it alone. It cannot be uploaded again."""
        return self.show(actions.purge_conversation(self.actor, id))


class ItemPurge(PurgeView):
    def get(self, request: Request, id: UUID) -> Response:
        """What purging it would remove."""
        return self.show(plans.plan_item(self.actor, id))

    @extend_schema(request=None)
    def post(self, request: Request, id: UUID) -> Response:
        """Erases it for good, and blacks out its quotes in their conversations."""
        return self.show(actions.purge_item(self.actor, id))


class PersonPurge(PurgeView):
    @extend_schema(request=PersonPurgeSerializer)
    def post(self, request: Request, name: str) -> Response:
        """Erases the conversations, quotes and unapproved items of a member who was removed."""
        self.actor.require(Ability.ADMINISTER)
        user = get_user(name)
        return self.show(actions.purge_person(self.actor, user.id, **self.read_body(PersonPurgeSerializer)))


urlpatterns = [
    path("conversations/<uuid:id>/purge", ConversationPurge.as_view()),
    path("items/<uuid:id>/purge", ItemPurge.as_view()),
    path("former-members/<str:name>/purge", PersonPurge.as_view()),
]
