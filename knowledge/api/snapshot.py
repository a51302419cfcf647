"""What `gleanwell knowledge pull` asks for."""

import hashlib
from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView, RecordedResponse
from core.identities import chain_of, project_itself
from core.roles import Ability
from core.views.base import site_url
from knowledge import servings
from knowledge.api.serializers import ItemSerializer
from knowledge.mirror.manifest import digest_of_claims
from knowledge.models import Delivery, Item, Tier
from knowledge.queries import served_items
from knowledge.seals import seal, seal_listing

# Part of the ETag, so that a folder is pulled whole again when snapshots hold something new.
FORMAT = 3


class PulledItemSerializer(ItemSerializer):
    url = serializers.SerializerMethodField(help_text="The page that shows its evidence.")
    original_claim_id = serializers.CharField(
        source="claim.original_id", help_text="The first claim with these words, whatever its tags."
    )
    seal = serializers.CharField(read_only=True, help_text="The project key's signature on this item.")

    class Meta:
        model = Item
        fields = [
            "id",
            "title",
            "content",
            "tags",
            "type",
            "tier",
            "url",
            "claim",
            "original_claim_id",
            "seal",
        ]

    def to_representation(self, item: Item) -> dict[str, Any]:
        shown = super().to_representation(item)
        return {**shown, "seal": seal(self.context["signer"], shown)}

    def get_url(self, item: Item) -> str:
        return f"{self.context['knowledge_url']}/{item.id}"


class SnapshotSerializer(serializers.Serializer):
    project = serializers.CharField()
    keys = serializers.JSONField()
    items = PulledItemSerializer(many=True)
    withdrawn = serializers.ListField(
        child=serializers.UUIDField(), required=False, help_text="Present when `items` holds only changes."
    )
    digest = serializers.CharField(
        required=False, help_text="The SHA-256 of every served claim id, sorted and joined."
    )
    seal = serializers.CharField(required=False, help_text="The project key's signature on that digest.")


class SnapshotQuerySerializer(serializers.Serializer):
    since = serializers.CharField(
        max_length=100, default="", help_text="An earlier ETag, for only the changes."
    )
    local = serializers.BooleanField(default=False, help_text="The caller's own unreviewed items instead.")
    peek = serializers.BooleanField(default=False, help_text="Only to compare, so not recorded as served.")


class Snapshot(ProjectView):
    @extend_schema(parameters=[SnapshotQuerySerializer], responses={200: SnapshotSerializer, 304: None})
    def get(self, request: Request) -> Response:
        """Every approved, active item. With the last reply's ETag in `If-None-Match`, 304 while nothing changed."""
        query, project = self.read_query(SnapshotQuerySerializer), self.actor.project
        self.actor.require(Ability.CONTRIBUTE if query["local"] else Ability.READ)
        knowledge_url = site_url(request) + reverse("knowledge", args=[project.slug])
        whose = self.actor.user.id if query["local"] else ""
        series = hashlib.sha256(f"{FORMAT} {project.id} {knowledge_url} {whose}".encode()).hexdigest()[:24]
        headers = {"ETag": f'"{series}-{project.changes}"'}
        if request.headers.get("If-None-Match", "").removeprefix("W/") == headers["ETag"]:
            return Response(status=304, headers=headers)
        items = self._unreviewed() if query["local"] else served_items(project)
        keys, signer = chain_of(project_itself(project.id))
        body: dict[str, Any] = {"project": project.slug, "keys": keys}
        since = query["since"].removeprefix("W/").strip('"').removeprefix(f"{series}-")
        if not query["local"] and since.isdecimal() and int(since) <= project.changes:
            gone = project.items.filter(change__gt=since, status=Item.Status.ARCHIVED).exclude(
                tier=Tier.LOCAL
            )
            body["withdrawn"] = gone.values_list("id", flat=True)
            body["digest"] = digest_of_claims(items.values_list("claim", flat=True))
            items = items.filter(change__gt=since)
        body["items"] = list(items.order_by("id"))
        if not query["local"]:
            if "digest" not in body:
                body["digest"] = digest_of_claims(item.claim_id for item in body["items"])
            body["seal"] = seal_listing(signer, project.slug, body["digest"])
        data = SnapshotSerializer(body, context={"knowledge_url": knowledge_url, "signer": signer}).data
        if query["local"] or query["peek"]:
            return Response(data, headers=headers)
        sent = items.filter(change__lte=project.changes)
        record = partial(servings.record_once, self.actor, Delivery.Channel.PULL, sent)
        return RecordedResponse(data, record, headers=headers)

    def _unreviewed(self) -> QuerySet[Item]:
        own = self.actor.project.items.filter(
            owner=self.actor.user, tier=Tier.LOCAL, status=Item.Status.ACTIVE
        )
        return own.exclude(review=Item.Review.REJECTED).select_related("claim")
