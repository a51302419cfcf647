"""What an agent should know for a task: ranked, attributed claims. Assembled, never generated."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Q

from core.access import Actor
from knowledge import servings
from knowledge.gaps.actions import note_gap
from knowledge.models import Delivery, Endorsement, Item, Tier
from knowledge.queries import items_for, items_for_agent, served_items, unsettled_contradictions
from knowledge.search import search, search_with_own
from knowledge.trust import Trust, trust_of
from review.queries import policy_of

LIMIT = 12
CANDIDATES = 200
# What referring to one of the files at hand adds to a relevance of at most 1.
REF_BONUS = 2
# The search's hit at this place is half as relevant as its first.
HALF_PLACE = 5
# The share of its score that age can never take, so that an old, uncontested rule is not buried.
AGELESS = 0.5


@dataclass(frozen=True)
class Entry:
    item: Item
    trust: Trust
    score: float
    # Why to verify it before acting on it.
    doubts: list[str]

    @property
    def verify_first(self) -> bool:
        return bool(self.doubts)


@dataclass(frozen=True)
class Briefing:
    items: list[Entry]
    # An item of the briefing, and a served one that contradicts it.
    conflicts: list[tuple[Item, Item]]


def brief(
    actor: Actor, task: str = "", refs: Sequence[str] = (), tags: Sequence[str] = (), limit: int = LIMIT
) -> Briefing:
    briefing = assemble(actor, task, refs, tags, limit)
    claims = [(entry.item.id, entry.item.claim_id) for entry in briefing.items]
    servings.record(actor, Delivery.Channel.BRIEFING, claims)
    if not claims:
        note_gap(actor, " ".join([task, *tags]))
    return briefing


def assemble(
    actor: Actor, task: str, refs: Sequence[str], tags: Sequence[str], limit: int, *, with_own: bool = False
) -> Briefing:
    """Not yet recorded as served. `with_own` adds the actor's local items."""
    served = items_for_agent(actor) if with_own else items_for(actor) & served_items(actor.project)
    served = served.select_related("claim__original__key__user")
    query = " ".join([task, *tags]).strip()
    relevance = {}
    if query:
        hits = (search_with_own if with_own else search)(actor, query, CANDIDATES, files=refs)
        relevance = {hit.item.id: HALF_PLACE / (HALF_PLACE + place) for place, hit in enumerate(hits)}
    elif not refs:
        relevance = dict.fromkeys(
            served.order_by("-rank", "id").values_list("id", flat=True)[:CANDIDATES], 1.0
        )
    for item_id in set(served.filter(references__uri__in=refs).values_list("id", flat=True)[:CANDIDATES]):
        relevance[item_id] = relevance.get(item_id, 0) + REF_BONUS

    items = list(served.filter(id__in=relevance))
    trust = trust_of(items)
    horizon = policy_of(actor.project.id, Tier.TEAM).stale_after_days * 86_400

    def score(item: Item) -> float:
        freshness = horizon / (horizon + trust[item.id].staleness_seconds)
        return relevance[item.id] * trust[item.id].confidence * (AGELESS + (1 - AGELESS) * freshness)

    chosen = {item.id: item for item in sorted(items, key=lambda item: (-score(item), item.claim_id))[:limit]}
    links = unsettled_contradictions().filter(Q(source__in=chosen) | Q(target__in=chosen))
    pairs = [pair if pair[0] in chosen else pair[::-1] for pair in links.values_list("source", "target")]
    others = served.in_bulk([other for _, other in pairs])
    conflicts = [(chosen[one], others[other]) for one, other in pairs if other in others]
    contested = {item.id for pair in conflicts for item in pair}
    flagged = set(Endorsement.objects.filter(item__in=chosen).open_flags().values_list("item", flat=True))

    def doubts(item: Item) -> list[str]:
        reasons = {
            "suspect": trust[item.id].suspect,
            "stale": trust[item.id].staleness_seconds > horizon,
            "flagged": item.id in flagged,
            "contradicted": item.id in contested,
        }
        return [reason for reason, holds in reasons.items() if holds]

    return Briefing(
        [Entry(item, trust[item.id], score(item), doubts(item)) for item in chosen.values()], conflicts
    )
