"""Finding items for an agent, and telling which need another look."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from django.db.models import Count, OuterRef, QuerySet, Subquery

from core.access import Actor
from core.roles import Ability
from knowledge.models import Item, Relation, Tier
from knowledge.queries import items_for_agent, relations_of, tagged
from knowledge.search import Filters, Match, search, search_with_own
from knowledge.trust import trust_of
from memory.models import Attachment, Origin
from memory.queries.attachments import attachments_on
from memory.shapes import SKILL
from packs.cids import entry_cid

Order = Literal["relevance", "recency", "use"]
# Of a query's matches, this many are put in another order.
_REORDERED = 50
_ORDERS = {"relevance": "-rank", "recency": "-claim__created_at", "use": "-uses"}


def find_items(
    actor: Actor,
    query: str = "",
    *,
    tags: Sequence[str] = (),
    type: str = "",
    order: Order = "relevance",
    limit: int = 10,
    approved_only: bool = False,
) -> list[Match]:
    """Approved items and the actor's local ones. With no query, all that the filters leave."""
    if type == SKILL:
        type, tags = "procedural", [*tags, SKILL]
    items = items_for_agent(actor)
    if query.strip():
        most = limit if order == "relevance" else max(limit, _REORDERED)
        matches = (search if approved_only else search_with_own)(
            actor, query, most, Filters(type=type, tags=tags)
        )
        if order == "relevance":
            return matches
        items = items.filter(id__in=[match.item.id for match in matches])
    else:
        items = items.filter(*map(tagged, tags), **({"type": type} if type else {}))
        items = items.exclude(tier=Tier.LOCAL) if approved_only else items
    found = list(in_order(items, order)[:limit])
    trust = trust_of(found)
    return [Match(item, 0, trust[item.id]) for item in found]


def in_order(items: QuerySet[Item], order: str) -> QuerySet[Item]:
    if order == "use":
        counted = Item.objects.filter(id=OuterRef("id")).annotate(uses=Count("servings")).values("uses")
        items = items.annotate(uses=Subquery(counted))
    return items.order_by(_ORDERS[order], "-created_at", "id")


@dataclass(frozen=True)
class Context:
    """What was recorded with an item."""

    item: Item
    content_hash: str
    origin: Origin | None
    relations: list[Relation]
    attachments: list[Attachment]
    # The origin of an imported rule, for those who may read its passage.
    source: Origin | None


def context_of(actor: Actor, item: Item) -> Context:
    origin = Origin.objects.filter(item=item).first()
    # Like an earlier wording, the passage may hold what was edited out before approval.
    may_read_passage = actor.can(Ability.REVIEW) or item.owner_id == actor.user.id
    return Context(
        item,
        entry_cid(item.type, item.claim.title, item.claim.content, item.claim.tags),
        origin,
        list(relations_of(actor, item).filter(resolved_at=None)[:100]),
        list(attachments_on(actor, item)),
        origin if origin and origin.file and may_read_passage else None,
    )
