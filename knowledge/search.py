"""Finding items. The index only suggests ids: what may be shown is always checked against the database."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import QuerySet

from core.access import Actor
from core.models import Project
from core.roles import Ability
from knowledge import vectors
from knowledge.index import labels, ranking
from knowledge.index.hybrid import Hits, Scope
from knowledge.indexing import SERVED, Meaning, ProjectIndex, groups_of, index_of
from knowledge.models import Claim, Embedding, Item
from knowledge.queries import filter_items, items_for_agent, served_items
from knowledge.trust import Trust, trust_of

# Fetched beyond the limit, so that trust can lift an item into it.
SPARE_HITS = 5
# Paging ends here. Every page ranks as many, or the index would shortlist other items for each.
MOST_RANKED = 1000
_FURTHER = 8
_DAY = 86_400
_IDS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Filters:
    tier: str = ""
    type: str = ""
    goal: Any = None
    # All of them. `testing` also matches `testing:unit`.
    tags: Sequence[str] = ()

    @property
    def narrows(self) -> bool:
        return any((self.tier, self.type, self.goal, *self.tags))


@dataclass(frozen=True)
class Match:
    item: Item
    score: float
    trust: Trust


NO_FILTERS = Filters()


def search(
    actor: Actor, query: str, limit: int, filters: Filters = NO_FILTERS, files: Sequence[str] = ()
) -> list[Match]:
    """Approved, active items, best first. Those about the `files` rank higher."""
    actor.require(Ability.READ)
    items = served_items(actor.project).select_related("owner", "goal_version")
    return _search(actor.project, [SERVED], items, query, limit, filters, files)


def search_page(
    actor: Actor,
    query: str,
    page: int,
    size: int,
    filters: Filters = NO_FILTERS,
    files: Sequence[str] = (),
    *,
    among: QuerySet[Item] | None = None,
) -> tuple[list[Match], bool]:
    """One page of `search`, and whether another follows. `among` stands for the approved, active items."""
    actor.require(Ability.READ)
    index, meaning = index_of(actor.project.id), meaning_of(actor.project, query)
    items = served_items(actor.project).select_related("owner", "goal_version") if among is None else among
    items = filter_items(items, goal=filters.goal)

    def rank(keys: list[str] | None = None) -> Hits:
        groups = [SERVED] if among is None else groups_of(actor.user.id)
        scope = Scope(groups, labels.asked_for(filters.tier, filters.type, filters.tags), keys)
        with index.comparing(meaning) as vector:
            return index.index.search(query, vector, scope, limit=MOST_RANKED, files=files)

    hits = rank()
    # The index knows neither goals nor shelves.
    if among is not None or filters.goal:
        fitting = set(_keys_of(items.filter(id__in=[key for key, _ in hits])))
        is_crowded = len(fitting) < len(hits) == MOST_RANKED
        hits = rank(_keys_of(items)) if is_crowded else [hit for hit in hits if hit[0] in fitting]
    matches = _with_trust(_in_order(items, hits[: page * size + SPARE_HITS]))
    # Each page takes the best of its hits and of the spares that the page before left, so none comes twice.
    for start in range(0, min(page * size, len(matches)), size):
        window = slice(start, start + size + SPARE_HITS)
        matches[window] = sorted(matches[window], key=lambda match: -match.score)
    return matches[(page - 1) * size : page * size], len(hits) > page * size


def search_with_own(
    actor: Actor, query: str, limit: int, filters: Filters = NO_FILTERS, files: Sequence[str] = ()
) -> list[Match]:
    """Likewise, and the local items that the actor or their agent wrote."""
    items = items_for_agent(actor).select_related(None).select_related("claim")
    return _search(actor.project, groups_of(actor.user.id), items, query, limit, filters, files)


def search_within(
    actor: Actor, query: str, items: QuerySet[Item], limit: int, filters: Filters = NO_FILTERS
) -> list[Item]:
    """Among `items`, which may include unapproved ones. With no query, those that rank highest in review."""
    groups = groups_of(actor.user.id)
    if query:
        return [match.item for match in _search(actor.project, groups, items, query, limit, filters, ())]
    items = filter_items(items, goal=filters.goal, tier=filters.tier, type=filters.type)
    if any(filters.tags):
        # Only the index can look up a tag on both databases.
        keys = catch_up(actor.project).index.keys(Scope(groups, labels.asked_for(tags=filters.tags)))
        parts = (keys[start : start + _IDS_AT_ONCE] for start in range(0, len(keys), _IDS_AT_ONCE))
        found = [item for part in parts for item in _leading(items.filter(id__in=part), limit)]
        items = items.filter(id__in=[item.id for item in found])
    return _leading(items, limit)


def tagged(actor: Actor, items: QuerySet[Item], filters: Filters, start: int, end: int) -> list[Item]:
    """A stretch of the `items` with these tags, the last to be indexed first. It reads no further than it must."""
    scope = Scope(groups_of(actor.user.id), labels.asked_for(filters.tier, filters.type, filters.tags))
    keys = catch_up(actor.project).index.keys(scope)[::-1]
    items, kept, step = filter_items(items, goal=filters.goal), list[str](), min(3 * end, _IDS_AT_ONCE)
    while keys and len(kept) < end:
        part, keys = keys[:step], keys[step:]
        fitting = {item_id.hex for item_id in items.filter(id__in=part).values_list("id", flat=True)}
        kept += (key for key in part if key in fitting)
        step = _IDS_AT_ONCE
    return [item for item, _ in _in_order(items, [(key, 0) for key in kept[start:end]])]


def tag_inventory(actor: Actor) -> list[tuple[str, int]]:
    """The tags of approved, active items and how many have each, most used first."""
    actor.require(Ability.READ)
    counts = catch_up(actor.project).index.count_labels(labels.TAG, Scope([SERVED]))
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))


def meaning_of(project: Project, text: str) -> Meaning:
    """May call a model, so hold no transaction."""
    index = index_of(project.id)
    index.catch_up()
    return index.embed(text)


def neighbours(project: Project, owner_id: int | None, text: str, meaning: Meaning, limit: int) -> list[Item]:
    """The nearest items that this owner's lesson may be merged with: never another person's unnominated one."""
    index = catch_up(project)
    with index.comparing(meaning) as vector:
        hits = index.index.neighbours(text, vector, Scope(groups_of(owner_id)), limit=limit)
    return [item for item, _ in _in_order(Item.objects.select_related("claim"), hits)]


def alike(item: Item, items: QuerySet[Item], limit: int) -> list[tuple[Item, float]]:
    """Those of its nearest that are among `items`, with their scores. No endpoint is called."""
    index = index_of(item.project_id)
    # An item that was edited a moment ago is often the very one, so it needs its vector now.
    index.catch_up()
    model = index.model
    stored = Embedding.objects.filter(claim=item.claim_id, model=model.name).first()
    with index.comparing((model, vectors.unpack(stored.vector) if stored else None)) as vector:
        hits = index.index.neighbours(item.claim.wording.text, vector, Scope(groups_of(None)), limit=limit)
    return _in_order(items, hits)


def remember_meaning(claim: Claim, meaning: Meaning) -> None:
    model, vector = meaning
    if vector is not None:
        vectors.store(model, {claim.id: vector})


def catch_up(project: Project) -> ProjectIndex:
    index = index_of(project.id)
    index.catch_up(may_embed=False)
    return index


def _search(
    project: Project,
    groups: list[str],
    items: QuerySet[Item],
    query: str,
    limit: int,
    filters: Filters,
    files: Sequence[str],
) -> list[Match]:
    index, meaning = index_of(project.id), meaning_of(project, query)
    items = filter_items(items, goal=filters.goal)
    scope = Scope(groups, labels.asked_for(filters.tier, filters.type, filters.tags))
    wanted = limit + SPARE_HITS
    while True:
        with index.comparing(meaning) as vector:
            hits = index.index.search(query, vector, scope, limit=wanted, files=files)
        found = _in_order(items, hits)
        if len(found) >= limit or len(hits) < wanted or scope.keys is not None:
            break
        # Hits outside `items` have crowded out the rest. Look further, then tell the index which ones count.
        if wanted == limit + SPARE_HITS:
            wanted *= _FURTHER
        else:
            scope = replace(scope, keys=_keys_of(items))
    return sorted(_with_trust(found), key=lambda match: -match.score)[:limit]


def _keys_of(items: QuerySet[Item]) -> list[str]:
    return [item_id.hex for item_id in items.values_list("id", flat=True)]


def _with_trust(found: list[tuple[Item, float]]) -> list[Match]:
    trust = trust_of(item for item, _ in found)
    return [Match(item, score * _standing(trust[item.id]), trust[item.id]) for item, score in found]


def _standing(trust: Trust) -> float:
    return ranking.standing(trust.confidence, trust.staleness_seconds // _DAY, suspect=trust.suspect)


def _leading(items: QuerySet[Item], limit: int) -> list[Item]:
    return list(items.order_by("-rank", "created_at", "id")[:limit])


def _in_order(items: QuerySet[Item], hits: Hits) -> list[tuple[Item, float]]:
    found = {item.id.hex: item for item in items.filter(id__in=[key for key, _ in hits])}
    return [(found[key], score) for key, score in hits if key in found]
