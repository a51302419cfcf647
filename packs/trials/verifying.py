"""Checking a trial's hashes and signatures again, from what is stored. The caller checks access."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from core.models import Key
from packs import cids
from packs.models import Rendering
from packs.signatures import fault_in_signature
from packs.trials.models import Task, Trial
from packs.trials.scoring import thousandths


@dataclass(frozen=True)
class Fault:
    # result, score, output, brief or rendering.
    hop: str
    # The id of the trial, task (for a score or an output), brief or rendering.
    subject: Any
    reason: str


def faults_in(trial: Trial) -> list[Fault]:
    """Empty when every link holds. Purged text cannot be hashed, and is no fault."""
    tasks = list(trial.tasks.select_related("brief", "key").order_by("position", "side"))
    faults = [*faults_in_result(trial), *(fault for task in tasks for fault in faults_in_task(task))]
    if trial.signature and len(tasks) != len(trial.body.get("tasks", ())):
        faults.append(Fault("result", trial.id, "The trial's tasks are not those that were signed."))
    return list(dict.fromkeys(faults))


def faults_in_result(trial: Trial) -> Iterator[Fault]:
    """The result's signature and CID, and its ties to the renderings."""
    for rendering in filter(None, (trial.rendering, trial.predecessor)):
        if rendering.markdown and cids.rendering_cid(rendering.markdown) != rendering.cid:
            yield Fault("rendering", rendering.id, "Its Markdown does not hash to its CID.")
    if trial.status != Trial.Status.DONE and not trial.signature:
        return
    if reason := fault_in_signature("trial_result", trial, trial.project_id):
        yield Fault("result", trial.id, reason)
    elif trial.key and trial.key.kind != Key.Kind.PROJECT:
        yield Fault("result", trial.id, "It is not signed with the project's key.")
    elif cids.result_cid(trial.body) != trial.cid:
        yield Fault("result", trial.id, "It does not hash to its CID.")
    elif differing := [name for name, value in subject_of(trial).items() if trial.body[name] != value]:
        yield Fault("result", trial.id, f"Its {differing[0]} is not the one that was signed.")


def faults_in_task(task: Task) -> Iterator[Fault]:
    """One score, the output that earned it, and the brief and rendering that were asked."""
    trial, brief = task.trial, task.brief
    if not brief.is_purged:
        if cids.brief_cid(brief.prompt, brief.checks, brief.rubric) != brief.cid:
            yield Fault("brief", brief.id, "It does not hash to its CID.")
        elif input_cid_of(brief.prompt, trial.rendering_on(task.side), trial.answer_words) != task.input_cid:
            yield Fault("output", task.id, "Its input is not this brief with this rendering.")
    if task.output_cid:
        named = {"task_id": str(task.id), "input_cid": task.input_cid, "output_cid": task.output_cid}
        if task.output and cids.output_cid(task.output) != task.output_cid:
            yield Fault("output", task.id, "It does not hash to its CID.")
        if reason := fault_in_signature("trial_output", task, trial.project_id):
            yield Fault("output", task.id, reason)
        elif not named.items() <= task.body.items():
            yield Fault("output", task.id, "Its signature is for another task, input or output.")
    if trial.signature and not _is_as_signed(task):
        yield Fault("score", task.id, "It is not the score in the signed result.")


def _is_as_signed(task: Task) -> bool:
    """A retry works on the tasks that the result has no score for, and their scores wait for the next result."""
    lines = task.trial.body.get("tasks", ())
    if task.score is None or task.trial.status == Trial.Status.RUNNING:
        unscored = {"task_id": str(task.id), "input_cid": task.input_cid, "score": None}
        if any(unscored.items() <= line.items() for line in lines):
            return True
    return line_of(task) in lines


def input_cid_of(prompt: str, rendering: Rendering | None, answer_words: int) -> str:
    return cids.input_cid(prompt, rendering.cid if rendering else None, answer_words)


def subject_of(trial: Trial) -> dict[str, Any]:
    """What a result says of the trial's own row."""
    return {
        "trial_id": str(trial.id),
        "pack_cid": trial.rendering.pack.cid,
        "rendering_cid": trial.rendering.cid,
        "predecessor_cid": trial.predecessor.cid if trial.predecessor else None,
        "verdict": trial.verdict or None,
    }


def line_of(task: Task) -> dict[str, Any]:
    """A task, as a result holds it."""
    return {
        "task_id": str(task.id),
        "side": task.side,
        "brief_cid": task.brief.cid,
        "input_cid": task.input_cid,
        "output_cid": task.output_cid or None,
        "marks": task.marks,
        "score": None if task.score is None else thousandths(task.score),
    }
