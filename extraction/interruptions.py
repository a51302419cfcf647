"""Keeps a run that is under way from writing back what a purge has erased since the run read it."""

from core import jobs
from core.actions.projects import lock_project
from extraction.models import Run
from knowledge.models import Item


def is_overtaken(run: Run) -> bool:
    """Takes the project's lock, so that the answer holds until the caller's transaction ends."""
    project = run.goal.project
    lock_project(project)
    # The counter is as it stood when the run was loaded, which was before it read any message.
    purged = Item.objects.filter(project=project, change__gt=project.changes, purged_at__isnull=False)
    return purged.exists() or not Run.objects.filter(id=run.id).exists()


def start_again_if_overtaken(run: Run) -> None:
    """The next attempt reads the messages as they now stand, and reuses the replies that still fit them."""
    if is_overtaken(run):
        raise jobs.Later(0)
