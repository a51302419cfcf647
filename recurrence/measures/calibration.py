"""Do the two scores mean anything? Extraction confidence against verdicts, and trust against later flags."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypedDict

from django.db.models import Avg, Count, Q, QuerySet
from django.db.models.functions import TruncMonth

from core.models import Project
from knowledge.models import Endorsement, Item
from knowledge.trust import confidence_of
from recurrence.measures.statistics import count_interval, share_interval
from recurrence.measures.terms import Term
from review.models import RETAGGING, Promotion, Verdict

# By the least score in each.
CONFIDENCE = {0: "Under 0.2", 0.2: "0.2 to 0.4", 0.4: "0.4 to 0.6", 0.6: "0.6 to 0.8", 0.8: "0.8 and over"}
TRUST = {0: "Under 0.5", 0.5: "0.5 to 0.6", 0.6: "0.6 to 0.8", 0.8: "0.8 and over"}
HIGH = 0.8
MONTHS = 12
MONTH_SECONDS = 30 * 86_400
# A rate is given from this many verdicts, or item-months.
ENOUGH = 5


class Estimate(TypedDict):
    rate: float
    low: float
    high: float


class Verdicts(TypedDict):
    label: str
    decided: int
    approved: int
    # Percentages. Empty while there is too little data.
    approval: Estimate | None


class Month(Verdicts):
    mean_confidence: float
    scored_high: int


class Flags(TypedDict):
    label: str
    items_now: int
    item_months: float
    flags: int
    # Per 100 item-months.
    flagging: Estimate | None


class Calibration(TypedDict):
    confidence: list[Verdicts]
    months: list[Month]
    trust: list[Flags]


class _Opinion(NamedTuple):
    at: datetime
    person_id: int
    verdict: str
    counts: bool


def calibration_of(project: Project, terms: dict[Any, Term]) -> Calibration:
    decided = _decided_by_people(project)
    return Calibration(
        confidence=_by_confidence(decided), months=_by_month(decided), trust=_by_trust(project, terms)
    )


def _decided_by_people(project: Project) -> QuerySet[Item]:
    """What was merged or archived has no time of review, and what the policy let through has no reviewer."""
    by_policy = Verdict.objects.filter(reviewer=None, promotion__project=project).values("promotion__item")
    return project.items.filter(goal_version__isnull=False, reviewed_at__isnull=False).exclude(
        id__in=by_policy
    )


_APPROVED = Q(review=Item.Review.APPROVED)


def _by_confidence(decided: QuerySet[Item]) -> list[Verdicts]:
    totals, approvals = Counter[str](), Counter[str]()
    for confidence, count, approved in decided.values_list("confidence").annotate(
        Count("id"), approved=Count("id", filter=_APPROVED)
    ):
        totals[band := _band(CONFIDENCE, confidence)] += count
        approvals[band] += approved
    return [_verdicts(band, totals[band], approvals[band]) for band in CONFIDENCE.values()]


def _by_month(decided: QuerySet[Item]) -> list[Month]:
    months = decided.values_list(TruncMonth("reviewed_at", tzinfo=UTC)).annotate(
        Count("id"),
        approved=Count("id", filter=_APPROVED),
        mean=Avg("confidence"),
        high=Count("id", filter=Q(confidence__gte=HIGH)),
    )
    return [
        Month(
            **_verdicts(f"{month:%Y-%m}", count, approved), mean_confidence=round(mean, 2), scored_high=high
        )
        for month, count, approved, mean, high in sorted(months)[-MONTHS:]
    ]


def _verdicts(label: str, decided: int, approved: int) -> Verdicts:
    approval = None
    if decided >= ENOUGH:
        approval = _per_100(approved / decided, *share_interval(approved, decided))
    return Verdicts(label=label, decided=decided, approved=approved, approval=approval)


def _by_trust(project: Project, terms: dict[Any, Term]) -> list[Flags]:
    opinions, revised = defaultdict(list), defaultdict(list)
    given = Endorsement.objects.filter(item__project=project, publication=None).order_by("id")
    for item_id, *opinion in given.values_list("item", "issued_at", "person", "verdict", "counts"):
        opinions[item_id].append(_Opinion._make(opinion))
    revisions = project.promotions.filter(is_revision=True, status=Promotion.Status.ACCEPTED).exclude(
        RETAGGING
    )
    for item_id, at in revisions.values_list("item", "decided_at"):
        assert at
        revised[item_id].append(at)
    seconds, flags, now = defaultdict[str, float](float), Counter[str](), Counter[str]()
    for item_id, term in terms.items():
        for trust, lasted, was_flagged in _history(term, opinions.get(item_id, ()), revised.get(item_id, ())):
            seconds[band := _band(TRUST, trust)] += lasted
            flags[band] += was_flagged
        now[band] += not term.is_over
    return [_flags(band, now[band], seconds[band] / MONTH_SECONDS, flags[band]) for band in TRUST.values()]


def _history(
    term: Term, opinions: Sequence[_Opinion], revised: Sequence[datetime]
) -> Iterator[tuple[float, float, bool]]:
    """Each level of trust that an item had while it was served, for how many seconds, and whether a flag ended it.

    Opinions are in order of arrival: one that a backfill found after a flag was no part of the trust before it.
    """
    standing: dict[int, _Opinion] = {}
    clock, due = term.start, sorted(revised)

    def until(at: datetime, was_flagged: bool = False) -> tuple[float, float, bool]:
        nonlocal clock
        since, clock = clock, min(max(at, clock), term.end)
        agreeing = sum(one.verdict == Endorsement.Verdict.CORROBORATE for one in standing.values())
        return confidence_of(agreeing, len(standing) - agreeing), (clock - since).total_seconds(), was_flagged

    for opinion in [*opinions, None]:
        while due and (not opinion or due[0] <= opinion.at):
            yield until(due.pop(0))
            # A new wording starts afresh. New tags do not, and then the opinion still counts.
            standing = {person: one for person, one in standing.items() if one.counts}
        if opinion:
            is_flag = opinion.verdict == Endorsement.Verdict.CONTRADICT
            yield until(opinion.at, is_flag and term.start <= opinion.at <= term.end)
            if standing.get(opinion.person_id, opinion).at <= opinion.at:
                standing[opinion.person_id] = opinion
    yield until(term.end)


def _flags(label: str, items: int, months: float, flags: int) -> Flags:
    flagging = None
    if months >= ENOUGH:
        flagging = _per_100(*(count / months for count in (flags, *count_interval(flags))))
    return Flags(label=label, items_now=items, item_months=round(months, 1), flags=flags, flagging=flagging)


def _per_100(rate: float, low: float, high: float) -> Estimate:
    return Estimate(rate=round(100 * rate, 1), low=round(100 * low, 1), high=round(100 * high, 1))


def _band(bands: dict[Any, str], score: float) -> str:
    return list(bands.values())[bisect_right(list(bands), score) - 1]
