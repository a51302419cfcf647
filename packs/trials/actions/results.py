"""Adding up a trial whose tasks have all ended, and signing its result."""

from typing import Any

from django.utils import timezone

from core import identities
from core.signing import timestamp
from packs.cids import result_cid
from packs.trials.faithfulness import faithfulness_of
from packs.trials.models import Task, Trial
from packs.trials.scoring import Outcome, compare, verdict_on
from packs.trials.verifying import line_of, subject_of

OPEN = (Task.Status.WAITING, Task.Status.ANSWERED)


def conclude(trial_id: Any) -> None:
    """Does nothing while a task is open. The caller holds the project's lock."""
    if Task.objects.filter(trial=trial_id, status__in=OPEN).exists():
        return
    if not (trial := Trial.objects.filter(id=trial_id, status=Trial.Status.RUNNING).first()):
        return
    tasks = list(trial.tasks.select_related("brief").defer("output").order_by("position", "side"))
    gain = _against(Task.Side.WITHOUT, tasks)
    earlier = _against(Task.Side.PREDECESSOR, tasks)
    faithfulness = faithfulness_of(trial.rendering)
    trial.verdict, trial.reason = _verdict(trial, tasks[-1].position, gain, earlier, faithfulness)
    signed = identities.sign(
        identities.project_itself(trial.project_id),
        "trial_result",
        **subject_of(trial),
        models=sorted({task.body["model"] for task in tasks if task.body}),
        judges=sorted({task.judged_by for task in tasks} - {""}),
        tasks=[line_of(task) for task in tasks],
        gain=gain,
        against_predecessor=earlier,
        faithfulness=faithfulness,
        issued_at=timestamp(),
    )
    Trial.objects.filter(id=trial.id).update(
        **signed.columns,
        cid=result_cid(signed.envelope["body"]),
        status=Trial.Status.DONE,
        verdict=trial.verdict,
        reason=trial.reason,
        finished_at=timezone.now(),
    )


def return_to_result(trial: Trial) -> None:
    """Ends a retry at the result that was signed before it. The caller holds the project's lock.

    The retried tasks lose their scores but keep their answers and marks, so the next retry pays for neither again.
    """
    result = trial.body
    retried = [line["task_id"] for line in result["tasks"] if line["score"] is None]
    trial.tasks.filter(id__in=retried).exclude(status=Task.Status.ERROR).update(
        status=Task.Status.ERROR, score=None, error="Its retry was cancelled.", lease_until=None
    )
    briefs = trial.tasks.filter(side=Task.Side.WITH).count()
    _, reason = _verdict(trial, briefs, result["gain"], result["against_predecessor"], result["faithfulness"])
    Trial.objects.filter(id=trial.id).update(status=Trial.Status.DONE, reason=reason)


def _verdict(
    trial: Trial, briefs: int, gain: Any, against_predecessor: Any, faithfulness: Any
) -> tuple[str, str]:
    return verdict_on(briefs, [gain, against_predecessor] if trial.predecessor else [gain], faithfulness)


def _against(side: str, tasks: list[Task]) -> dict[str, Any] | None:
    """A brief with an error on either side is left out."""
    scored = {
        (task.position, task.side): Outcome(task.score, task.body["tokens"])
        for task in tasks
        if task.score is not None
    }
    return compare(
        [
            (before, scored[position, Task.Side.WITH])
            for (position, own), before in scored.items()
            if own == side and (position, Task.Side.WITH) in scored
        ]
    )
