"""Giving runs to the workers: for conversations that have gone quiet, and again after a failure."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from functools import cache
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from core import jobs
from core.access import Actor, get_or_refuse
from core.batches import Batch
from core.clock import TOLERANCE
from core.endpoints import EMBEDDED, is_embedded
from core.errors import Conflict
from core.jobs import Priority
from core.models import Job
from core.roles import Ability
from extraction.model_changes import follow_if_stuck
from extraction.models import Backfill, Run
from extraction.queries import last_written, runs_for
from goals.models import Goal
from goals.queries import get_goal
from traces.models import Conversation

HANDLER = "extraction.actions.running.HANDLER"
CONVERSATIONS_A_SWEEP = 1000


def start_runs(runs: Sequence[Run]) -> None:
    Run.objects.bulk_create(runs)
    _enqueue(runs)


def schedule_idle_conversations() -> None:
    schedule_conversations(schedule_conversations.ids_in(_idle())[:CONVERSATIONS_A_SWEEP])


def _idle() -> QuerySet[Conversation]:
    """Also those that a fast clock has dated in the future."""
    now = timezone.now()
    is_quiet = Q(updated_at__lte=now - timedelta(seconds=settings.IDLE_SECONDS))
    return Conversation.objects.filter(is_quiet | Q(updated_at__gt=now + TOLERANCE), settling=True)


@Batch
def schedule_conversations(ids: Sequence[Any]) -> None:
    with transaction.atomic():
        conversations = list(_idle().filter(id__in=ids).select_for_update(skip_locked=True, no_key=True))
        Conversation.objects.filter(id__in=[one.id for one in conversations]).update(settling=False)
        goals = defaultdict(list)
        watching = Goal.objects.filter(status=Goal.Status.ACTIVE, project__auto_extract_since__isnull=False)
        for goal in watching.select_related("project", "current"):
            goals[goal.project_id].append(goal)
        written = last_written(
            [conversation for conversation in conversations if goals[conversation.project_id]]
        )
        start_runs(
            [
                Run(goal=goal, version=goal.current, conversation=conversation, since=goal.watching_since)
                for conversation in conversations
                for goal in goals[conversation.project_id]
                if goal.watching_since
                and conversation.id in written
                and written[conversation.id] >= goal.watching_since
            ]
        )


def retry_run(actor: Actor, run_id: Any) -> Run:
    actor.require(Ability.CONTRIBUTE)
    run = get_or_refuse(runs_for(actor), id=run_id)
    if run.status != Run.Status.WAITING and not _retry(
        Run.objects.filter(id=run.id, status__in=Run.RETRYABLE)
    ):
        raise Conflict(
            "Only a failed or partial run can be retried, and not one of a cancelled backfill.",
            code="not_retryable",
        )
    run.refresh_from_db()
    return run


def retry_failed_runs(actor: Actor, goal_id: Any) -> int:
    actor.require(Ability.REVIEW)
    return _retry(get_goal(actor, goal_id).runs.filter(status=Run.Status.FAILED, dry_run=None))


@transaction.atomic
def _retry(retryable: QuerySet[Run]) -> int:
    wanted = retryable.exclude(backfill__status=Backfill.Status.CANCELLED).select_related(
        "version", "dry_run"
    )
    runs = list(wanted.select_for_update(of=["self"]))
    for backfill in Backfill.objects.filter(id__in={run.backfill_id for run in runs}):
        follow_if_stuck(backfill, backfill.goal.current)
    for run in runs:
        Backfill.objects.filter(runs=run).update(
            status=Backfill.Status.RUNNING,
            finished_at=None,
            processed=F("processed") - 1,
            failed=F("failed") - int(run.status == Run.Status.FAILED),
            new_items=F("new_items") - run.new_items,
            tokens=F("tokens") - run.tokens,
        )
        Run.objects.filter(id=run.id).update(
            status=Run.Status.WAITING, reason="", attempts=0, covered=[], finished_at=None
        )
        # Its worker may be about to delete the last job, in favour of which a new one would be dropped.
        Job.objects.filter(handler=HANDLER, subject=str(run.id)).delete()
    _enqueue(runs)
    return len(runs)


def _enqueue(runs: Sequence[Run]) -> None:
    runs_here = cache(is_embedded)
    jobs.enqueue(
        jobs.new_job(
            HANDLER,
            run.id,
            Priority.WAITED_FOR if run.dry_run_id else Priority.BULK if run.backfill_id else Priority.LIVE,
            # The embedded model answers one call at a time, so more would only hold up the other models.
            # Otherwise the lane stops two runs from paying for the same messages.
            lane=EMBEDDED
            if runs_here((run.dry_run or run.version).model)
            else f"{run.goal_id} {run.conversation_id}",
            group=str(run.dry_run_id or run.backfill_id or run.goal_id),
        )
        for run in runs
    )
