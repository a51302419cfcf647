"""How far an item can be relied on, worked out from its endorsements whenever it is read."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Count, Max, Q
from django.utils import timezone

from knowledge.models import Endorsement, Item, Publication

_FOR = Q(verdict=Endorsement.Verdict.CORROBORATE)


@dataclass(frozen=True)
class Trust:
    corroborations: int
    contradictions: int
    # When it was written or last corroborated.
    fresh_at: datetime
    # Something that it refers to has changed since then.
    suspect: bool = False

    @property
    def confidence(self) -> float:
        return confidence_of(self.corroborations, self.contradictions)

    @property
    def staleness_seconds(self) -> int:
        return max(0, int((timezone.now() - self.fresh_at).total_seconds()))


def confidence_of(corroborations: int, contradictions: int) -> float:
    return (1 + corroborations) / (2 + corroborations + 2 * contradictions)


def trust_of(items: Iterable[Item]) -> dict[Any, Trust]:
    """By item id, in one query. The items should come with their claims."""
    items = list(items)
    endorsements = Endorsement.objects.filter(item__in=items, publication=None).values("item")
    totals = endorsements.annotate(
        corroborations=Count("id", filter=_FOR & Q(counts=True)),
        contradictions=Count("id", filter=~_FOR & Q(counts=True)),
        corroborated_at=Max("issued_at", filter=_FOR),
    ).values_list("item", "corroborations", "contradictions", "corroborated_at")
    found = {item_id: rest for item_id, *rest in totals}
    trust = {}
    for item in items:
        corroborations, contradictions, corroborated_at = found.get(item.id, (0, 0, None))
        fresh_at = max(item.claim.created_at, corroborated_at or item.claim.created_at)
        suspect = item.refs_changed_at is not None and item.refs_changed_at > fresh_at
        trust[item.id] = Trust(corroborations, contradictions, fresh_at, suspect)
    return trust


def commons_trust_of(publications: Iterable[Publication]) -> dict[Any, Trust]:
    """By publication id, in one query. Its own team's word counts too, and each person once across projects."""
    by_item = {publication.item_id: publication for publication in publications}
    latest: dict[Any, dict[int, str]] = {item_id: {} for item_id in by_item}
    fresh_at = {item_id: publication.created_at for item_id, publication in by_item.items()}
    counted = Endorsement.objects.filter(item__in=by_item, counts=True).order_by("issued_at", "id")
    for item_id, person_id, verdict, at in counted.values_list("item", "person", "verdict", "issued_at"):
        latest[item_id][person_id] = verdict
        if verdict == Endorsement.Verdict.CORROBORATE:
            fresh_at[item_id] = max(fresh_at[item_id], at)
    trust = {}
    for item_id, verdicts in latest.items():
        agreeing = list(verdicts.values()).count(Endorsement.Verdict.CORROBORATE)
        trust[by_item[item_id].id] = Trust(agreeing, len(verdicts) - agreeing, fresh_at[item_id])
    return trust
