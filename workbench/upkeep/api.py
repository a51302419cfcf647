"""The API for maintenance and gaps."""

from django.urls import path
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from core.api.base import MarkedSerializer, ProjectView
from core.text import MOST_COUNTED
from knowledge.actions.endorsing import LONGEST_BASIS
from knowledge.gaps import actions as gaps
from knowledge.gaps.queries import count_private
from review.api.requests import WaitingSerializer, waiting_reply
from review.outcomes import outcome_of_request
from workbench.upkeep import actions
from workbench.upkeep.queries import Look
from workbench.upkeep.sections import KINDS, get_section, summarise

MOST_ROWS = 200


class DueSerializer(MarkedSerializer):
    subject = serializers.CharField(help_text="item, pack, trial, gap or resource.")
    id = serializers.CharField()
    title = serializers.CharField()
    text = serializers.CharField()
    reason = serializers.CharField()
    path = serializers.CharField(help_text="Its page. For a gap, that of a likely answer, if any.")
    actions = serializers.ListField(
        child=serializers.CharField(), help_text="What the caller may do about it."
    )
    claim_id = serializers.CharField()
    version = serializers.CharField()
    flag_ids = serializers.ListField(child=serializers.IntegerField())
    pack_id = serializers.CharField()


class DueSummarySerializer(serializers.Serializer):
    kind = serializers.CharField(source="section.kind", help_text=", ".join(KINDS))
    heading = serializers.CharField(source="section.heading")
    meaning = serializers.CharField(source="section.meaning")
    count = serializers.IntegerField(help_text=f"It stops just beyond {MOST_COUNTED}, or `limit`.")
    has_more = serializers.BooleanField()
    rows = DueSerializer(many=True)


class MaintenanceSerializer(serializers.Serializer):
    sections = DueSummarySerializer(many=True)
    private_searches = serializers.IntegerField(
        help_text="For reviewers: gaps that are other people's alone."
    )
    surveyed_at = serializers.DateTimeField(
        allow_null=True,
        help_text="In a large project, when stale and never-served items were last looked for.",
    )


class PrivateSerializer(serializers.Serializer):
    private = serializers.BooleanField(default=False, help_text="For an admin, and logged: everyone's gaps.")


class LookSerializer(PrivateSerializer):
    limit = serializers.IntegerField(min_value=1, default=20, help_text=f"Rows a list, up to {MOST_ROWS}.")


class StretchSerializer(LookSerializer):
    offset = serializers.IntegerField(min_value=0, max_value=10**9, default=0)


class ShownSerializer(serializers.Serializer):
    id = serializers.UUIDField(help_text="An item's or a pack's.")
    claim_id = serializers.CharField(
        max_length=64,
        default="",
        allow_blank=True,
        help_text="The wording that you read. 409 if it has changed.",
    )
    version = serializers.CharField(required=False, help_text="Likewise, for the item's tier and status too.")


class ReconfirmationSerializer(ShownSerializer):
    basis = serializers.CharField(max_length=LONGEST_BASIS, default="", allow_blank=True)
    settle = serializers.ChoiceField(
        actions.SETTLED, default="", allow_blank=True, help_text="For a reviewer: also take it off this list."
    )
    flag_ids = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**53),
        max_length=MOST_ROWS,
        default=list,
        help_text="The flags to settle. By default, all.",
    )


class ArchivingSerializer(ShownSerializer):
    reason = serializers.CharField(max_length=LONGEST_BASIS, default="", allow_blank=True)


class DoneSerializer(serializers.Serializer):
    detail = serializers.CharField()


class Maintenance(ProjectView):
    serializer_class = MaintenanceSerializer

    @extend_schema(operation_id="maintenance_summary", parameters=[LookSerializer])
    def get(self, request: Request) -> Response:
        """Every list, with its first rows."""
        asked = self.read_query(LookSerializer)
        look = Look(self.actor, as_admin=asked["private"])
        return self.show(
            {
                "sections": summarise(look, min(asked["limit"], MOST_ROWS)),
                "private_searches": count_private(self.actor),
                "surveyed_at": look.survey and look.survey.taken_at,
            }
        )


class OneList(ProjectView):
    @extend_schema(
        parameters=[StretchSerializer],
        responses=inline_serializer(
            "DueList", {"results": DueSerializer(many=True), "next": serializers.URLField(allow_null=True)}
        ),
    )
    def get(self, request: Request, kind: str) -> Response:
        """One list, to its end."""
        asked = self.read_query(StretchSerializer)
        start, limit = asked["offset"], min(asked["limit"], MOST_ROWS)
        rows = get_section(kind).rows(Look(self.actor, as_admin=asked["private"]), start, start + limit + 1)
        further = replace_query_param(request.build_absolute_uri(), "offset", start + limit)
        results = DueSerializer(rows[:limit], many=True).data
        return Response({"results": results, "next": further if rows[limit:] else None})


class Reconfirmations(ProjectView):
    @extend_schema(request=ReconfirmationSerializer, responses=DoneSerializer)
    def post(self, request: Request) -> Response:
        """Corroborates an item, or gives a pack another week."""
        return Response({"detail": actions.reconfirm(self.actor, **self.read_body(ReconfirmationSerializer))})


class Archivings(ProjectView):
    @extend_schema(request=ArchivingSerializer, responses={200: DoneSerializer, 202: WaitingSerializer})
    def post(self, request: Request) -> Response:
        """Archives an item. A pack is deleted, or made a one-off if a trial cites it."""
        done = actions.archive(self.actor, **self.read_body(ArchivingSerializer))
        if isinstance(done, str):
            return Response({"detail": done})
        return (
            waiting_reply(self.actor, done)
            if done.is_waiting
            else Response({"detail": outcome_of_request(done)})
        )


class GapReportSerializer(serializers.Serializer):
    q = serializers.CharField(max_length=10_000, write_only=True, help_text="What was looked for.")
    id = serializers.CharField(read_only=True)


class Gaps(ProjectView):
    serializer_class = GapReportSerializer

    @extend_schema(responses={201: GapReportSerializer})
    def post(self, request: Request) -> Response:
        """Tells the reviewers what could not be found, whatever a search gave."""
        return self.show({"id": gaps.report_gap(self.actor, self.read_body(GapReportSerializer)["q"])}, 201)

    @extend_schema(operation_id="gaps_forget", responses={204: None})
    def delete(self, request: Request) -> Response:
        """Erases the record of the caller's own searches."""
        actions.forget_searches(self.actor)
        return Response(status=204)


class OneGap(ProjectView):
    @extend_schema(parameters=[PrivateSerializer], responses={204: None})
    def delete(self, request: Request, key: str) -> Response:
        """Dismisses it, and erases its text."""
        gaps.dismiss_gap(self.actor, key, as_admin=self.read_query(PrivateSerializer)["private"])
        return Response(status=204)


class Sharing(ProjectView):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, key: str) -> Response:
        """Shows one of the caller's own gaps to the reviewers."""
        gaps.share_gap(self.actor, key)
        return Response(status=204)


urlpatterns = [
    path("maintenance", Maintenance.as_view()),
    path("maintenance/lists/<slug:kind>", OneList.as_view()),
    path("maintenance/reconfirm", Reconfirmations.as_view()),
    path("maintenance/archive", Archivings.as_view()),
    path("gaps", Gaps.as_view()),
    path("gaps/<slug:key>", OneGap.as_view()),
    path("gaps/<slug:key>/share", Sharing.as_view()),
]
