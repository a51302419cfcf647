"""The API by which an outside agent answers a trial's tasks."""

from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView
from packs.trials.actions import outside
from packs.trials.actions.running import markdown_for
from packs.trials.api.trials import TaskSerializer
from packs.trials.asking import LONGEST_OUTPUT, instructions_for
from packs.trials.models import Task


class HeldTaskSerializer(serializers.ModelSerializer):
    """It has nothing of the brief's checks or rubric."""

    instructions = serializers.SerializerMethodField()
    knowledge = serializers.SerializerMethodField(help_text="The rendering. Empty on the side without one.")
    prompt = serializers.CharField(source="brief.prompt")

    class Meta:
        model = Task
        fields = ["id", "lease", "lease_until", "input_cid", "instructions", "knowledge", "prompt"]

    def get_instructions(self, task: Task) -> str:
        return instructions_for(task.trial.answer_words)

    def get_knowledge(self, task: Task) -> str:
        return markdown_for(task)


class ClaimTaskSerializer(serializers.Serializer):
    seconds = serializers.IntegerField(
        min_value=1, max_value=outside.LONGEST_LEASE_SECONDS, default=outside.USUAL_LEASE_SECONDS
    )


class LeaseSerializer(serializers.Serializer):
    lease = serializers.UUIDField()


class RenewalSerializer(LeaseSerializer, ClaimTaskSerializer):
    pass


class TaskOutputSerializer(LeaseSerializer):
    output = serializers.CharField(max_length=LONGEST_OUTPUT, trim_whitespace=False)
    signed = serializers.JSONField(
        source="envelope", help_text="A `trial_output` record: body and signature."
    )


class TaskErrorSerializer(LeaseSerializer):
    reason = serializers.CharField(max_length=1000)


class ClaimTask(ProjectView):
    serializer_class = HeldTaskSerializer

    @extend_schema(request=ClaimTaskSerializer, responses={200: HeldTaskSerializer, 204: None})
    def post(self, request: Request, id: UUID) -> Response:
        """Holds a waiting task for you. 204 when there is none that you may read."""
        task = outside.claim_task(self.actor, id, **self.read_body(ClaimTaskSerializer))
        return self.show(task) if task else Response(status=204)


class RenewLease(ProjectView):
    serializer_class = HeldTaskSerializer

    @extend_schema(request=RenewalSerializer)
    def post(self, request: Request, id: UUID) -> Response:
        return self.show(outside.renew_lease(self.actor, id, **self.read_body(RenewalSerializer)))


class TaskOutput(ProjectView):
    serializer_class = TaskSerializer

    @extend_schema(request=TaskOutputSerializer)
    def post(self, request: Request, id: UUID) -> Response:
        """Takes the answer, signed with a key that you have registered. The server then scores it."""
        return self.show(outside.post_output(self.actor, id, **self.read_body(TaskOutputSerializer)))


class TaskError(ProjectView):
    serializer_class = TaskSerializer

    @extend_schema(request=TaskErrorSerializer)
    def post(self, request: Request, id: UUID) -> Response:
        """Says that the agent could not answer. The task gets no score."""
        return self.show(outside.post_error(self.actor, id, **self.read_body(TaskErrorSerializer)))


urlpatterns = [
    path("trials/<uuid:id>/claims", ClaimTask.as_view()),
    path("tasks/<uuid:id>/lease", RenewLease.as_view()),
    path("tasks/<uuid:id>/output", TaskOutput.as_view()),
    path("tasks/<uuid:id>/error", TaskError.as_view()),
]
