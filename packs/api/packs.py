"""The API for packs and their renderings."""

from typing import Any
from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView
from core.errors import Invalid
from knowledge.api.delivery import FiltersSerializer, filters_in
from knowledge.layout import LARGEST_BUDGET, SMALLEST_BUDGET
from knowledge.models import Item
from packs import queries
from packs.actions import packs
from packs.models import LONGEST_DESCRIPTION, LONGEST_NAME, Entry, Pack, Rendering


class EntrySerializer(serializers.ModelSerializer):
    item_id = serializers.UUIDField()
    claim_id = serializers.CharField()
    original_claim_id = serializers.CharField(
        source="claim.original_id", help_text="The first claim with these words, whatever its tags."
    )
    title = serializers.CharField(allow_blank=True, help_text="Empty if it was purged, or is unapproved.")
    problem = serializers.ChoiceField(
        Entry.Problem.values, allow_blank=True, help_text="Empty while it is current."
    )

    class Meta:
        model = Entry
        fields = ["rank", "item_id", "claim_id", "original_claim_id", "title", "level", "problem"]


class PackSerializer(serializers.ModelSerializer):
    project = serializers.CharField(source="project.slug")
    creator = serializers.CharField(source="creator.username")
    skill_name = serializers.CharField()
    pinned = serializers.BooleanField()
    supersedes = serializers.UUIDField(source="supersedes_id", allow_null=True)
    superseded_by = serializers.SerializerMethodField()
    ancestor_ids = serializers.ListField(child=serializers.UUIDField())
    outdated = serializers.SerializerMethodField(help_text="One of its entries has a `problem`.")
    item_ids = serializers.SerializerMethodField()
    entries = EntrySerializer(many=True)
    version = serializers.CharField()

    class Meta:
        model = Pack
        fields = [
            *("id", "cid", "name", "description", "skill_name", "project", "creator", "token_budget"),
            *("catalog", "pinned", "cited", "expires_at", "supersedes", "superseded_by", "ancestor_ids"),
            *("outdated", "item_ids", "entries", "version", "created_at"),
        ]

    def get_superseded_by(self, pack: Pack) -> list[UUID]:
        return [successor.id for successor in pack.successors.all()]

    def get_outdated(self, pack: Pack) -> bool:
        return bool(queries.outdated_in(pack))

    def get_item_ids(self, pack: Pack) -> list[UUID]:
        return [entry.item_id for entry in pack.entries.all()]


class SelectionSerializer(FiltersSerializer):
    item_ids = serializers.ListField(
        child=serializers.UUIDField(),
        max_length=queries.MOST_ITEMS,
        required=False,
        help_text="Most important first. Or give `query` or a filter instead.",
    )
    query = serializers.CharField(max_length=10_000, default="", allow_blank=True)
    limit = serializers.IntegerField(min_value=1, max_value=queries.MOST_ITEMS, default=20)
    token_budget = serializers.IntegerField(
        min_value=SMALLEST_BUDGET, max_value=LARGEST_BUDGET, default=None, allow_null=True
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if ("item_ids" in attrs) == any(attrs[name] for name in ("query", "tag", "type", "tier", "goal")):
            raise serializers.ValidationError(
                "Give either item_ids, or a query or filter that finds the items."
            )
        return attrs


class NewPackSerializer(SelectionSerializer):
    name = serializers.CharField(max_length=LONGEST_NAME)
    description = serializers.CharField(
        max_length=LONGEST_DESCRIPTION,
        allow_blank=True,
        default="",
        help_text="When an agent should load it.",
    )
    catalog = serializers.ChoiceField(Pack.Catalog.values, default="")
    supersedes = serializers.UUIDField(default=None, allow_null=True)
    version = serializers.CharField(
        default=None, help_text="The preview's, for a 409 if an item was reworded."
    )
    supersedes_version = serializers.CharField(default=None, help_text="That of the pack to supersede.")


class PackVersionSerializer(serializers.Serializer):
    version = serializers.CharField(default=None, help_text="The pack's, for a 409 if it has changed.")


class PlaceSerializer(PackVersionSerializer):
    catalog = serializers.ChoiceField(Pack.Catalog.values)


class PackQuerySerializer(serializers.Serializer):
    catalog = serializers.ChoiceField(Pack.Catalog.values, required=False)
    cid = serializers.CharField(max_length=64, required=False)


class PreviewSerializer(serializers.Serializer):
    cid = serializers.CharField()
    version = serializers.CharField()
    tokens = serializers.IntegerField(source="layout.tokens")
    markdown = serializers.CharField(source="layout.markdown")
    entries = EntrySerializer(many=True)


class RenderingSerializer(serializers.ModelSerializer):
    pack_id = serializers.UUIDField()
    tokens = serializers.IntegerField()

    class Meta:
        model = Rendering
        fields = ["id", "cid", "pack_id", "markdown", "tokens", "created_at"]


class RenderSerializer(serializers.Serializer):
    conversation = serializers.CharField(
        max_length=500,
        default="",
        help_text="The `external_id` of the conversation that asks, for the record.",
    )


class ChangeSerializer(serializers.Serializer):
    kind = serializers.ChoiceField(["added", "removed", "reworded", "moved", "resized"])
    before = EntrySerializer(allow_null=True)
    after = EntrySerializer(allow_null=True)


class DiffQuerySerializer(serializers.Serializer):
    against = serializers.UUIDField(default=None, help_text="By default, the pack that this one supersedes.")


class PackView(ProjectView):
    serializer_class = PackSerializer

    def selected(self, body: dict[str, Any]) -> list[Item]:
        if "item_ids" in body:
            return queries.items_by_id(self.actor, body["item_ids"])
        return queries.items_by_query(self.actor, body["query"], filters_in(body), body["limit"])


class Packs(PackView):
    @extend_schema(parameters=[PackQuerySerializer], responses=PackSerializer(many=True))
    def get(self, request: Request) -> Response:
        """The catalog, newest first."""
        packs = queries.packs_for(self.actor).filter(**self.read_query(PackQuerySerializer))
        return self.show_page(packs.order_by("-created_at", "id"))

    @extend_schema(request=NewPackSerializer, responses={200: PackSerializer, 201: PackSerializer})
    def post(self, request: Request) -> Response:
        body = self.read_body(NewPackSerializer)
        names = (
            "name",
            "description",
            "token_budget",
            "catalog",
            "supersedes",
            "version",
            "supersedes_version",
        )
        fields = {name: body[name] for name in names}
        item_ids = body["item_ids"] if "item_ids" in body else [item.id for item in self.selected(body)]
        pack, created = packs.create_pack(self.actor, item_ids=item_ids, **fields)
        return self.show(pack, 201 if created else 200)


class Preview(PackView):
    @extend_schema(request=SelectionSerializer, responses=PreviewSerializer)
    def post(self, request: Request) -> Response:
        """What such a pack would hold. Nothing is stored."""
        body = self.read_body(SelectionSerializer)
        return Response(PreviewSerializer(queries.preview(self.selected(body), body["token_budget"])).data)


class OnePack(PackView):
    def get(self, request: Request, id: UUID) -> Response:
        return self.show(queries.get_pack(self.actor, id))

    @extend_schema(request=PlaceSerializer)
    def patch(self, request: Request, id: UUID) -> Response:
        """Moves it in the catalog. Pinning and unpinning take a reviewer."""
        return self.show(packs.move_pack(self.actor, id, **self.read_body(PlaceSerializer)))

    @extend_schema(parameters=[PackVersionSerializer])
    def delete(self, request: Request, id: UUID) -> Response:
        """Its items stay."""
        packs.delete_pack(self.actor, id, **self.read_query(PackVersionSerializer))
        return Response(status=204)


class Refresh(PackView):
    @extend_schema(request=PackVersionSerializer, responses={200: PackSerializer, 201: PackSerializer})
    def post(self, request: Request, id: UUID) -> Response:
        """A successor with each item's present wording or replacement, and without withdrawn ones."""
        pack, created = packs.refresh_pack(self.actor, id, **self.read_body(PackVersionSerializer))
        return self.show(pack, 201 if created else 200)


class Diff(PackView):
    @extend_schema(
        parameters=[DiffQuerySerializer],
        responses=inline_serializer(
            "Diff", {"against": serializers.UUIDField(), "changes": ChangeSerializer(many=True)}
        ),
    )
    def get(self, request: Request, id: UUID) -> Response:
        pack = queries.get_pack(self.actor, id)
        if not (against := self.read_query(DiffQuerySerializer)["against"] or pack.supersedes_id):
            raise Invalid(
                "This pack has no predecessor, or that has expired. Name a pack to compare it against."
            )
        changes = queries.diff(queries.get_pack(self.actor, against), pack)
        return Response({"against": against, "changes": ChangeSerializer(changes, many=True).data})


class Renderings(ProjectView):
    serializer_class = RenderingSerializer

    @extend_schema(responses=RenderingSerializer(many=True))
    def get(self, request: Request, id: UUID) -> Response:
        """Those made so far, even if the pack is out of date. None while it holds an unapproved item."""
        return self.show_page(queries.renderings_for(self.actor, id))

    @extend_schema(request=RenderSerializer, responses={200: RenderingSerializer, 201: RenderingSerializer})
    def post(self, request: Request, id: UUID) -> Response:
        """The Markdown for an agent. 409 if the pack is out of date."""
        rendering, created = packs.render_pack(
            self.actor, id, self.read_body(RenderSerializer)["conversation"]
        )
        return self.show(rendering, 201 if created else 200)


urlpatterns = [
    path("packs", Packs.as_view()),
    path("packs/preview", Preview.as_view()),
    path("packs/<uuid:id>", OnePack.as_view()),
    path("packs/<uuid:id>/refresh", Refresh.as_view()),
    path("packs/<uuid:id>/diff", Diff.as_view()),
    path("packs/<uuid:id>/renderings", Renderings.as_view()),
]
