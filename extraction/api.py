from typing import Any
from uuid import UUID

from django.urls import path
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView
from extraction.actions.backfills import cancel_backfill, start_backfill
from extraction.actions.dry_runs import start_dry_run
from extraction.actions.scheduling import retry_run
from extraction.estimates import estimate_backfill
from extraction.models import Backfill, DryRun, Run
from extraction.queries import backfills_for, get_backfill, get_dry_run, log_of, open_run, runs_for
from goals.actions import LONGEST_INSTRUCTION
from goals.api import WordingSerializer
from goals.queries import get_goal


class WindowSerializer(serializers.Serializer):
    since = serializers.DateTimeField(required=False, allow_null=True)
    until = serializers.DateTimeField(required=False, allow_null=True)


class NewBackfillSerializer(WindowSerializer):
    version = serializers.CharField(
        source="seen", required=False, help_text="An estimate's, to get 409 if that estimate no longer holds."
    )


class EstimateSerializer(serializers.Serializer):
    conversations = serializers.IntegerField()
    unread = serializers.IntegerField()
    tokens = serializers.IntegerField()
    days_at_cap = serializers.IntegerField()
    embedded = serializers.BooleanField()
    cap_problem = serializers.CharField(help_text="Empty unless the daily cap is less than one call.")
    version = serializers.CharField()


class BackfillSerializer(serializers.ModelSerializer):
    goal_id = serializers.UUIDField()

    class Meta:
        model = Backfill
        fields = [
            *(
                "id",
                "goal_id",
                "status",
                "since",
                "until",
                "total",
                "processed",
                "failed",
                "new_items",
                "tokens",
            ),
            *("waiting_code", "waiting_reason", "failure_reason", "created_at", "finished_at"),
        ]


class CancelSerializer(serializers.Serializer):
    status = serializers.ChoiceField([Backfill.Status.CANCELLED.value])


class RunFilterSerializer(serializers.Serializer):
    goal = serializers.UUIDField(required=False)
    conversation = serializers.UUIDField(required=False)
    backfill = serializers.UUIDField(required=False)
    status = serializers.ChoiceField(Run.Status.values, required=False)


class RunSerializer(serializers.ModelSerializer):
    goal_id = serializers.UUIDField()
    conversation_id = serializers.UUIDField()
    backfill_id = serializers.UUIDField(allow_null=True)

    class Meta:
        model = Run
        fields = [
            *("id", "goal_id", "conversation_id", "backfill_id", "status", "code", "reason"),
            *("new_items", "tokens", "created_at", "finished_at"),
        ]


class LoggedRunSerializer(RunSerializer):
    log = serializers.SerializerMethodField(help_text="Lists of what was `read`, `found` and `dropped`.")

    class Meta:
        model = Run
        fields = [*RunSerializer.Meta.fields, "log"]

    def get_log(self, run: Run) -> dict[str, Any]:
        return log_of(run)


class NewDryRunSerializer(WordingSerializer):
    conversation_ids = serializers.ListField(child=serializers.UUIDField())
    instruction = serializers.CharField(max_length=LONGEST_INSTRUCTION, required=False)
    steered = serializers.BooleanField(
        default=True, help_text="Whether recent rejections go into the prompt."
    )


class DryRunSerializer(serializers.ModelSerializer):
    runs = LoggedRunSerializer(many=True)

    class Meta:
        model = DryRun
        fields = [
            "id",
            "instruction",
            "model",
            "reading_budget",
            "read_whole",
            "steered",
            "runs",
            "created_at",
        ]


class Estimates(ProjectView):
    serializer_class = EstimateSerializer

    @extend_schema(request=WindowSerializer)
    def post(self, request: Request, id: UUID) -> Response:
        """What a backfill of this window would cost. Calls no model."""
        return self.show(estimate_backfill(self.actor, id, **self.read_body(WindowSerializer)))


class Backfills(ProjectView):
    serializer_class = BackfillSerializer

    @extend_schema(responses=BackfillSerializer(many=True))
    def get(self, request: Request, id: UUID) -> Response:
        return self.show_page(backfills_for(self.actor).filter(goal=get_goal(self.actor, id)))

    @extend_schema(
        parameters=[OpenApiParameter("Idempotency-Key", location=OpenApiParameter.HEADER)],
        request=NewBackfillSerializer,
        responses={202: BackfillSerializer},
    )
    def post(self, request: Request, id: UUID) -> Response:
        key = request.headers.get("Idempotency-Key", "")
        return self.show(
            start_backfill(self.actor, id, key=key, **self.read_body(NewBackfillSerializer)), 202
        )


class OneBackfill(ProjectView):
    serializer_class = BackfillSerializer

    def get(self, request: Request, id: UUID) -> Response:
        return self.show(get_backfill(self.actor, id))

    @extend_schema(request=CancelSerializer)
    def patch(self, request: Request, id: UUID) -> Response:
        self.read_body(CancelSerializer)
        return self.show(cancel_backfill(self.actor, id))


class Runs(ProjectView):
    serializer_class = RunSerializer

    @extend_schema(parameters=[RunFilterSerializer], responses=RunSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.show_page(runs_for(self.actor).filter(**self.read_query(RunFilterSerializer)))


class OneRun(ProjectView):
    serializer_class = LoggedRunSerializer

    def get(self, request: Request, id: UUID) -> Response:
        """With what was read, found and dropped. For those who may read the conversation."""
        return self.show(open_run(self.actor, id))


class Retries(ProjectView):
    serializer_class = RunSerializer

    @extend_schema(request=None, responses={202: RunSerializer})
    def post(self, request: Request, id: UUID) -> Response:
        return self.show(retry_run(self.actor, id), 202)


class DryRuns(ProjectView):
    serializer_class = DryRunSerializer

    @extend_schema(request=NewDryRunSerializer, responses={202: DryRunSerializer})
    def post(self, request: Request, id: UUID) -> Response:
        """Tries the goal, or another wording of it. Spends tokens, and makes no items."""
        return self.show(start_dry_run(self.actor, id, **self.read_body(NewDryRunSerializer)), 202)


class OneDryRun(ProjectView):
    serializer_class = DryRunSerializer

    def get(self, request: Request, id: UUID) -> Response:
        return self.show(get_dry_run(self.actor, id))


urlpatterns = [
    path("goals/<uuid:id>/estimates", Estimates.as_view()),
    path("goals/<uuid:id>/backfills", Backfills.as_view()),
    path("goals/<uuid:id>/dry-runs", DryRuns.as_view()),
    path("backfills/<uuid:id>", OneBackfill.as_view()),
    path("dry-runs/<uuid:id>", OneDryRun.as_view()),
    path("runs", Runs.as_view()),
    path("runs/<uuid:id>", OneRun.as_view()),
    path("runs/<uuid:id>/retries", Retries.as_view()),
]
