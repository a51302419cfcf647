"""Replacing items that were imported without the headings, lead-ins and scope that govern them.

Such an item has an origin but no passage. It may say the opposite of its file, so it never makes a rule known.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from django.db.models import Q

from core.access import Actor
from core.identities import identity_of
from knowledge.models import Item, Relation
from memory.imports.earlier import pieces_of
from memory.models import Origin
from memory.shapes import IMPORT_OF
from review.actions.withdrawing import archive
from review.trail.recording import Act

# The most recent ones are compared.
MOST_EARLIER = 10_000


def earlier_imports(
    actor: Actor, contents: Mapping[Item, str], known: Collection[Item]
) -> dict[Item, list[Item]]:
    """For each new item, the earlier items whose every line it holds. Those in `known` are right as they are."""
    if not contents:
        return {}
    origins = Origin.objects.filter(
        ~Q(item__review=Item.Review.UNNOMINATED) | Q(item__owner=actor.user),
        item__project=actor.project,
        item__status=Item.Status.ACTIVE,
        tool__startswith=IMPORT_OF,
        file="",
    ).exclude(item__in=[item.id for item in known])
    pieces = {item: pieces_of(content) for item, content in contents.items()}
    holding: dict[str, list[Item]] = defaultdict(list)
    for item, own in pieces.items():
        for piece in own:
            holding[piece].append(item)
    successors: dict[Any, Item] = {}
    for item_id, content in origins.order_by("-item__created_at").values_list("item", "claim__content")[
        :MOST_EARLIER
    ]:
        if earlier := pieces_of(content):
            candidates = holding.get(max(earlier, key=len), [])
            if successor := next((item for item in candidates if earlier <= pieces[item]), None):
                successors[item_id] = successor
    replaced: dict[Item, list[Item]] = defaultdict(list)
    for item in Item.objects.select_related("claim", "origin").in_bulk(successors).values():
        replaced[successors[item.id]].append(item)
    return replaced


def told_of(actor: Actor, earlier: list[Item], tool: str) -> str:
    first = min(earlier, key=lambda item: not item.is_served)
    others = f" and {len(earlier) - 1:,} more" if len(earlier) > 1 else ""
    said = (
        f"An earlier import made “{first.claim.title}”{others} from these lines, without all their context."
    )
    if any(item.is_served for item in earlier):
        return f"{said} Agents get that wording until this one is approved."
    if all(item.review == Item.Review.REJECTED for item in earlier):
        return f"{said} That was rejected."
    if all(_is_withdrawn(actor, item, tool) for item in earlier):
        return f"{said} This takes its place, and that is archived."
    return f"{said} Approving this archives that."


def replace(actor: Actor, replaced: Mapping[Item, list[Item]], tool: str) -> None:
    """The caller holds the project's lock. Only a reviewer retires what a person has approved or edited."""
    links = []
    for successor, earlier in replaced.items():
        for item in earlier:
            if _is_withdrawn(actor, item, tool):
                archive(
                    item, identity_of(actor), "Imported again, with its context.", Act.REPLACED, successor
                )
            elif item.review != Item.Review.REJECTED:
                links.append(Relation(source=successor, target=item, kind=Relation.Kind.WOULD_SUPERSEDE))
    Relation.objects.bulk_create(links)


def _is_withdrawn(actor: Actor, item: Item, tool: str) -> bool:
    """The importer's own item from a file of the same name, which nobody has decided on, edited or said again."""
    is_untouched = item.claim_id == item.origin.claim_id and not item.evidence_count
    is_waiting = item.review in (Item.Review.UNNOMINATED, Item.Review.PENDING)
    return item.owner_id == actor.user.id and item.origin.tool == tool and is_untouched and is_waiting
