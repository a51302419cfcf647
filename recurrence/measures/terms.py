"""When each approved item was in service."""

from datetime import datetime
from typing import Any, NamedTuple

from django.utils import timezone

from core.models import Project
from knowledge.models import Item, Retirement


class Term(NamedTuple):
    start: datetime
    # When it was archived, or else now.
    end: datetime
    is_over: bool


def terms_in(project: Project, *, with_purged: bool = False) -> dict[Any, Term]:
    """By item id. Archived items count too, or removing those that fail would improve every figure."""
    now = timezone.now()
    approved = project.items.filter(review=Item.Review.APPROVED, reviewed_at__isnull=False)
    approved = approved if with_purged else approved.filter(purged_at=None)
    archived = approved.filter(status=Item.Status.ARCHIVED).values("claim")
    ends = dict(
        Retirement.objects.filter(claim__in=archived, lifted_at=None).values_list("claim__item", "created_at")
    )
    return {
        item_id: Term(start, ends.get(item_id, now), item_id in ends)
        for item_id, start in approved.values_list("id", "reviewed_at")
        if start
    }
