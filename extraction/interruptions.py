"""What a run that is under way must notice: the erasure of what it has read, and orders to stop spending."""

from django.db.models import Q

from core import erasures, jobs
from core.actions.projects import lock_project
from core.models import Erasure
from extraction.models import Backfill, Run
from knowledge.models import Item

ERASURE_SECONDS = 2


def is_overtaken(run: Run) -> bool:
    """Takes the project's lock, so that the answer holds until the caller's transaction ends."""
    project = run.goal.project
    # The lock would refuse work that an erasure has overtaken, and the caller may have spending to record first.
    with erasures.following():
        lock_project(project)
    # The counter is as it stood when the run was loaded, which was before it read any message.
    purged = Item.objects.filter(project=project, change__gt=project.changes, purged_at__isnull=False)
    erased = project.erasures.filter(Q(status=Erasure.Status.ERASING) | Q(change__gt=project.changes))
    return purged.exists() or erased.exists() or not Run.objects.filter(id=run.id).exists()


def wait_for_erasures(run: Run) -> None:
    """Messages that an erasure has yet to reach must not go to a model."""
    project = run.goal.project
    if project.erasures_version and project.erasures.filter(status=Erasure.Status.ERASING).exists():
        raise jobs.Later(ERASURE_SECONDS)


def start_again_if_overtaken(run: Run) -> None:
    """The next attempt reads the messages as they now stand, and reuses the replies that still fit them."""
    if is_overtaken(run):
        raise jobs.Later(0)


def start_again_if_orders_changed(run: Run) -> None:
    """The next attempt stops, waits or goes on, as the goal, the backfill and the project now say."""
    project = run.goal.project
    unchanged = Run.objects.filter(
        id=run.id,
        goal__status=run.goal.status,
        goal__project__auto_extract_since=project.auto_extract_since,
        goal__project__daily_token_cap=project.daily_token_cap,
    )
    if not unchanged.exclude(backfill__status=Backfill.Status.CANCELLED).exists():
        raise jobs.Later(0)
