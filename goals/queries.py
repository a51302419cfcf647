from typing import Any

from django.db.models import QuerySet

from core.access import Actor, get_or_refuse
from core.errors import NotFound
from core.roles import Ability
from goals.models import Goal


def goals_for(actor: Actor) -> QuerySet[Goal]:
    actor.require(Ability.READ)
    return actor.project.goals.select_related("current").order_by("created_at", "id")


def goals_of_every_project() -> QuerySet[Goal]:
    """For the instance's administrator, whose models they use. Archived goals use none."""
    goals = Goal.objects.exclude(status=Goal.Status.ARCHIVED).select_related("current", "project")
    return goals.order_by("project__slug", "name")


def get_goal(actor: Actor, goal_id: Any) -> Goal:
    return get_or_refuse(goals_for(actor), id=goal_id)


def get_goal_named(actor: Actor, name: str) -> Goal:
    goals = goals_for(actor).exclude(status=Goal.Status.ARCHIVED)
    if goal := goals.filter(name__iexact=name).first():
        return goal
    names = ", ".join(goal.name for goal in goals) or "none"
    raise NotFound(f"There is no goal named {name}. The project's goals: {names}.")
