"""Reading packs: what they hold, what has changed under them, and how two differ."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Case, Exists, F, OuterRef, Prefetch, Q, QuerySet, Value, When
from django.utils import timezone
from rapidfuzz.distance import Indel

from core.access import Actor, get_or_refuse
from core.errors import Invalid
from core.roles import Ability
from core.versions import version_of
from knowledge.layout import Layout, Level, lay_out
from knowledge.models import Item, Relation, Tier
from knowledge.queries import items_for, served_items
from knowledge.search import Filters, search_within
from packs.cids import pack_cid
from packs.models import Entry, Pack, Rendering
from review.models import RETAGGING, Promotion

MOST_ITEMS = 1000
MOST_COMPARED = 100
SUPERSESSIONS = Relation.objects.filter(kind=Relation.Kind.SUPERSEDES, resolved_at=None)
_APPROVALS = Promotion.objects.filter(
    item=OuterRef("item"),
    claim__original=OuterRef("claim__original"),
    tier=Tier.TEAM,
    status=Promotion.Status.ACCEPTED,
).exclude(RETAGGING)
# Of a row with an `item` and a `claim`: the item says something else now, or that claim was purged.
REWORDED = ~Q(item__claim__original=F("claim__original")) | Q(claim__fingerprint="")
# Likewise: the approval of that wording was undone, so it is private again.
UNAPPROVED = Q(item__tier=Tier.LOCAL) | (~Q(item__claim__original=F("claim__original")) & ~Exists(_APPROVALS))


def packs_for(actor: Actor) -> QuerySet[Pack]:
    """Each comes with its entries in order, and each entry with its `problem`, which is empty if it is current."""
    actor.require(Ability.READ)
    archived = Q(item__status=Item.Status.ARCHIVED)
    problem = Case(
        When(UNAPPROVED, Value(Entry.Problem.UNAPPROVED)),
        When(
            archived & Exists(SUPERSESSIONS.filter(target=OuterRef("item"))), Value(Entry.Problem.SUPERSEDED)
        ),
        When(archived, Value(Entry.Problem.WITHDRAWN)),
        When(REWORDED, Value(Entry.Problem.REWORDED)),
        default=Value(""),
    )
    entries = Entry.objects.annotate(found_problem=problem).select_related("claim").defer("claim__body")
    live = actor.project.packs.filter(Q(expires_at=None) | Q(expires_at__gt=timezone.now()))
    return live.select_related("creator", "project").prefetch_related(
        Prefetch("entries", entries.order_by("rank")), "successors"
    )


def get_pack(actor: Actor, pack_id: Any) -> Pack:
    return get_or_refuse(packs_for(actor), id=pack_id)


def packs_to_compare(actor: Actor, pack: Pack) -> list[Pack]:
    """The one that it supersedes, and then the latest others."""
    others = packs_for(actor).prefetch_related(None).exclude(id=pack.id)
    predecessor_first = Case(When(Q(id__in=[pack.supersedes_id]), 0), default=1)
    return list(others.order_by(predecessor_first, "-created_at")[:MOST_COMPARED])


def outdated_in(pack: Pack) -> list[Entry]:
    """`pack` is from `packs_for`."""
    return [entry for entry in pack.entries.all() if entry.problem]


def is_empty(entries: Iterable[Entry]) -> bool:
    """Whether the budget leaves out every item."""
    return all(entry.level == Level.DROPPED for entry in entries)


def holds_unapproved(pack_id: Any) -> bool:
    """If so, its Markdown is not to be shown."""
    return Entry.objects.filter(UNAPPROVED, pack=pack_id).exists()


def markdown_of(pack: Pack) -> str:
    return lay_out([entry.statement for entry in pack.entries.all()], pack.token_budget).markdown


def renderings_for(actor: Actor, pack_id: Any) -> QuerySet[Rendering]:
    renderings = get_pack(actor, pack_id).renderings.order_by("-created_at", "id")
    return renderings.none() if holds_unapproved(pack_id) else renderings


def items_by_id(actor: Actor, item_ids: Sequence[Any]) -> list[Item]:
    """In the order given, each once."""
    wanted = list(dict.fromkeys(item_ids))
    found = items_for(actor, as_admin=False).in_bulk(wanted)
    for item_id in wanted:
        if item_id not in found or not found[item_id].is_served:
            named = f"“{found[item_id].claim.title}”" if item_id in found else f"The item {item_id}"
            raise Invalid(
                f"{named} is not an approved, active item of this project. Leave it out.",
                code="item_not_approved",
            )
    return [found[item_id] for item_id in wanted]


def items_by_query(actor: Actor, query: str, filters: Filters, limit: int) -> list[Item]:
    actor.require(Ability.READ)
    return search_within(actor, query, served_items(actor.project), limit, filters)


@dataclass(frozen=True)
class Preview:
    cid: str
    layout: Layout
    # Not saved.
    entries: list[Entry]

    @property
    def version(self) -> str:
        """Of what the items say, whatever their order and tags."""
        return version_of({str(entry.item_id): entry.claim.original_id for entry in self.entries})


def preview(items: Sequence[Item], token_budget: int | None) -> Preview:
    layout = lay_out([item.statement for item in items], token_budget)
    entries = [
        Entry(rank=rank, item=item, claim=item.claim, level=level)
        for rank, (item, level) in enumerate(zip(items, layout.levels, strict=True), start=1)
    ]
    return Preview(pack_cid(item.claim_id for item in items), layout, entries)


@dataclass(frozen=True)
class Change:
    # added, removed, reworded, moved or resized.
    kind: str
    before: Entry | None
    after: Entry | None


def diff(old: Pack, new: Pack) -> list[Change]:
    before, after = ({entry.item_id: entry for entry in pack.entries.all()} for pack in (old, new))
    # An item that only shifts because others come or go has not moved.
    order = [item_id for item_id in after if item_id in before]
    runs = Indel.opcodes([one for one in before if one in after], order)
    in_place = {one for run in runs.as_matching_blocks() for one in order[run.b : run.b + run.size]}
    changes = []
    for item_id, entry in after.items():
        if not (was := before.get(item_id)):
            changes.append(Change("added", None, entry))
        elif was.claim.original_id != entry.claim.original_id:
            changes.append(Change("reworded", was, entry))
        elif item_id not in in_place:
            changes.append(Change("moved", was, entry))
        elif was.level != entry.level:
            changes.append(Change("resized", was, entry))
    return changes + [Change("removed", entry, None) for one, entry in before.items() if one not in after]
