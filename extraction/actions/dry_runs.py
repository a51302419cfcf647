from collections.abc import Sequence
from typing import Any

from django.db import transaction

from core.access import Actor
from core.endpoints import check_model_name
from core.errors import Conflict, Invalid
from core.roles import Ability
from extraction.actions.scheduling import start_runs
from extraction.models import DryRun, Run
from goals.actions import revised_wording
from goals.models import Goal
from goals.queries import get_goal
from traces.queries import open_conversation

MOST_CONVERSATIONS = 500


@transaction.atomic
def start_dry_run(
    actor: Actor,
    goal_id: Any,
    conversation_ids: Sequence[Any],
    *,
    steered: bool = True,
    unsaved: dict[str, Any] | None = None,
    **changes: Any,
) -> DryRun:
    """Tries the goal, with any `changes` to its wording, on conversations that the actor may read."""
    actor.require(Ability.REVIEW)
    goal = get_goal(actor, goal_id)
    if goal.status == Goal.Status.ARCHIVED:
        raise Conflict("The goal is archived.", code="goal_archived")
    if not 0 < len(conversation_ids) <= MOST_CONVERSATIONS:
        raise Invalid(f"Choose between 1 and {MOST_CONVERSATIONS} conversations.")
    conversations = [open_conversation(actor, one) for one in dict.fromkeys(conversation_ids)]
    wording = revised_wording(goal, changes)
    # A dry run on a model that was removed would wait for ever.
    check_model_name(wording["model"])
    dry_run = goal.dry_runs.create(started_by=actor.user, steered=steered, unsaved=unsaved or {}, **wording)
    start_runs(
        [Run(goal=goal, version=goal.current, conversation=one, dry_run=dry_run) for one in conversations]
    )
    return dry_run
