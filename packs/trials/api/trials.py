"""The API for trials and their tasks."""

from typing import Any
from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView
from packs.trials import queries
from packs.trials.actions import trials
from packs.trials.api.briefs import OutlineField, WithholdingSerializer
from packs.trials.asking import FEWEST_WORDS, MOST_WORDS, USUAL_WORDS
from packs.trials.briefs import MOST_BRIEFS, outlines_of
from packs.trials.models import Task, Trial
from packs.trials.verifying import faults_in


class TrialSerializer(serializers.ModelSerializer):
    pack_id = serializers.UUIDField(source="rendering.pack_id")
    pack_name = serializers.CharField(source="rendering.pack.name")
    rendering_cid = serializers.CharField(source="rendering.cid")
    against = serializers.UUIDField(source="predecessor.pack_id", allow_null=True)
    outside = serializers.BooleanField(source="is_outside")
    verdict = serializers.CharField(allow_blank=True, help_text="pass, fail, or empty for none.")
    creator = serializers.CharField(source="creator.username")
    progress = serializers.SerializerMethodField(help_text="How many tasks have each status.")
    result = serializers.JSONField(
        source="envelope",
        allow_null=True,
        help_text="Signed, once it is done, and kept during a retry. Shares are in thousandths.",
    )

    class Meta:
        model = Trial
        fields = [
            *("id", "status", "verdict", "reason", "pack_id", "pack_name", "rendering_cid", "against"),
            *("model", "judge", "outside", "answer_words", "progress", "tokens", "cid", "result"),
            *("creator", "created_at", "finished_at"),
        ]

    def get_progress(self, trial: Trial) -> dict[str, int]:
        return queries.progress_of(trial)


class TaskSerializer(WithholdingSerializer):
    withheld = ("output",)

    trial_id = serializers.UUIDField()
    brief_id = serializers.UUIDField()
    brief_name = serializers.CharField(source="brief.name", allow_blank=True)
    output = serializers.CharField(
        allow_null=True, allow_blank=True, help_text="Null if its brief is private, and not yours to read."
    )
    signed = serializers.JSONField(source="envelope", allow_null=True)

    class Meta:
        model = Task
        fields = [
            *("id", "trial_id", "brief_id", "brief_name", "position", "side", "status", "error"),
            *("input_cid", "output", "output_cid", "signed", "is_reused", "marks", "score"),
        ]


class NewTrialSerializer(serializers.Serializer):
    pack_id = serializers.UUIDField()
    brief_ids = serializers.ListField(child=serializers.UUIDField(), max_length=MOST_BRIEFS, default=list)
    briefs = serializers.ListField(
        child=OutlineField(),
        max_length=MOST_BRIEFS,
        default=list,
        help_text="For this trial only. With neither these nor ids: the listed briefs that fit the pack.",
    )
    against = serializers.UUIDField(
        default=None, allow_null=True, help_text="An earlier pack to compare with."
    )
    model = serializers.CharField(max_length=200, default="", allow_blank=True)
    judge = serializers.CharField(
        max_length=200, default="", allow_blank=True, help_text="Default: the model."
    )
    outside = serializers.BooleanField(
        default=False, help_text="Outside agents answer, in the model's place."
    )
    answer_words = serializers.IntegerField(min_value=FEWEST_WORDS, max_value=MOST_WORDS, default=USUAL_WORDS)
    reuse = serializers.BooleanField(default=True, help_text="Take earlier outputs for the same inputs.")


class TrialEstimateSerializer(serializers.Serializer):
    briefs = serializers.IntegerField(source="brief_count")
    tasks = serializers.IntegerField()
    tokens = serializers.IntegerField(help_text="If nothing is reused.")
    model = serializers.CharField(source="models")


class TrialQuerySerializer(serializers.Serializer):
    pack = serializers.UUIDField(source="rendering__pack", required=False)
    rendering_cid = serializers.CharField(source="rendering__cid", max_length=64, required=False)


class FaultSerializer(serializers.Serializer):
    hop = serializers.CharField()
    subject = serializers.UUIDField()
    reason = serializers.CharField()


class TrialVerificationSerializer(serializers.Serializer):
    faults = FaultSerializer(many=True)


class TrialView(ProjectView):
    serializer_class = TrialSerializer

    def order(self) -> trials.Order:
        body: dict[str, Any] = self.read_body(NewTrialSerializer)
        body["briefs"] = outlines_of(body["briefs"])
        return trials.Order(**body)


class Trials(TrialView):
    @extend_schema(parameters=[TrialQuerySerializer], responses=TrialSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Newest first."""
        return self.show_page(queries.trials_for(self.actor).filter(**self.read_query(TrialQuerySerializer)))

    @extend_schema(request=NewTrialSerializer, responses={200: TrialSerializer, 202: TrialSerializer})
    def post(self, request: Request) -> Response:
        """Runs briefs with and without the pack, under the daily cap. 200 if the same trial is running."""
        trial, created = trials.start_trial(self.actor, self.order())
        return self.show(trial, 202 if created else 200)


class TrialEstimate(TrialView):
    @extend_schema(request=NewTrialSerializer, responses=TrialEstimateSerializer)
    def post(self, request: Request) -> Response:
        """What such a trial would cost. No model is called, and nothing is stored."""
        return Response(TrialEstimateSerializer(trials.plan_trial(self.actor, self.order())).data)


class OneTrial(TrialView):
    def get(self, request: Request, id: UUID) -> Response:
        return self.show(queries.get_trial(self.actor, id))


class CancelTrial(TrialView):
    @extend_schema(request=None)
    def post(self, request: Request, id: UUID) -> Response:
        return self.show(trials.cancel_trial(self.actor, id))


class RetryTrial(TrialView):
    @extend_schema(request=None)
    def post(self, request: Request, id: UUID) -> Response:
        """Takes up the tasks that ended in an error, or that a cancel left."""
        return self.show(trials.retry_trial(self.actor, id))


class TrialVerification(ProjectView):
    serializer_class = TrialVerificationSerializer

    def get(self, request: Request, id: UUID) -> Response:
        """Checks every hash and signature again, and names those that fail."""
        return self.show({"faults": faults_in(queries.get_trial(self.actor, id))})


class Tasks(ProjectView):
    serializer_class = TaskSerializer

    @extend_schema(responses=TaskSerializer(many=True))
    def get(self, request: Request, id: UUID) -> Response:
        return self.show_page(queries.tasks_for(self.actor).filter(trial=queries.get_trial(self.actor, id)))


urlpatterns = [
    path("trials", Trials.as_view()),
    path("trials/estimate", TrialEstimate.as_view()),
    path("trials/<uuid:id>", OneTrial.as_view()),
    path("trials/<uuid:id>/cancel", CancelTrial.as_view()),
    path("trials/<uuid:id>/retry", RetryTrial.as_view()),
    path("trials/<uuid:id>/verification", TrialVerification.as_view()),
    path("trials/<uuid:id>/tasks", Tasks.as_view()),
]
