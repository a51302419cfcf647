"""Reading briefs and trials. Scores are for every reader; a private brief's text and outputs are not."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from core.access import Actor, get_or_refuse
from core.errors import Invalid
from core.roles import Ability
from knowledge.models import Tier
from packs.models import Entry, Pack
from packs.queries import UNAPPROVED
from packs.trials.models import Brief, Draft, Task, Trial
from traces.queries import is_open_to, log_admin_reading, open_to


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


def tasks_for(actor: Actor) -> QuerySet[Task]:
    """Their outputs are to be shown only for briefs that are `readable`."""
    actor.require(Ability.READ)
    tasks = Task.objects.filter(trial__project=actor.project).select_related("brief", "key__user")
    return tasks.order_by("position", "side")


def get_task(actor: Actor, task_id: Any) -> Task:
    return get_or_refuse(tasks_for(actor), id=task_id)


def progress_of(trial: Trial) -> dict[str, int]:
    """How many of its tasks have each status."""
    return dict.fromkeys(Task.Status.values, 0) | dict(
        trial.tasks.values_list("status").annotate(Count("id"))
    )


def briefs_for(actor: Actor) -> QuerySet[Brief]:
    """Their prompts, checks and rubrics are to be shown only if they are `readable`."""
    actor.require(Ability.READ)
    # A drafted one's name and rubric are its item's words.
    unapproved = Brief.objects.filter(UNAPPROVED, id=OuterRef("id"), is_drafted=True, claim__isnull=False)
    briefs = (
        actor.project.briefs.filter(~Exists(unapproved)).exclude(prompt="").select_related("creator", "owner")
    )
    return briefs.order_by("-created_at", "id")


def get_brief(actor: Actor, brief_id: Any) -> Brief:
    return get_or_refuse(briefs_for(actor), id=brief_id)


def latest_of(actor: Actor, brief: Brief) -> Brief:
    """What it has become through edits, which may be itself."""
    while brief.successor_id and (successor := briefs_for(actor).filter(id=brief.successor_id).first()):
        brief = successor
    return brief


def briefs_by_id(actor: Actor, brief_ids: Sequence[Any]) -> list[Brief]:
    found = briefs_for(actor).in_bulk(brief_ids)
    if missing := [one for one in brief_ids if one not in found]:
        raise Invalid(f"{missing[0]} is not a brief of this project.", code="unknown_brief")
    return [found[one] for one in brief_ids]


def briefs_about(actor: Actor, pack: Pack) -> QuerySet[Brief]:
    """The listed ones on its items or on none, but not those drafted to ask for a wording that it has not."""
    entries = Entry.objects.filter(pack=pack)
    written = Q(is_drafted=False) & (Q(item=None) | Q(item__in=entries.values("item")))
    about = written | Q(claim__original__in=entries.values("claim__original"))
    return briefs_for(actor).filter(about, is_listed=True).order_by("created_at", "id")


def claimable_by(actor: Actor, prefix: str = "") -> Q:
    """The briefs that the actor's agent may be given. `prefix` leads from another model to the brief."""
    return Q((f"{prefix}is_private", False)) | open_to(actor, prefix)


def drafts_for(actor: Actor) -> QuerySet[Draft]:
    actor.require(Ability.CONTRIBUTE)
    drafts = (
        actor.project.drafts.filter(item__purged_at=None)
        .exclude(item__tier=Tier.LOCAL)
        .select_related("item__claim")
    )
    mine = drafts if actor.can(Ability.REVIEW) else drafts.filter(creator=actor.user)
    return mine.order_by("-created_at", "id")


def may_change(actor: Actor, made: Brief | Trial) -> bool:
    return actor.can(Ability.REVIEW) or (actor.can(Ability.CONTRIBUTE) and made.creator_id == actor.user.id)


def may_share(actor: Actor, brief: Brief) -> bool:
    return brief.is_private and is_open_to(actor, brief.owner_id)
