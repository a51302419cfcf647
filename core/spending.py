"""Counting tokens, and stopping at the daily cap."""

from dataclasses import dataclass

from django.db.models import F
from django.utils import timezone

from core.endpoints import Obstacle
from core.llm.completions import Reply
from core.models import Project, Spending

CAP_REACHED = "daily_cap_reached"


def spent_today(project: Project, *, external: bool = True) -> int:
    today = Spending.objects.filter(project=project, day=timezone.now().date(), external=external)
    return sum(today.values_list("tokens", flat=True))


def check_cap(project: Project, tokens: int) -> None:
    """Calls already under way are not counted yet, so the cap can be passed by one call per worker thread."""
    cap = project.daily_token_cap
    if cap is not None and spent_today(project) + tokens > cap:
        raise Obstacle(
            f"The daily cap of {cap:,} tokens is reached. Work goes on at midnight UTC, or when an admin raises it.",
            seconds=60,
            code=CAP_REACHED,
        )


def spend(project: Project, tokens: int, *, external: bool) -> None:
    today = {"project": project, "day": timezone.now().date(), "external": external}
    while not Spending.objects.filter(**today).update(tokens=F("tokens") + tokens):
        Spending.objects.bulk_create([Spending(**today)], ignore_conflicts=True)


@dataclass(frozen=True)
class CappedLedger:
    """For calls that count towards the cap, and whose replies are not kept."""

    project: Project
    external: bool

    def recall(self, key: str) -> None:
        return None

    def authorize(self, tokens: int) -> None:
        if self.external:
            check_cap(self.project, tokens)

    def record(self, key: str, reply: Reply, *, usable: bool) -> None:
        spend(self.project, reply.prompt_tokens + reply.completion_tokens, external=self.external)
