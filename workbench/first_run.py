from django.db import transaction

from core.access import Actor
from core.actions.projects import change_settings
from goals.actions import change_goal, create_goal
from goals.models import Goal
from goals.queries import goals_for
from goals.starters import STARTERS

NAME, INSTRUCTION = next(iter(STARTERS.items()))


def paused_starter(actor: Actor) -> Goal | None:
    return goals_for(actor).filter(status=Goal.Status.PAUSED, name__iexact=NAME).first()


@transaction.atomic
def start_with_a_starter(actor: Actor) -> Goal:
    """Switches extraction on. If no goal is active, it adds the first starter, or resumes the goal of that name."""
    change_settings(actor, auto_extract=True)
    if active := goals_for(actor).filter(status=Goal.Status.ACTIVE).first():
        return active
    if paused := paused_starter(actor):
        return change_goal(actor, paused.id, status=Goal.Status.ACTIVE)
    return create_goal(actor, name=NAME, instruction=INSTRUCTION)[0]
