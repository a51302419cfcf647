"""Backfills. Their runs are made a few at a time, so that size costs no memory and a cancel is quick."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from core import jobs
from core.access import Actor
from core.actions.projects import lock_project
from core.batches import Batch
from core.errors import Conflict, Invalid
from core.roles import Ability
from extraction.actions.scheduling import start_runs
from extraction.estimates import estimate_backfill
from extraction.model_changes import has_old_model
from extraction.models import Backfill, Run
from extraction.queries import conversations_in, count_window, get_backfill
from goals.models import Goal
from goals.queries import get_goal

RUNS_AHEAD = 250
LONGEST_KEY = 255


class StaleEstimate(Conflict):
    code = "stale"

    def __init__(self) -> None:
        super().__init__(
            "The dates, the goal or the amount to read have changed since the estimate, so nothing was started."
            " Check the new estimate, then start again."
        )


def start_backfill(
    actor: Actor,
    goal_id: Any,
    since: datetime | None = None,
    until: datetime | None = None,
    key: str = "",
    seen: str | None = None,
) -> Backfill:
    """`seen` is the version of the estimate that the person agreed to."""
    actor.require(Ability.REVIEW)
    goal = get_goal(actor, goal_id)
    is_repeat = key and goal.backfills.filter(idempotency_key=key).exists()
    # Estimating takes too long to be done under the project's lock.
    if seen is not None and not is_repeat and not estimate_backfill(actor, goal_id, since, until).holds(seen):
        raise StaleEstimate
    with transaction.atomic():
        lock_project(actor.project)
        locked = get_goal(actor, goal_id)
        if seen is not None and locked.current_id != goal.current_id:
            raise StaleEstimate
        return _start(actor, locked, since, until, key)


def _start(actor: Actor, goal: Goal, since: datetime | None, until: datetime | None, key: str) -> Backfill:
    if len(key) > LONGEST_KEY:
        raise Invalid(f"An Idempotency-Key has at most {LONGEST_KEY} characters.")
    if key and (earlier := goal.backfills.filter(idempotency_key=key).first()):
        if (earlier.since, earlier.until) != (since, until):
            raise Conflict(
                "That Idempotency-Key was used with another window.", code="idempotency_key_reused"
            )
        return earlier
    if goal.status != Goal.Status.ACTIVE:
        raise Conflict(
            f"The goal is {goal.status}. Only an active goal can be backfilled.", code="goal_not_active"
        )
    total = count_window(actor.project, since, until)
    # Left waiting, these would read the same conversations again once their model was back.
    for older in goal.backfills.filter(status__in=Backfill.UNFINISHED):
        if has_old_model(older, goal.current) and _lies_within(older, since, until):
            _end(older, Backfill.Status.CANCELLED)
            jobs.wake()
    return goal.backfills.create(
        version=goal.current,
        started_by=actor.user,
        since=since,
        until=until,
        idempotency_key=key,
        total=total,
    )


def _lies_within(backfill: Backfill, since: datetime | None, until: datetime | None) -> bool:
    starts_inside = not since or (backfill.since is not None and backfill.since >= since)
    return starts_inside and (not until or (backfill.until is not None and backfill.until <= until))


def cancel_backfill(actor: Actor, backfill_id: Any) -> Backfill:
    """Items already found stay. A model call under way finishes."""
    actor.require(Ability.REVIEW)
    backfill = get_backfill(actor, backfill_id)
    _end(backfill, Backfill.Status.CANCELLED)
    backfill.refresh_from_db()
    if backfill.status != Backfill.Status.CANCELLED:
        raise Conflict("The backfill has already finished.", code="already_finished")
    jobs.wake()
    return backfill


def feed_backfills() -> None:
    advance_backfills(advance_backfills.ids_in(Backfill.objects.filter(status__in=Backfill.UNFINISHED)))


@Batch
def advance_backfills(ids: Sequence[Any]) -> None:
    unfinished = Backfill.objects.filter(id__in=ids, status__in=Backfill.UNFINISHED)
    for backfill in unfinished.select_related("goal__project", "version"):
        if backfill.goal.status == Goal.Status.ARCHIVED:
            _end(backfill, Backfill.Status.CANCELLED)
        elif backfill.fed < backfill.total:
            if backfill.fed - backfill.processed < RUNS_AHEAD:
                _feed(backfill)
        elif not backfill.runs.filter(status=Run.Status.WAITING).exists():
            backfill.refresh_from_db()
            all_failed = 0 < backfill.failed == backfill.processed
            _end(backfill, Backfill.Status.FAILED if all_failed else Backfill.Status.DONE)


@transaction.atomic
def _feed(backfill: Backfill) -> None:
    window = conversations_in(backfill.goal.project, backfill.since, backfill.until)
    rest = window.filter(created_at__lte=backfill.created_at).order_by("created_at", "id")
    if backfill.fed_until:
        past_it = Q(created_at__gt=backfill.fed_until) | Q(id__gt=backfill.fed_until_id)
        rest = rest.filter(past_it, created_at__gte=backfill.fed_until)
    found = list(rest.values_list("created_at", "id")[: RUNS_AHEAD + 1])
    batch = found[:RUNS_AHEAD]
    fed = backfill.fed + len(batch)
    fed_until, fed_until_id = batch[-1] if batch else (None, None)
    # Conversations can grow into the window or be deleted after it was counted.
    total = max(backfill.total, fed + 1) if len(found) > len(batch) else fed
    unchanged = Backfill.objects.filter(id=backfill.id, fed=backfill.fed, status__in=Backfill.UNFINISHED)
    if unchanged.update(
        status=Backfill.Status.RUNNING, fed=fed, fed_until=fed_until, fed_until_id=fed_until_id, total=total
    ):
        alike = {
            "goal": backfill.goal,
            "version": backfill.version_in_use,
            "since": backfill.since,
            "until": backfill.until,
        }
        start_runs([Run(backfill=backfill, conversation_id=one, **alike) for _, one in batch])


def _end(backfill: Backfill, status: str) -> None:
    unfinished = Backfill.objects.filter(id=backfill.id, status__in=Backfill.UNFINISHED)
    unfinished.update(status=status, finished_at=timezone.now(), waiting_code="", waiting_reason="")
