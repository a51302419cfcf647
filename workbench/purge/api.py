from typing import Any
from uuid import UUID

from django.urls import path, reverse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.actions.accounts import get_user
from core.api.base import ProjectView
from core.roles import Ability
from core.views.base import site_url
from workbench.purge import actions, plans
from workbench.purge.plans import Purge


class PurgedItemSerializer(serializers.Serializer):
    id = serializers.UUIDField()
    title = serializers.CharField()
    url = serializers.URLField()


class PurgeSerializer(serializers.Serializer):
    conversations = serializers.IntegerField()
    items = serializers.IntegerField()
    approved_items = serializers.IntegerField()
    quotes = serializers.IntegerField()
    approved = PurgedItemSerializer(many=True, help_text="The approved items that go with it.")
    version = serializers.CharField()

    def to_representation(self, purge: Purge) -> dict[str, Any]:
        counts = {name: len(getattr(purge, name)) for name in ("conversations", "items", "quotes")}
        site, slug = site_url(self.context["request"]), purge.project.slug
        named = [
            {"id": item.id, "title": item.claim.title, "url": site + reverse("item", args=[slug, item.id])}
            for item in purge.named
        ]
        return {**counts, "approved_items": purge.approved, "approved": named, "version": purge.version}


class ShownPurgeSerializer(serializers.Serializer):
    version = serializers.CharField(
        default=None,
        help_text="From GET. The purge is refused as `stale` if more approved items would go now.",
    )


class KeepApprovedSerializer(serializers.Serializer):
    keep_approved = serializers.BooleanField(
        default=True, help_text="Approved items stay, without their quotes."
    )


class PersonPurgeSerializer(ShownPurgeSerializer, KeepApprovedSerializer):
    pass


class PurgeView(ProjectView):
    serializer_class = PurgeSerializer


class ConversationPurge(PurgeView):
    def get(self, request: Request, id: UUID) -> Response:
        """What purging it would remove."""
        return self.show(plans.plan_conversation(self.actor, id))

    @extend_schema(request=ShownPurgeSerializer)
    def post(self, request: Request, id: UUID) -> Response:
        """Erases it for good, with the items that rest on it alone. It cannot be uploaded again."""
        return self.show(actions.purge_conversation(self.actor, id, **self.read_body(ShownPurgeSerializer)))


class ItemPurge(PurgeView):
    def get(self, request: Request, id: UUID) -> Response:
        """What purging it would remove."""
        return self.show(plans.plan_item(self.actor, id))

    @extend_schema(request=ShownPurgeSerializer)
    def post(self, request: Request, id: UUID) -> Response:
        """Erases it for good, and blacks out its quotes in their conversations."""
        return self.show(actions.purge_item(self.actor, id, **self.read_body(ShownPurgeSerializer)))


class PersonPurge(PurgeView):
    @extend_schema(parameters=[KeepApprovedSerializer])
    def get(self, request: Request, name: str) -> Response:
        """What purging them would remove."""
        return self.show(
            plans.plan_person(self.actor, self.user_id(name), **self.read_query(KeepApprovedSerializer))
        )

    @extend_schema(request=PersonPurgeSerializer)
    def post(self, request: Request, name: str) -> Response:
        """Erases the conversations, quotes and unapproved items of a member who was removed."""
        return self.show(
            actions.purge_person(self.actor, self.user_id(name), **self.read_body(PersonPurgeSerializer))
        )

    def user_id(self, name: str) -> int:
        self.actor.require(Ability.ADMINISTER)
        return get_user(name).id


urlpatterns = [
    path("conversations/<uuid:id>/purge", ConversationPurge.as_view()),
    path("items/<uuid:id>/purge", ItemPurge.as_view()),
    path("former-members/<str:name>/purge", PersonPurge.as_view()),
]
