"""Counting tokens, and stopping at the daily cap."""

from dataclasses import dataclass
from datetime import date
from time import monotonic
from uuid import UUID

from django.db import transaction
from django.db.models import F
from django.db.models.functions import Greatest
from django.utils import timezone

from core import erasures
from core.endpoints import Obstacle
from core.llm.completions import Reply
from core.models import Project, Spending

CAP_REACHED = "daily_cap_reached"
# Open calls hold more of the cap than they will use, so while there may be any, waiting work looks again soon.
OPEN_CALL_SECONDS = 120
SHORT_WAIT_SECONDS, LONG_WAIT_SECONDS = 2, 60

# By project: until when a call that this process has sent may be open.
_open_until: dict[UUID, float] = {}


def spent_today(project: Project, *, external: bool = True) -> int:
    today = Spending.objects.filter(project=project, day=timezone.now().date(), external=external)
    return sum(today.values_list("tokens", flat=True))


def why_cap_is_too_small(cap: int | None, call_tokens: int) -> str:
    """Empty if the call fits in a day on which nothing else is spent."""
    if cap is None or call_tokens <= cap:
        return ""
    return (
        f"The daily cap of {cap:,} tokens is less than one call, which needs up to {call_tokens:,}."
        " Work waits until an admin raises the daily token cap, under Settings, to more than that."
    )


def spend(project: Project, tokens: int, *, external: bool) -> None:
    today = {"project": project, "day": timezone.now().date(), "external": external}
    while not Spending.objects.filter(**today).update(tokens=F("tokens") + tokens):
        Spending.objects.bulk_create([Spending(**today)], ignore_conflicts=True)


@dataclass
class CappedLedger:
    """For calls that count towards the cap, and whose replies are not kept.

    A call is counted before it is sent, at the most that it should cost, and corrected when its reply comes.
    So a call whose reply is lost, to a timeout or a killed worker, stays counted.
    """

    project: Project
    external: bool
    # The day and the tokens that the open call is counted under.
    reserved: tuple[date, int] | None = None

    def recall(self, key: str) -> None:
        return None

    def authorize(self, tokens: int) -> None:
        if not self.external:
            return
        cap, day = self.project.daily_token_cap, timezone.now().date()
        if reason := why_cap_is_too_small(cap, tokens):
            raise Obstacle(reason, seconds=LONG_WAIT_SECONDS, code=CAP_REACHED)
        today = {"project": self.project, "day": day, "external": True}
        with_room = Spending.objects.filter(**today, **({} if cap is None else {"tokens__lte": cap - tokens}))
        if not with_room.update(tokens=F("tokens") + tokens):
            Spending.objects.bulk_create([Spending(**today)], ignore_conflicts=True)
            if not with_room.update(tokens=F("tokens") + tokens):
                may_clear = monotonic() < _open_until.get(self.project.id, 0)
                raise Obstacle(
                    f"The daily cap of {cap:,} tokens is reached."
                    " Work goes on at midnight UTC, or when an admin raises the cap under Settings.",
                    seconds=SHORT_WAIT_SECONDS if may_clear else LONG_WAIT_SECONDS,
                    code=CAP_REACHED,
                )
        _open_until[self.project.id] = monotonic() + OPEN_CALL_SECONDS
        # A reply may be checked with further calls before it is recorded.
        earlier = self.reserved[1] if self.reserved and self.reserved[0] == day else 0
        self.reserved = day, earlier + tokens

    def release(self) -> None:
        if self.reserved:
            (day, tokens), self.reserved = self.reserved, None
            counted = Spending.objects.filter(project=self.project, day=day, external=True)
            counted.update(tokens=Greatest(F("tokens") - tokens, 0))

    def record(self, key: str, reply: Reply, *, usable: bool) -> None:
        # Whoever asked redacts the reply next, and a text may have been erased while the model wrote.
        erasures.follow_latest(self.project)
        with transaction.atomic(savepoint=False):
            self.release()
            spend(self.project, reply.prompt_tokens + reply.completion_tokens, external=self.external)
