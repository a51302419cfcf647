"""A trial's jobs: one to answer each task, and one to score it. Each saves as it goes, so it can be repeated."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from core import identities, jobs
from core.actions.projects import lock_project
from core.endpoints import Obstacle
from core.errors import Conflict
from core.identities import Signed
from core.llm.failures import Busy, ModelFailure
from core.redaction import erased
from core.signing import timestamp
from packs.calls import ATTEMPTS_A_REQUEST, MOST_ATTEMPTS, Account, lane_for, pause_after
from packs.cids import output_cid
from packs.queries import holds_unapproved
from packs.trials import asking, scoring
from packs.trials.actions.results import OPEN, conclude
from packs.trials.models import Task, Trial

# How many of a trial's calls an endpoint gets at once.
LANES = 4
PURGED = "Its brief, or an item of its pack, was purged."


def schedule(trial: Trial, tasks: Iterable[Task]) -> None:
    """The next job of each. Jobs run in order, so all answering comes before the judging."""
    due = []
    for task in tasks:
        step, model = ("SCORE", trial.judge) if task.output_cid else ("ANSWER", trial.model)
        if model:
            place = {"lane": lane_for(model, f"{trial.id} {task.position % LANES}"), "group": str(trial.id)}
            due.append(jobs.new_job(f"{__name__}.{step}", task.id, jobs.Priority.BULK, **place))
    jobs.enqueue(due)


def keep_output(task: Task, output: str, signed: Signed, *, is_reused: bool = False) -> None:
    """The caller holds the project's lock."""
    marks = [scoring.passes(check, output) for check in task.brief.checks]
    task.output_cid = output_cid(output)
    Task.objects.filter(id=task.id).update(
        **signed.columns,
        status=Task.Status.ANSWERED,
        output=output,
        output_cid=task.output_cid,
        marks=marks,
        is_reused=is_reused,
    )
    schedule(task.trial, [task])


def markdown_for(task: Task) -> str:
    """Raises Conflict once any of the task's text has been purged, and while any is unapproved."""
    rendering = task.trial.rendering_on(task.side)
    if (
        task.brief.is_purged
        or (rendering and not rendering.markdown)
        or (task.output_cid and not task.output)
    ):
        raise Conflict(PURGED, code="purged")
    if rendering and holds_unapproved(rendering.pack_id):
        raise Conflict("The approval of one of the pack's items was undone.", code="pack_outdated")
    return rendering.markdown if rendering else ""


def _answer(task: Task) -> None:
    trial, markdown = task.trial, markdown_for(task)
    account = _account(trial, trial.model)
    with account.chat() as chat:
        name = chat.model.name[:200]
        alike = _earlier(trial).filter(input_cid=task.input_cid, trial__model=trial.model, body__model=name)
        if known := alike.exclude(output="").first():
            output, tokens = known.output, known.body["tokens"]
        else:
            output = erased.black_out(asking.answer(chat, task.brief.prompt, markdown, trial.answer_words))
            tokens = account.last
    named = {"task_id": str(task.id), "input_cid": task.input_cid, "output_cid": output_cid(output)}
    project = identities.project_itself(trial.project_id)
    signed = identities.sign(
        project, "trial_output", **named, model=name, tokens=tokens, issued_at=timestamp()
    )
    with _saving(task) as current:
        if current:
            keep_output(current, output, signed, is_reused=bool(known))


def _score(task: Task) -> None:
    markdown_for(task)
    trial, brief, marks, judge = task.trial, task.brief, task.marks, task.judged_by
    lines = [*brief.checks, *brief.rubric]
    while len(marks) < len(lines):
        with _account(trial, trial.judge).chat() as chat:
            judge = chat.model.name
            same = {"output_cid": task.output_cid, "brief__cid": brief.cid, "judged_by": judge}
            if known := _earlier(trial).filter(**same, trial__judge=trial.judge).exclude(score=None).first():
                marks = known.marks
            else:
                marks = [*marks, asking.is_met(chat, brief.prompt, lines[len(marks)]["text"], task.output)]
        with _saving(task) as current:
            if not current:
                return
            _open(task.id, task.status).update(marks=marks, judged_by=judge)
    with _saving(task):
        _open(task.id, task.status).update(status=Task.Status.SCORED, score=scoring.score_of(lines, marks))
        conclude(trial.id)


def _perform(step: Callable[[Task], None], status: str, task_id: str) -> None:
    if not (task := _load(task_id, status)):
        return
    trial = Trial.objects.filter(id=task.trial_id, status=Trial.Status.RUNNING)
    try:
        step(task)
    except Obstacle as obstacle:
        trial.update(reason=obstacle.detail)
        raise jobs.Later(obstacle.seconds) from None
    except Busy as failure:
        # Calls that fail side by side count once.
        attempts = task.trial.attempts + 1
        trial.filter(attempts=attempts - 1).update(reason=str(failure), attempts=attempts)
        if attempts >= MOST_ATTEMPTS:
            others = task.trial.tasks.filter(status__in=[status] if task.trial.is_outside else OPEN)
            _fail(task.trial, others, f"{failure} Gave up after {attempts} attempts.")
        elif attempts == ATTEMPTS_A_REQUEST:
            _give_up(task_id, str(failure))
        else:
            raise pause_after(failure, attempts) from None
    except (ModelFailure, Conflict) as failure:
        _give_up(task_id, str(failure))


def _give_up(task_id: str, reason: str) -> None:
    if task := _load(task_id, *OPEN):
        _fail(task.trial, _open(task_id, *OPEN), reason)


ANSWER = jobs.Handler(partial(_perform, _answer, Task.Status.WAITING), _give_up)
SCORE = jobs.Handler(partial(_perform, _score, Task.Status.ANSWERED), _give_up)


@transaction.atomic
def _fail(trial: Trial, tasks: QuerySet[Task], reason: str) -> None:
    lock_project(trial.project)
    tasks.filter(trial__status=Trial.Status.RUNNING).update(status=Task.Status.ERROR, error=reason)
    conclude(trial.id)


@contextmanager
def _saving(task: Task) -> Iterator[Task | None]:
    """The task as it is now, under the project's lock. It may have been cancelled or purged during a call."""
    with transaction.atomic():
        lock_project(task.trial.project)
        if current := _load(task.id, task.status):
            markdown_for(current)
            Trial.objects.filter(id=task.trial_id).update(attempts=0, reason="")
        yield current


def _earlier(trial: Trial) -> QuerySet[Task]:
    """The tasks whose work this trial may take for its own."""
    return Task.objects.filter(trial__project=trial.project_id) if trial.reuses else trial.tasks.all()


def _account(trial: Trial, model: str) -> Account:
    return Account(trial.project, Trial.objects.filter(id=trial.id), model)


def _open(task_id: Any, *statuses: str) -> QuerySet[Task]:
    return Task.objects.filter(id=task_id, status__in=statuses, trial__status=Trial.Status.RUNNING)


def _load(task_id: Any, *statuses: str) -> Task | None:
    related = ("brief", "trial__project", "trial__rendering", "trial__predecessor")
    return _open(task_id, *statuses).select_related(*related).first()
