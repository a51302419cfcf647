"""The API for briefs, and for having them drafted."""

from typing import Any, get_args
from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_field, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core import endpoints
from core.api.base import ProjectView
from packs.queries import MOST_ITEMS
from packs.trials import queries
from packs.trials.actions import briefs, drafts
from packs.trials.briefs import LONGEST_LINE, LONGEST_NAME, LONGEST_PROMPT, MOST_LINES, Kind, outline_of
from packs.trials.models import Brief, Draft


class CriterionSerializer(serializers.Serializer):
    text = serializers.CharField(max_length=LONGEST_LINE)
    weight = serializers.IntegerField(min_value=1, max_value=100, default=1)


class CheckSerializer(CriterionSerializer):
    kind = serializers.ChoiceField(get_args(Kind))


class OutlineSerializer(serializers.Serializer):
    """Needs at least one check or line of rubric."""

    name = serializers.CharField(max_length=LONGEST_NAME, required=False, allow_blank=True)
    prompt = serializers.CharField(max_length=LONGEST_PROMPT)
    checks = serializers.ListField(child=CheckSerializer(), max_length=MOST_LINES, required=False)
    rubric = serializers.ListField(child=CriterionSerializer(), max_length=MOST_LINES, required=False)
    item_id = serializers.UUIDField(required=False, allow_null=True)


@extend_schema_field(OutlineSerializer)
class OutlineField(serializers.JSONField):
    """`outline_of` reads it, as it does a file's."""


class WithholdingSerializer(serializers.ModelSerializer):
    """Its `withheld` fields are null for someone who may not read the brief."""

    withheld: tuple[str, ...] = ()

    def to_representation(self, instance: Any) -> dict[str, Any]:
        shown, brief = super().to_representation(instance), getattr(instance, "brief", instance)
        may_read = queries.readable(self.context["view"].actor, [brief])
        return shown if may_read else shown | dict.fromkeys(self.withheld)


class BriefSerializer(WithholdingSerializer):
    withheld = ("prompt", "checks", "rubric")

    prompt = serializers.CharField(allow_null=True, help_text="Null if it is private, and not yours to read.")
    checks = CheckSerializer(many=True, allow_null=True)
    rubric = CriterionSerializer(many=True, allow_null=True)
    item_id = serializers.UUIDField(allow_null=True)
    creator = serializers.CharField(source="creator.username")
    successor_id = serializers.UUIDField(
        allow_null=True, help_text="The brief that an edit of this one made."
    )
    version = serializers.CharField()

    class Meta:
        model = Brief
        fields = [
            *("id", "cid", "name", "prompt", "checks", "rubric", "item_id"),
            *("is_drafted", "is_private", "is_listed", "successor_id", "version", "creator", "created_at"),
        ]


class BriefVersionSerializer(serializers.Serializer):
    version = serializers.CharField(default=None, help_text="The brief's, for a 409 if it has changed.")


class RevisedOutlineSerializer(OutlineSerializer, BriefVersionSerializer):
    pass


class DraftSerializer(serializers.ModelSerializer):
    item_id = serializers.UUIDField()
    brief_id = serializers.UUIDField(allow_null=True)

    class Meta:
        model = Draft
        fields = ["id", "item_id", "status", "reason", "model", "tokens", "brief_id", "created_at"]


class NewDraftsSerializer(serializers.Serializer):
    item_ids = serializers.ListField(child=serializers.UUIDField(), min_length=1, max_length=MOST_ITEMS)
    model = serializers.CharField(max_length=200, default="", allow_blank=True)


class SkippedSerializer(serializers.Serializer):
    item_id = serializers.UUIDField(source="item.id")
    title = serializers.CharField(source="item.claim.title")
    reason = serializers.CharField()


class DraftEstimateSerializer(serializers.Serializer):
    total = serializers.IntegerField()
    skipped = SkippedSerializer(many=True)
    tokens = serializers.IntegerField()
    model = serializers.SerializerMethodField()

    def get_model(self, plan: drafts.DraftPlan) -> str:
        return endpoints.describe(plan.model)


class StartedDraftsSerializer(DraftEstimateSerializer):
    drafts = DraftSerializer(many=True)


class BriefView(ProjectView):
    serializer_class = BriefSerializer


class Briefs(BriefView):
    @extend_schema(responses=BriefSerializer(many=True))
    def get(self, request: Request) -> Response:
        """The listed ones, newest first."""
        return self.show_page(queries.briefs_for(self.actor).filter(is_listed=True))

    @extend_schema(request=OutlineSerializer, responses={200: BriefSerializer, 201: BriefSerializer})
    def post(self, request: Request) -> Response:
        brief, created = briefs.add_brief(self.actor, outline_of(request.data))
        return self.show(brief, 201 if created else 200)


class OneBrief(BriefView):
    def get(self, request: Request, id: UUID) -> Response:
        return self.show(queries.get_brief(self.actor, id))

    @extend_schema(request=RevisedOutlineSerializer)
    def put(self, request: Request, id: UUID) -> Response:
        """Archives it, and gives its successor, which has another id."""
        given = dict(request.data) if isinstance(request.data, dict) else {}
        version = given.pop("version", None)
        return self.show(briefs.revise_brief(self.actor, id, outline_of(given), version))

    @extend_schema(parameters=[BriefVersionSerializer])
    def delete(self, request: Request, id: UUID) -> Response:
        """Archives it. Trials that used it keep it."""
        briefs.archive_brief(self.actor, id, **self.read_query(BriefVersionSerializer))
        return Response(status=204)


class Share(BriefView):
    @extend_schema(request=BriefVersionSerializer)
    def post(self, request: Request, id: UUID) -> Response:
        """Shows a drafted brief, and the answers to it, to the whole project."""
        return self.show(briefs.share_brief(self.actor, id, **self.read_body(BriefVersionSerializer)))


class Drafts(ProjectView):
    serializer_class = DraftSerializer

    @extend_schema(responses=DraftSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.show_page(queries.drafts_for(self.actor))

    @extend_schema(request=NewDraftsSerializer, responses={202: StartedDraftsSerializer})
    def post(self, request: Request) -> Response:
        """Has a model draft a brief for each item, from the turns before its correction."""
        plan = drafts.start_drafts(self.actor, **self.read_body(NewDraftsSerializer))
        return Response(StartedDraftsSerializer(plan).data, 202)


class DraftEstimate(ProjectView):
    serializer_class = DraftEstimateSerializer

    @extend_schema(request=NewDraftsSerializer)
    def post(self, request: Request) -> Response:
        """What such drafts would cost. No model is called."""
        return self.show(drafts.plan_drafts(self.actor, **self.read_body(NewDraftsSerializer)))


class CancelDrafts(ProjectView):
    @extend_schema(
        request=None,
        responses=inline_serializer("CancelledDrafts", {"cancelled": serializers.IntegerField()}),
    )
    def post(self, request: Request) -> Response:
        """Cancels your drafts that still wait. A reviewer cancels everyone's."""
        return Response({"cancelled": drafts.cancel_drafts(self.actor)})


urlpatterns = [
    path("briefs", Briefs.as_view()),
    path("briefs/<uuid:id>", OneBrief.as_view()),
    path("briefs/<uuid:id>/share", Share.as_view()),
    path("drafts", Drafts.as_view()),
    path("drafts/estimate", DraftEstimate.as_view()),
    path("drafts/cancel", CancelDrafts.as_view()),
]
