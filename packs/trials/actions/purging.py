"""Emptying briefs and outputs in a purge. CIDs, scores and signatures stay, so that results still verify."""

from django.db.models import Q, QuerySet

from core.models import Project
from packs.models import Rendering
from packs.trials.actions.results import OPEN, conclude
from packs.trials.actions.running import PURGED
from packs.trials.models import Brief, Task


def purge_briefs(briefs: QuerySet[Brief]) -> None:
    empty_tasks(Task.objects.filter(brief__in=briefs))
    briefs.update(name="", prompt="", checks=[], rubric=[], is_listed=False)


def purge_words(project: Project, texts: set[str]) -> None:
    """Someone may have copied them into a brief, and a model may have said them with no pack."""

    def holds(*said: str) -> bool:
        return any(text in one for one in said for text in texts)

    for brief in project.briefs.exclude(prompt="") if texts else ():
        if holds(brief.name, brief.prompt, *(line["text"] for line in brief.checks + brief.rubric)):
            purge_briefs(project.briefs.filter(id=brief.id))
    outputs = Task.objects.filter(trial__project=project).exclude(output="").values_list("id", "output")
    for task_id in [task_id for task_id, output in outputs.iterator() if holds(output)] if texts else ():
        empty_tasks(Task.objects.filter(id=task_id))


def purge_outputs(renderings: QuerySet[Rendering]) -> None:
    """An answer that was written with a rendering may repeat any of it."""
    given = Q(side=Task.Side.WITH, trial__rendering__in=renderings)
    empty_tasks(Task.objects.filter(given | Q(side=Task.Side.PREDECESSOR, trial__predecessor__in=renderings)))


def empty_tasks(tasks: QuerySet[Task]) -> None:
    stopped = set(tasks.filter(status__in=OPEN).values_list("trial", flat=True))
    tasks.exclude(status=Task.Status.SCORED).update(status=Task.Status.ERROR, error=PURGED)
    tasks.update(output="")
    for trial_id in stopped:
        conclude(trial_id)
