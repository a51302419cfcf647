"""Charts, as shares of their drawing area. Templates draw them in SVG."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from django.utils import timezone

from core.models import Project
from recurrence.measures.calibration import Estimate

DAYS = 14
# So that a small number beside a large one still shows.
LEAST_SHARE = 0.8


@dataclass(frozen=True)
class Bar:
    label: str
    value: int
    # From 0 to 100.
    share: float


@dataclass(frozen=True)
class Day:
    day: date
    external: Bar
    embedded: Bar
    left: float

    @property
    def external_top(self) -> float:
        return 100 - self.external.share

    @property
    def embedded_top(self) -> float:
        return 100 - self.embedded.share


@dataclass(frozen=True)
class SpendingChart:
    days: list[Day]
    # What the full height stands for.
    top: int
    # How far down the cap's line is. Empty if it is so far above the spending that it would flatten it.
    cap_at: float | None

    @property
    def external(self) -> int:
        return sum(day.external.value for day in self.days)

    @property
    def embedded(self) -> int:
        return sum(day.embedded.value for day in self.days)


@dataclass(frozen=True)
class Interval:
    low: float
    at: float
    width: float


def intervals(estimates: Sequence[Estimate | None], top: float = 0) -> list[Interval | None]:
    """On one scale, which ends at `top` or else at the highest."""
    scale = 100 / (top or max((one["high"] for one in estimates if one), default=0) or 1)
    return [
        Interval(scale * one["low"], scale * one["rate"], scale * (one["high"] - one["low"])) if one else None
        for one in estimates
    ]


def share_of(value: float, top: float) -> float:
    return round(max(100 * value / top, LEAST_SHARE), 1) if value else 0


def bars(values: Iterable[tuple[str, int]]) -> list[Bar]:
    pairs = list(values)
    top = max(value for _, value in pairs)
    return [Bar(label, value, share_of(value, top)) for label, value in pairs]


def spending_chart(project: Project) -> SpendingChart:
    days = [timezone.now().date() - timedelta(before) for before in reversed(range(DAYS))]
    rows = project.spending.filter(day__gte=days[0]).values_list("day", "external", "tokens")
    spent = {(day, external): tokens for day, external, tokens in rows}
    top, cap = max(spent.values(), default=0), project.daily_token_cap
    shows_cap = bool(cap and cap <= 10 * top)
    top = max(top, cap or 0) if shows_cap else top

    def bar(label: str, tokens: int) -> Bar:
        return Bar(label, tokens, share_of(tokens, top))

    drawn = [
        Day(
            day,
            bar("external models", spent.get((day, True), 0)),
            bar("the embedded model", spent.get((day, False), 0)),
            round(100 * number / DAYS, 1),
        )
        for number, day in enumerate(days)
    ]
    return SpendingChart(drawn, top, round(100 - 100 * cap / top, 1) if cap and shows_cap else None)
