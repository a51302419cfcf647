"""Finds a large project's stale and never-served items in the background, as that takes reading all of them."""

from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone

from core import jobs
from core.models import Project
from knowledge.models import Item, Tier
from workbench.models import Due, Survey
from workbench.purge.plans import in_parts
from workbench.upkeep.queries import SURVEYED, horizon_of

# Changes to items. Below this, the page itself looks, and so is never behind.
LARGE = 3000
SURVEY_EVERY = timedelta(minutes=10)


def schedule_surveys() -> None:
    recent = Survey.objects.filter(taken_at__gt=timezone.now() - SURVEY_EVERY).values("project")
    due = Project.objects.filter(changes__gt=LARGE).exclude(id__in=recent).values_list("id", flat=True)
    jobs.enqueue(
        jobs.new_job(f"{__name__}.HANDLER", one, jobs.Priority.BULK, lane="surveys", group=f"survey {one}")
        for one in due
    )


def survey(project_id: Any) -> None:
    """Writes only what differs from the last one, a little at a time, so that no other write waits long."""
    now, horizon = timezone.now(), horizon_of(project_id)
    someones = Q(owner__isnull=False) & ~Q(review=Item.Review.REJECTED)
    items = Item.objects.filter(~Q(tier=Tier.LOCAL) | someones, project=project_id, status=Item.Status.ACTIVE)
    for kind, narrow in SURVEYED.items():
        rows = narrow(items, horizon).values_list("id", "tier", "owner", "since")
        found = {(one, owner if tier == Tier.LOCAL else None, since) for one, tier, owner, since in rows}
        noted = Due.objects.filter(project=project_id, kind=kind).values_list("id", "item", "owner", "since")
        known = {(item, owner, since): due_id for due_id, item, owner, since in noted}
        for gone in in_parts(known.keys() - found):
            Due.objects.filter(id__in=[known[one] for one in gone]).delete()
        for new in in_parts(found - known.keys()):
            Due.objects.bulk_create(
                Due(project_id=project_id, kind=kind, item_id=item, owner_id=owner, since=since)
                for item, owner, since in new
            )
    Survey.objects.update_or_create(project_id=project_id, defaults={"taken_at": now})


HANDLER = jobs.Handler(survey)
