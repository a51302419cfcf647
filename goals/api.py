from typing import Any
from uuid import UUID

from django.urls import path, reverse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView
from core.endpoints import status_of
from core.versions import version_of
from core.views.base import site_url
from goals import actions
from goals.models import Goal
from goals.queries import get_goal, goals_for
from goals.readiness import readiness_of


class WordingSerializer(serializers.Serializer):
    instruction = serializers.CharField(max_length=actions.LONGEST_INSTRUCTION)
    model = serializers.CharField(max_length=200, required=False, allow_blank=True, allow_null=True)
    reading_budget = serializers.IntegerField(
        min_value=actions.BUDGET_RANGE[0], max_value=actions.BUDGET_RANGE[1], required=False, allow_null=True
    )
    read_whole = serializers.BooleanField(required=False)


class NewGoalSerializer(WordingSerializer):
    name = serializers.CharField(max_length=100)
    status = serializers.ChoiceField(Goal.Status.values, required=False)
    min_conversations = serializers.IntegerField(min_value=1, max_value=actions.MOST_REPEATS, required=False)


class GoalChangeSerializer(NewGoalSerializer):
    version = serializers.CharField(
        source="seen",
        required=False,
        allow_null=True,
        help_text="The goal's `state_version`, to get 409 if anything has changed since."
        " Its numeric `version` guards the wording alone.",
    )

    def validate_version(self, version: str | None) -> Any:
        sent = self.initial_data["version"]
        return sent if isinstance(sent, int) else version


class GoalSerializer(serializers.ModelSerializer):
    version = serializers.IntegerField(source="current.number", help_text="Counts the goal's wordings.")
    state_version = serializers.SerializerMethodField(
        help_text="Changes with any field. Send it as `version`."
    )
    instruction = serializers.CharField(source="current.instruction")
    model = serializers.CharField(source="current.model")
    reading_budget = serializers.IntegerField(source="current.reading_budget", allow_null=True)
    read_whole = serializers.BooleanField(source="current.read_whole")
    extractor_status = serializers.SerializerMethodField(
        help_text="The first that holds of `extractor_unavailable`, `goal_archived`, `goal_paused`,"
        " `extraction_off`, `untested` and `ready`."
    )
    extractor_detail = serializers.SerializerMethodField()
    url = serializers.SerializerMethodField(help_text="The goal's page.")

    class Meta:
        model = Goal
        exclude = ["project", "current"]

    def get_url(self, goal: Goal) -> str:
        return site_url(self.context["request"]) + reverse("goal", args=[goal.project.slug, goal.id])

    def get_state_version(self, goal: Goal) -> str:
        return version_of(goal.state)

    def get_extractor_status(self, goal: Goal) -> str:
        return readiness_of(goal, status_of(goal.current.model)).code

    def get_extractor_detail(self, goal: Goal) -> str:
        return readiness_of(goal, status_of(goal.current.model)).detail


class Goals(ProjectView):
    serializer_class = GoalSerializer

    @extend_schema(responses=GoalSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.show_page(goals_for(self.actor))

    @extend_schema(request=NewGoalSerializer, responses={200: GoalSerializer, 201: GoalSerializer})
    def post(self, request: Request) -> Response:
        goal, created = actions.create_goal(self.actor, **self.read_body(NewGoalSerializer))
        return self.show(goal, 201 if created else 200)


class OneGoal(ProjectView):
    serializer_class = GoalSerializer

    def get(self, request: Request, id: UUID) -> Response:
        return self.show(get_goal(self.actor, id))

    @extend_schema(request=GoalChangeSerializer)
    def patch(self, request: Request, id: UUID) -> Response:
        return self.show(
            actions.change_goal(self.actor, id, **self.read_body(GoalChangeSerializer, partial=True))
        )


urlpatterns = [path("goals", Goals.as_view()), path("goals/<uuid:id>", OneGoal.as_view())]
