from django.db import transaction

from core.access import Actor
from core.actions.projects import change_settings
from goals.actions import create_goal
from goals.models import Goal
from goals.queries import goals_for
from goals.starters import STARTERS


@transaction.atomic
def start_with_a_starter(actor: Actor) -> Goal:
    """Switches extraction on, with the first starter goal unless the project has a goal already."""
    change_settings(actor, auto_extract=True)
    name, instruction = next(iter(STARTERS.items()))
    existing = goals_for(actor).exclude(status=Goal.Status.ARCHIVED).first()
    return existing or create_goal(actor, name=name, instruction=instruction)[0]
