"""Repeats per 100 conversations, before and after each item's own approval. docs/measuring.md gives the method."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import accumulate
from typing import Any, NamedTuple, TypedDict

from django.db.models import Count, Exists, Min, OuterRef

from core.models import Project
from core.speakers import Speaker
from extraction.models import Run
from knowledge.models import Evidence, Item
from recurrence.measures.statistics import direction, share_interval
from recurrence.measures.terms import Term
from recurrence.models import Outcome
from traces.models import Message

# Below these there is too little data: conversations on each side, and repeats on the two together.
ENOUGH_CONVERSATIONS, ENOUGH_REPEATS = 20, 5
TOO_LITTLE = "too_little_data"
VERDICTS = {
    TOO_LITTLE: "Too little data to tell whether approved items are repeated less.",
    "fell": "People repeat these items less since they were approved.",
    "rose": "People repeat these items more since they were approved.",
    "no_clear_change": "No clear change: the difference could be chance.",
}


class Side(TypedDict):
    repeats: int
    # Those that could have shown a repeat of any of the items, and of each on average.
    conversations: int
    conversations_per_item: float
    per_100: float
    low: float
    high: float


class Rates(TypedDict):
    verdict: str
    # How many items had conversations on both sides. Without any, the sides are empty.
    items: int
    before: Side | None
    after: Side | None
    # Every repeat of every approved item, by outcome.
    outcomes: dict[str, int]


class _Reading:
    """The conversations in which some goals would have noticed a repeat."""

    def __init__(self, periods: dict[Any, tuple[datetime, datetime]]) -> None:
        self.periods = periods
        self.starts = sorted(start for start, _ in periods.values())
        self.ends = sorted(end for _, end in periods.values())

    def count(self, start: datetime, end: datetime) -> int:
        """Those that were under way at some time from `start` until `end`."""
        return bisect_left(self.starts, end) - bisect_left(self.ends, start)

    def during(self, stretches: list[tuple[datetime, datetime]]) -> Iterator[Any]:
        stretches = sorted(stretches)
        starts, reach = (
            [start for start, _ in stretches],
            list(accumulate((end for _, end in stretches), max)),
        )
        for conversation_id, (start, end) in self.periods.items():
            if (begun := bisect_right(starts, end)) and reach[begun - 1] > start:
                yield conversation_id


class _Window(NamedTuple):
    repeats: int
    chances: int
    reading: _Reading
    stretch: tuple[datetime, datetime]


def rates_of(project: Project, terms: dict[Any, Term]) -> Rates:
    counted = dict(project.repeats.values_list("outcome").annotate(Count("id")))
    outcomes = {outcome: counted.get(outcome, 0) for outcome in Outcome.values}
    pairs = list(_windows(project, terms)) if terms else []
    if not pairs:
        return Rates(verdict=TOO_LITTLE, items=0, before=None, after=None, outcomes=outcomes)
    before, after = _side([one for one, _ in pairs]), _side([one for _, one in pairs])
    verdict = _verdict(before, after, pairs)
    return Rates(verdict=verdict, items=len(pairs), before=before, after=after, outcomes=outcomes)


def _windows(project: Project, terms: dict[Any, Term]) -> Iterator[tuple[_Window, _Window]]:
    said = Evidence.objects.filter(conversation__project=project, speaker=Speaker.HUMAN)
    first_said = dict(said.values_list("item").annotate(Min("said_at")))
    # A conversation whose messages have been deleted leaves both counts.
    repeated = defaultdict(list)
    for item_id, at in project.repeats.exclude(evidence__message=None).values_list("item", "said_at"):
        repeated[item_id].append(at)
    demanding = project.items.filter(goal_version__goal__in=project.goals.filter(min_conversations__gt=1))
    demanded = dict(demanding.values_list("id", "goal_version__goal__min_conversations"))
    readings = _readings(project, terms)
    for item_id, term in terms.items():
        if item_id not in first_said:
            continue
        # Repeats that its goal waited for are there because it was approved, so its clock starts after them.
        sayings = [first_said[item_id], *sorted(repeated.get(item_id, ()))]
        waited = min(demanded.get(item_id, 1), len(sayings))
        start, repeats, reading = sayings[waited - 1], sayings[waited:], readings[item_id]
        if start >= term.start:
            continue
        windows = []
        # The conversation that starts the clock is no chance of a repeat.
        for stretch, spent in (((start, term.start), 1), ((term.start, term.end), 0)):
            count = sum(stretch[0] <= at < stretch[1] for at in repeats)
            windows.append(_Window(count, max(reading.count(*stretch) - spent, count), reading, stretch))
        if windows[0].chances and windows[1].chances:
            yield windows[0], windows[1]


def _readings(project: Project, terms: dict[Any, Term]) -> dict[Any, _Reading]:
    """By item: what the goals that found it have read. Only a conversation in which a person spoke can repeat."""
    spoke = Exists(Message.objects.filter(conversation=OuterRef("conversation"), speaker=Speaker.HUMAN))
    runs = Run.objects.filter(spoke, goal__in=project.goals.all(), status__in=Run.READ, dry_run=None)
    read: dict[Any, dict[Any, Any]] = defaultdict(dict)
    for goal_id, conversation_id, *period in runs.values_list(
        "goal", "conversation", "conversation__started_at", "conversation__last_message_at"
    ):
        read[goal_id][conversation_id] = period
    finders = defaultdict(set)
    for item_id, goal_id in Item.goals.through.objects.filter(goal__in=list(read)).values_list(
        "item", "goal"
    ):
        finders[item_id].add(goal_id)
    goals = {item_id: frozenset(finders.get(item_id) or read) for item_id in terms}
    readings = {
        some: _Reading({key: period for goal_id in some for key, period in read[goal_id].items()})
        for some in set(goals.values())
    }
    return {item_id: readings[some] for item_id, some in goals.items()}


def _side(windows: list[_Window]) -> Side:
    repeats, chances = sum(one.repeats for one in windows), sum(one.chances for one in windows)
    stretches = defaultdict(list)
    for window in windows:
        stretches[window.reading].append(window.stretch)
    conversations = {key for reading, some in stretches.items() for key in reading.during(some)}
    low, high = (100 * len(windows) * end for end in share_interval(repeats, chances))
    each = chances / len(windows)
    return Side(
        repeats=repeats,
        conversations=min(len(conversations), chances),
        conversations_per_item=round(each, 1),
        per_100=round(100 * repeats / each, 1),
        low=round(low, 1),
        high=round(high, 1),
    )


def _verdict(before: Side, after: Side, pairs: list[tuple[_Window, _Window]]) -> str:
    fewest = min(before["conversations"], after["conversations"])
    if fewest < ENOUGH_CONVERSATIONS or before["repeats"] + after["repeats"] < ENOUGH_REPEATS:
        return TOO_LITTLE
    change = direction((one.repeats, one.chances, other.repeats, other.chances) for one, other in pairs)
    # The totals mix items of different ages, so they may point the other way.
    if change * (after["per_100"] - before["per_100"]) <= 0:
        return "no_clear_change"
    return "rose" if change > 0 else "fell"
