"""A trial's result, and each score with the answer and the brief behind it."""

from collections import defaultdict

from core.access import Actor
from packs.provenance.hops import Hop, State, page
from packs.trials.models import Task, Trial
from packs.trials.verifying import faults_in
from traces.queries import is_open_to

_SIDES: dict[str, str] = {
    Task.Side.WITH: "with the pack",
    Task.Side.WITHOUT: "without the pack",
    Task.Side.PREDECESSOR: "with its predecessor",
}
Faults = dict[tuple[str, object], list[str]]


def result_hop(actor: Actor, trial: Trial, root_id: str) -> Hop:
    """With every score if the chain starts at it. Otherwise with the one that it starts at, and the broken ones."""
    faults: Faults = defaultdict(list)
    for fault in faults_in(trial):
        faults[fault.hop, fault.subject].append(fault.reason)
    outcome = {"pass": "Passed", "fail": "Failed"}.get(trial.verdict, f"No verdict: {trial.status}")
    answerer = f"the model “{trial.model}”" if trial.model else "outside agents"
    hop = Hop(
        "result",
        trial.id,
        outcome,
        detail=f"{trial.created_at:%Y-%m-%d}, answered by {answerer}. {trial.reason}".strip(),
        path=page(actor, "trial", trial.id),
        address=trial.cid,
        unless_broken=State.SOUND if trial.status == Trial.Status.DONE else State.UNCHECKED,
        faults=faults["result", trial.id],
    )
    # The rendering that it measures has a hop of its own.
    if trial.predecessor_id != trial.rendering_id:
        hop.faults += [f"Its predecessor: {reason}" for reason in faults["rendering", trial.predecessor_id]]
    tasks = trial.tasks.select_related("brief", "key__user").defer("body").order_by("position", "side")
    scores = (_score_hop(actor, task, faults, hop.unless_broken) for task in tasks)
    hop.rests_on = [score for score in scores if root_id in (hop.id, score.id) or score.holds_fault]
    return hop


def _score_hop(actor: Actor, task: Task, faults: Faults, state: State) -> Hop:
    brief = task.brief
    asked = Hop("brief", brief.id, brief.name, "answers", address=brief.cid, faults=faults["brief", brief.id])
    if brief.is_purged:
        asked.label, asked.unless_broken = "A purged brief", State.PURGED
    elif brief.is_private and not is_open_to(actor, brief.owner_id):
        asked.label, asked.address, asked.is_closed = "A private brief", "", True
    else:
        asked.path = page(actor, "brief", brief.id)
    output = Hop(
        "output", task.id, "No answer", "earned by", faults=faults["output", task.id], rests_on=[asked]
    )
    if task.output_cid:
        output.label = f"Signed by {task.key.label if task.key else 'nobody'}"
        output.address = "" if asked.is_closed else task.output_cid
    if not task.output:
        output.unless_broken = State.PURGED if task.output_cid and brief.is_purged else State.UNCHECKED
    return Hop(
        "score",
        task.id,
        f"{task.status.capitalize() if task.score is None else f'{task.score:.2f}'}, {_SIDES.get(task.side)}",
        "sums up",
        path=page(actor, "provenance", task.id),
        unless_broken=state,
        faults=faults["score", task.id],
        rests_on=[output],
    )
