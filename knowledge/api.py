"""The API that delivers approved knowledge."""

from typing import Any

from django.urls import path, reverse
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView
from core.identities import chain_of, project_itself
from core.roles import Ability
from core.views.base import site_url
from knowledge.models import Item
from knowledge.queries import served_items
from knowledge.seals import seal
from knowledge.search import search
from knowledge.serializers import ItemSerializer


class SearchQuerySerializer(serializers.Serializer):
    q = serializers.CharField(max_length=10_000)
    limit = serializers.IntegerField(min_value=1, default=10)


class PulledItemSerializer(ItemSerializer):
    url = serializers.SerializerMethodField(help_text="The page that shows its evidence.")
    seal = serializers.CharField(read_only=True, help_text="The project key's signature on this item.")

    class Meta:
        model = Item
        fields = ["id", "title", "content", "tags", "type", "tier", "url", "claim", "seal"]

    def to_representation(self, item: Item) -> dict[str, Any]:
        shown = super().to_representation(item)
        return {**shown, "seal": seal(self.context["signer"], shown)}

    def get_url(self, item: Item) -> str:
        return f"{self.context['knowledge_url']}/{item.id}"


class Search(ProjectView):
    serializer_class = ItemSerializer

    @extend_schema(parameters=[SearchQuerySerializer], responses=ItemSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Approved, active items, best first."""
        query = self.read_query(SearchQuerySerializer)
        items = search(self.actor, query["q"], min(query["limit"], 200))
        return Response({"results": self.get_serializer(items, many=True).data, "next": None})


class Snapshot(ProjectView):
    @extend_schema(
        responses={
            200: inline_serializer(
                "Snapshot",
                {
                    "project": serializers.CharField(),
                    "keys": serializers.JSONField(),
                    "items": PulledItemSerializer(many=True),
                },
            ),
            304: None,
        }
    )
    def get(self, request: Request) -> Response:
        """Every approved, active item. With the last reply's ETag in `If-None-Match`, 304 while nothing changed."""
        self.actor.require(Ability.READ)
        project = self.actor.project
        etag = f'"{project.id.hex}-{project.changes}"'
        if request.headers.get("If-None-Match", "").removeprefix("W/") == etag:
            return Response(status=304, headers={"ETag": etag})
        keys, signer = chain_of(project_itself(project.id))
        context = {
            "knowledge_url": site_url(request) + reverse("knowledge", args=[project.slug]),
            "signer": signer,
        }
        items = PulledItemSerializer(served_items(project).order_by("id"), many=True, context=context)
        return Response({"project": project.slug, "keys": keys, "items": items.data}, headers={"ETag": etag})


urlpatterns = [path("search", Search.as_view()), path("snapshot", Snapshot.as_view())]
