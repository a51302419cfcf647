"""The job that carries out a run. Every run ends with a status and a reason, or waits with one."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from django.db import transaction
from django.db.models import F
from django.template.defaultfilters import pluralize
from django.utils import timezone

from core import endpoints, jobs
from core.endpoints import Obstacle
from core.llm.chat import Chat
from core.llm.failures import BadOutput, Busy, CutOff, ModelFailure, Overflow, Refused
from core.monitoring import meters
from extraction.actions.merging import file_finding
from extraction.interruptions import start_again_if_overtaken, wait_for_erasures
from extraction.ledger import RunLedger
from extraction.model_changes import MODEL_CHANGED, follow_if_stuck, has_old_model
from extraction.models import Backfill, Run
from extraction.pipeline.extract import FAILURES_BEFORE_GIVING_UP, extract
from extraction.pipeline.shapes import Extraction, Finding
from extraction.unread import Unread, aim_of, recent_rejections, unread_for
from goals.models import Goal

MOST_ATTEMPTS = 6
# A spell of garbage from the model may pass within seconds.
ATTEMPTS_TO_COMPARE = 3


class _Garbled(Exception):
    """The model's comparison of a finding with known items was unreadable."""


def perform(run_id: str) -> None:
    if not (run := _waiting_run(run_id)):
        return None
    if reason := _no_longer_wanted(run):
        return _finish(run, Run.Status.SKIPPED, reason)
    wait_for_erasures(run)
    try:
        if run.backfill and run.goal.status == Goal.Status.PAUSED:
            raise Obstacle(
                "The goal is paused. The backfill goes on when a reviewer resumes the goal.",
                seconds=60,
                code="goal_paused",
            )
        if run.backfill:
            follow_if_stuck(run.backfill, run.goal.current)
            run.version = run.backfill.version_in_use
        unread = unread_for(run, is_automatic=run.is_automatic)
        if not unread.ranges:
            return _finish(run, Run.Status.SKIPPED, "Every message in the window had been read already.")
        _read(run, unread)
    except Obstacle as obstacle:
        _note_obstacle(run, obstacle.code, obstacle.detail)
        raise jobs.Later(obstacle.seconds) from None
    except (Busy, _Garbled) as failure:
        run.attempts += 1
        if run.attempts >= (MOST_ATTEMPTS if isinstance(failure, Busy) else ATTEMPTS_TO_COMPARE):
            return _finish(run, Run.Status.FAILED, f"{failure} Gave up after {run.attempts} attempts.")
        _note_obstacle(run, Obstacle.code, str(failure))
        asked = failure.retry_after if isinstance(failure, Busy) else None
        raise jobs.Aside(min(max(asked or 0, 2**run.attempts), endpoints.LONGEST_RETRY_AFTER)) from None
    except ModelFailure as failure:
        _finish(run, Run.Status.FAILED, str(failure))


def give_up(run_id: str, reason: str) -> None:
    if run := _waiting_run(run_id):
        _finish(run, Run.Status.FAILED, reason)


HANDLER = jobs.Handler(perform, give_up)


def _waiting_run(run_id: str) -> Run | None:
    runs = Run.objects.select_related(
        "goal__project", "goal__current", "version", "conversation", "backfill__version", "backfill__moved_to"
    )
    return next(iter(runs.filter(id=run_id, status=Run.Status.WAITING)), None)


def _no_longer_wanted(run: Run) -> str:
    if run.goal.status == Goal.Status.ARCHIVED:
        return "The goal was archived."
    if run.backfill and run.backfill.status == Backfill.Status.CANCELLED:
        return "The backfill was cancelled."
    if run.is_automatic and run.goal.status == Goal.Status.PAUSED:
        return "The goal was paused."
    if run.is_automatic and not run.goal.project.auto_extract:
        return "Automatic extraction was switched off."
    return ""


def _read(run: Run, unread: Unread) -> None:
    if run.is_automatic and run.version_id != run.goal.current_id:
        # Often the edit is the remedy for what the run was waiting on.
        run.version = run.goal.current
    wording = run.dry_run or run.version
    with endpoints.calling(wording.model, is_first_try=not run.attempts) as model:
        if run.code:
            _note_obstacle(run, "", "")
        ledger = RunLedger(run, external=not endpoints.is_embedded(wording.model))
        steered = run.dry_run.steered if run.dry_run else True
        aim = aim_of(wording, recent_rejections(run.goal, ledger.as_of) if steered else [])
        chat = Chat(model, ledger)
        extraction = extract(unread.turns, aim, chat)
        findings = extraction.findings
        found = [asdict(finding) for finding in findings] if run.dry_run else _file(run, findings, chat)
    run.covered = unread.ranges
    run.log = {
        "read": [[passage.turn_id, passage.start, passage.end] for passage in extraction.read],
        "found": found,
        "dropped": [asdict(dropped) for dropped in extraction.dropped],
    }
    status, reason = _outcome(extraction, is_whole=not unread.left_out)
    _finish(run, status, f"{reason} {_left_out(run, unread.left_out)}" if unread.left_out else reason)


def _file(run: Run, findings: Sequence[Finding], chat: Chat) -> list[dict[str, Any]]:
    """A finding that the model cannot compare is not filed, and fails the run once the others are."""
    found, failures = [], []
    for finding in findings:
        try:
            filed = file_finding(run, finding, chat)
            found.append(asdict(finding) | {"filed": filed.how, "item_id": str(filed.item_id)})
        except (BadOutput, Overflow, Refused) as failure:
            failures.append(failure)
            if len(failures) == FAILURES_BEFORE_GIVING_UP:
                break
    if not failures:
        return found
    reason = f"A finding could not be compared with known items, and is not filed yet. {failures[0]}"
    may_pass = isinstance(failures[0], BadOutput) and not isinstance(failures[0], CutOff)
    raise _Garbled(reason) if may_pass else ModelFailure(reason)


def _outcome(extraction: Extraction, *, is_whole: bool) -> tuple[str, str]:
    found, dropped = len(extraction.findings), len(extraction.dropped)
    if extraction.partial:
        return Run.Status.PARTIAL, extraction.partial
    if found:
        return Run.Status.PRODUCED, f"Kept {found} of the {found + dropped} that the model proposed."
    if dropped:
        return Run.Status.EMPTY, f"Kept none of the {dropped} that the model proposed."
    if not extraction.read:
        return Run.Status.SKIPPED, "None of the messages could be evidence for an item."
    if not is_whole:
        return Run.Status.EMPTY, "Only part of the conversation was read, and that part gave no item."
    return Run.Status.EMPTY, "The model found nothing that the goal asks for."


def _left_out(run: Run, count: int) -> str:
    messages = f"{count:,} {'earlier ' if run.is_automatic else ''}message{pluralize(count, ' was,s were')}"
    why = (
        "automatic extraction reads only new messages"
        if run.is_automatic
        else "the backfill's window is narrower"
    )
    return f"{messages} not read, as {why}. A backfill {'' if run.is_automatic else 'with no dates '}reads the rest."


def _note_obstacle(run: Run, code: str, reason: str) -> None:
    if code == Obstacle.code and run.backfill and has_old_model(run.backfill, run.goal.current):
        code = MODEL_CHANGED
        reason += (
            f" The goal now uses {run.goal.current.model}: start a new backfill to read with that model."
        )
    Run.objects.filter(id=run.id).update(code=code, reason=reason, attempts=run.attempts)
    if code:
        Backfill.objects.filter(runs=run).update(waiting_code=code, waiting_reason=reason)
    else:
        _clear_backfill_obstacle(run)


@transaction.atomic
def _finish(run: Run, status: str, reason: str) -> None:
    start_again_if_overtaken(run)
    # A worker that stalled past its lease may find that another has finished the run.
    finished = Run.objects.filter(id=run.id, status=Run.Status.WAITING).update(
        status=status,
        code="",
        reason=reason,
        version=run.version,
        covered=run.covered,
        log=run.log,
        finished_at=timezone.now(),
    )
    if finished and not run.dry_run_id:
        transaction.on_commit(meters.RUNS.labels(status).inc)
    if run.tokens and status not in Run.RETRYABLE:
        run.replies.all().delete()
    if finished and run.backfill_id:
        failure = {"failed": F("failed") + 1, "failure_reason": reason} if status == Run.Status.FAILED else {}
        Backfill.objects.filter(id=run.backfill_id).update(
            processed=F("processed") + int(not _no_longer_wanted(run)),
            new_items=F("new_items") + run.new_items,
            tokens=F("tokens") + run.tokens,
            **failure,
        )
        if run.code or (run.backfill and run.backfill.waiting_code):
            _clear_backfill_obstacle(run)


def _clear_backfill_obstacle(run: Run) -> None:
    """Unless another of its runs is still held up."""
    held_up = Run.objects.filter(goal=run.goal_id, status=Run.Status.WAITING, backfill=run.backfill_id)
    if not held_up.exclude(code="").exists():
        Backfill.objects.filter(runs=run).update(waiting_code="", waiting_reason="")
