"""Reading briefs and trials. Scores are for every reader; a private brief's text and outputs are not."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from core.access import Actor, get_or_refuse
from core.roles import Ability
from packs.trials.models import Brief, Trial
from traces.queries import is_open_to, log_admin_reading


def trials_for(actor: Actor) -> QuerySet[Trial]:
    actor.require(Ability.READ)
    trials = actor.project.trials.select_related("creator", "key", "rendering__pack", "predecessor__pack")
    return trials.order_by("-created_at", "id")


def get_trial(actor: Actor, trial_id: Any) -> Trial:
    return get_or_refuse(trials_for(actor), id=trial_id)


def failing_trials(actor: Actor) -> QuerySet[Trial]:
    """For each rendering whose latest verdict is a fail, that trial. One with no verdict changes nothing."""
    later = Trial.objects.filter(rendering=OuterRef("rendering"), finished_at__gt=OuterRef("finished_at"))
    return trials_for(actor).filter(~Exists(later.exclude(verdict="")), verdict=Trial.Verdict.FAIL)


def readable(actor: Actor, briefs: Iterable[Brief]) -> set[Any]:
    """The ids of those whose prompt and outputs the actor is about to be shown. An admin's reading is logged."""
    briefs = list(briefs)
    closed = [one for one in briefs if one.is_private and not is_open_to(actor, one.owner_id)]
    if closed and actor.can(Ability.ADMINISTER):
        log_admin_reading(actor, [one.conversation_id or one.id for one in closed])
        closed = []
    return {one.id for one in briefs} - {one.id for one in closed}
