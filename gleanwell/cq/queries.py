"""cq's query and stats, over approved items."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import Count, Q
from django.utils import timezone

from core.access import Actor
from core.roles import Ability
from gleanwell.cq.units import GENERAL, tier_of, units_of
from knowledge.index.terms import query_terms, terms
from knowledge.models import Endorsement, Item
from knowledge.queries import served_items
from knowledge.search import Filters, search, search_within, tag_inventory
from knowledge.tags import spelled
from knowledge.trust import Trust
from memory.models import Origin

CANDIDATES = 100
# cq's own weights, for the domains and for each of language, framework and pattern.
DOMAINS, CONTEXT = 0.55, 0.15
# An item that matches only by its words ranks below those in a domain.
BY_WORDS = 0.01
BUCKETS = {"0.0-0.3": 0.0, "0.3-0.5": 0.3, "0.5-0.7": 0.5, "0.7-1.0": 0.7}


def query(
    actor: Actor,
    domains: Sequence[str],
    languages: Sequence[str],
    frameworks: Sequence[str],
    pattern: str,
    limit: int,
) -> list[tuple[Item, dict[str, Any]]]:
    """Units in one of the domains. Items that did not come from cq are seldom tagged, so their words count too."""
    asked, served = _lowered(domains), served_items(actor.project)
    named = query_terms(" ".join(asked))
    hits = [
        match.item for match in search(actor, " ".join([*asked, *languages, *frameworks, pattern]), limit)
    ]
    from_cq = Origin.objects.filter(item__in=hits).exclude(unit={}).in_bulk()
    found = {
        item: BY_WORDS / place
        for place, item in enumerate(hits, 1)
        if item.id not in from_cq and named & terms(item.claim.wording.text)
    }
    for domain in asked:
        for item in search_within(actor, "", served, CANDIDATES, Filters(tags=[domain])):
            found.setdefault(item, BY_WORDS)
    if GENERAL in asked:
        for item in served.filter(claim__tags=[]).order_by("-rank", "id")[:CANDIDATES]:
            found.setdefault(item, BY_WORDS)

    def rank(pair: tuple[Item, dict[str, Any]]) -> float:
        item, unit = pair
        own, context = set(item.claim.tags or [GENERAL]), unit["context"]
        wanted = (
            (languages, context["languages"]),
            (frameworks, context["frameworks"]),
            ([pattern], [context["pattern"]]),
        )
        relevance = DOMAINS * len(own & asked) / len(own | asked) + found[item]
        relevance += CONTEXT * sum(bool(_lowered(ours) & _lowered(theirs)) for ours, theirs in wanted)
        return relevance * float(unit["evidence"]["confidence"])

    return sorted(zip(found, units_of(actor, list(found)), strict=True), key=rank, reverse=True)[:limit]


def stats(actor: Actor) -> dict[str, Any]:
    actor.require(Ability.READ)
    served = served_items(actor.project)
    tiers = {tier_of(tier): count for tier, count in served.values_list("tier").annotate(Count("id"))}
    domains = dict(tag_inventory(actor))
    if untagged := served.filter(claim__tags=[]).count():
        domains[GENERAL] = domains.get(GENERAL, 0) + untagged
    agrees = Q(verdict=Endorsement.Verdict.CORROBORATE)
    counted = Endorsement.objects.filter(item__in=served, counts=True, publication=None).values("item")
    totals = list(
        counted.annotate(yes=Count("id", filter=agrees), no=Count("id", filter=~agrees)).values_list(
            "yes", "no"
        )
    )
    total, buckets = sum(tiers.values()), dict.fromkeys(BUCKETS, 0)
    for opinions, count in [((0, 0), total - len(totals)), *((one, 1) for one in totals)]:
        confidence = Trust(*opinions, timezone.now()).confidence
        buckets[list(BUCKETS)[bisect_right(list(BUCKETS.values()), confidence) - 1]] += count
    return {
        "total_count": total,
        "tier_counts": tiers,
        "domain_counts": domains,
        "confidence_distribution": buckets,
    }


def _lowered(names: Iterable[str]) -> set[str]:
    return set(map(spelled, names)) - {""}
