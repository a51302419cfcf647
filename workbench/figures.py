"""The counts behind the overview and each goal's yield. They hold no text.

A small project is counted whenever someone looks. A large one is counted by the scheduler.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Min, Q, Sum
from django.utils import timezone

from core.batches import Batch
from core.models import Project
from extraction.models import Run
from goals.models import Goal, GoalVersion
from knowledge.models import Item
from knowledge.queries import served_items
from review.models import Promotion
from workbench.models import Census, PurgedRuns

# Changes to items, or conversations, from which a project is large.
LARGE = 500
# How old a large project's figures may get while none of its items changes.
LONGEST_KEPT = timedelta(minutes=5)
# By the fewest days waited.
AGES = {0: "Under a day", 1: "1 to 3 days", 3: "3 to 7 days", 7: "1 to 4 weeks", 28: "Longer"}


@dataclass(frozen=True)
class Yield:
    """What some versions of goals have read and found, and how that fared in review."""

    read: int = 0
    failed: int = 0
    tokens: int = 0
    found: int = 0
    approved: int = 0
    rejected: int = 0

    @property
    def approval_rate(self) -> float | None:
        decided = self.approved + self.rejected
        return 100 * self.approved / decided if decided else None

    @property
    def tokens_per_approval(self) -> int | None:
        return round(self.tokens / self.approved) if self.approved else None


@dataclass(frozen=True)
class Figures:
    conversations: int
    conversations_read: int
    served: int
    # How many pending promotions are of each of the AGES.
    ages: list[int]
    oldest_days: int
    # By the id of a goal's version.
    versions: dict[str, dict[str, int]]
    # Empty when they were counted just now.
    taken_at: datetime | None = None

    def yield_of(self, version_ids: list[Any]) -> Yield:
        total: Counter[str] = Counter()
        for version_id in version_ids:
            total.update(self.versions.get(str(version_id), {}))
        return Yield(**total)

    def yields_of(self, goals: Sequence[Goal]) -> dict[Goal, Yield]:
        version_ids = defaultdict(list)
        for goal_id, version_id in GoalVersion.objects.filter(goal__in=goals).values_list("goal", "id"):
            version_ids[goal_id].append(version_id)
        return {goal: self.yield_of(version_ids[goal.id]) for goal in goals}

    @property
    def total(self) -> Yield:
        return self.yield_of(list(self.versions))


def figures_of(project: Project) -> Figures:
    census = Census.objects.filter(project=project).first()
    return Figures(**census.figures, taken_at=census.taken_at) if census else Figures(**_count(project))


def count_large_projects() -> None:
    count_projects(count_projects.ids_in(Project.objects.all()))


@Batch
def count_projects(ids: Sequence[Any]) -> None:
    now = timezone.now()
    kept = dict(Census.objects.filter(taken_at__gt=now - LONGEST_KEPT).values_list("project", "changes"))
    for project in Project.objects.filter(id__in=ids):
        if kept.get(project.id) == project.changes:
            continue
        if project.changes > LARGE or project.conversations.all()[LARGE:].exists():
            taken = {"figures": _count(project), "taken_at": now, "changes": project.changes}
            Census.objects.update_or_create(project=project, defaults=taken)
        elif project.id in kept:
            Census.objects.filter(project=project).delete()


def _count(project: Project) -> dict[str, Any]:
    now, version_ids = timezone.now(), GoalVersion.objects.filter(goal__project=project).values("id")
    is_read = Q(status__in=Run.READ)
    runs = Run.objects.filter(version__in=version_ids, dry_run=None)
    versions: dict[str, dict[str, int]] = defaultdict(dict)
    for reading in runs.values("version").annotate(
        read=Count("id", filter=is_read),
        failed=Count("id", filter=Q(status=Run.Status.FAILED)),
        spent=Sum("tokens"),
    ):
        versions[str(reading["version"])] |= {
            "read": reading["read"],
            "failed": reading["failed"],
            "tokens": reading["spent"],
        }
    for purged in PurgedRuns.objects.filter(version__in=version_ids):
        kept = versions[str(purged.version_id)]
        kept |= {"read": kept.get("read", 0) + purged.read, "tokens": kept.get("tokens", 0) + purged.tokens}
    found = Item.objects.filter(goal_version__in=version_ids).values_list("goal_version")
    for version_id, *counts in found.annotate(
        Count("id"),
        approved=Count("id", filter=Q(review=Item.Review.APPROVED)),
        # What was merged or archived was not judged wrong, and has no time of review.
        rejected=Count("id", filter=Q(review=Item.Review.REJECTED, reviewed_at__isnull=False)),
    ):
        versions[str(version_id)] |= dict(zip(("found", "approved", "rejected"), counts, strict=True))
    waited = project.promotions.filter(status=Promotion.Status.PENDING).aggregate(
        oldest=Min("created_at"),
        **{f"over{days}": Count("id", filter=Q(created_at__lte=now - timedelta(days))) for days in AGES},
    )
    over = [waited[f"over{days}"] for days in AGES]
    return {
        "conversations": project.conversations.count(),
        "conversations_read": runs.filter(is_read).values("conversation").distinct().count(),
        "served": served_items(project).count(),
        "ages": [count - older for count, older in zip(over, [*over[1:], 0], strict=True)],
        "oldest_days": (now - (waited["oldest"] or now)).days,
        "versions": versions,
    }
