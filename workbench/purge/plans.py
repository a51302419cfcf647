"""What a purge would remove. Nothing here writes, so a page can show it first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar

from core.access import Actor, former_members, get_or_refuse
from core.errors import Forbidden
from core.models import Project, User
from core.roles import Ability
from core.versions import Stale
from knowledge.merges import quotes_said_of
from knowledge.models import Claim, Evidence, Item, Tier
from knowledge.queries import get_item
from review.models import Promotion
from review.queries import require_person
from traces.models import Conversation
from traces.queries import conversations_for

T = TypeVar("T")

_IDS_AT_ONCE = 500
_SHORTEST_TELLING = 12
_ID_DIGITS = 8


class Grown(Stale):
    def __init__(self, detail: str) -> None:
        super().__init__("This purge", {})
        self.detail = detail


@dataclass
class Purge:
    project: Project
    conversations: list[Conversation] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    # Those of the items, and earlier wordings of items that stay.
    claims: list[Claim] = field(default_factory=list)
    quotes: list[Evidence] = field(default_factory=list)
    # For a purged item: by the id of a conversation that stays, the text to black out in it.
    passages: dict[Any, set[str]] = field(default_factory=dict)
    # When it is of all that a former member sent.
    person: User | None = None
    # The approved items that go although nobody asked for each of them, with their claims, by title.
    named: list[Item] = field(default_factory=list)
    # The messages that were blacked out, once the purge has done so.
    blacked_out: set[int] = field(default_factory=set)

    @property
    def version(self) -> str:
        """Lists the named items, where a hash would refuse a purge that has only become smaller."""
        return "".join(f"{item.id.hex[:_ID_DIGITS]}-" for item in self.named) + "shown"

    def require_shown(self, version: str | None) -> None:
        shown = set((version or "").split("-"))
        if version is not None and (
            unseen := [item for item in self.named if item.id.hex[:_ID_DIGITS] not in shown]
        ):
            titles = ", ".join(f"“{item.claim.title}”" for item in unseen[:3]) + (
                " and more" if unseen[3:] else ""
            )
            raise Grown(
                f"This would now also purge {titles}, so nothing was purged. Read the list, then try again."
            )

    @property
    def approved(self) -> int:
        return sum(item.tier != Tier.LOCAL for item in self.items)


def in_parts(rows: Iterable[T]) -> Iterator[list[T]]:
    """Databases limit how many values one statement may hold."""
    rest = iter(rows)
    while part := list(islice(rest, _IDS_AT_ONCE)):
        yield part


def telling(texts: Iterable[str]) -> set[str]:
    """Those long enough to black out wherever they stand. A shorter one would take unrelated text with it."""
    return {text for text in texts if len(text) >= _SHORTEST_TELLING}


def plan_conversation(actor: Actor, conversation_id: Any) -> Purge:
    require_person(actor, Ability.CONTRIBUTE)
    conversation = get_or_refuse(conversations_for(actor), id=conversation_id)
    if conversation.owner_id != actor.user.id:
        actor.require(Ability.ADMINISTER)
    return _completed(Purge(actor.project, [conversation], quotes=list(conversation.evidence.all())))


def plan_item(actor: Actor, item_id: Any) -> Purge:
    require_person(actor, Ability.CONTRIBUTE)
    item = get_item(actor, item_id)
    if not may_purge(actor, item):
        raise Forbidden("Only an admin purges an item that is approved, or that holds others' words.")
    purge = Purge(actor.project, items=[item], quotes=list(quotes_said_of(item)))
    contents = telling(item.claims.values_list("content", flat=True))
    spans = defaultdict(list)
    for one in quotes_said_of(item).exclude(conversation=None):
        purge.passages.setdefault(one.conversation_id, set(contents)).add(one.quote)
        spans[one.message_id].append((one.start, one.start + len(one.quote)))
    # Other items may quote the same words.
    for part in in_parts(purge.passages):
        purge.quotes += (
            one
            for one in Evidence.objects.filter(conversation__in=part).exclude(item=item)
            if any(text in one.quote for text in purge.passages[one.conversation_id])
            or any(
                one.start < end and start < one.start + len(one.quote) for start, end in spans[one.message_id]
            )
        )
    purge = _completed(purge)
    purge.named = [other for other in purge.named if other != item]
    return purge


def plan_person(actor: Actor, user_id: Any, *, keep_approved: bool) -> Purge:
    """Everything that someone who has left sent to the project."""
    require_person(actor, Ability.ADMINISTER)
    project, user = actor.project, get_former_member(actor, user_id)
    items = project.items.filter(owner=user, purged_at=None)
    purge = Purge(
        project,
        list(project.conversations.filter(owner=user)),
        list(items.filter(tier=Tier.LOCAL) if keep_approved else items),
        quotes=list(Evidence.objects.filter(item__project=project, owner=user)),
        person=user,
    )
    return _completed(purge, keep_approved=keep_approved)


def get_former_member(actor: Actor, user_id: Any) -> User:
    actor.require(Ability.ADMINISTER)
    return get_or_refuse(former_members(actor.project), id=user_id)


def may_purge(actor: Actor, item: Item) -> bool:
    if actor.can(Ability.ADMINISTER):
        return True
    is_own = actor.can(Ability.CONTRIBUTE) and item.owner_id == actor.user.id and item.tier == Tier.LOCAL
    return is_own and not quotes_said_of(item).exclude(owner=actor.user).exists()


def _completed(purge: Purge, *, keep_approved: bool = False) -> Purge:
    """Adds the items and wordings that cannot stay without the quotes, and all that the items hold."""
    lost = defaultdict(list)
    for one in purge.quotes:
        lost[one.item_id].append(one)
    for part in in_parts(lost.keys() - {item.id for item in purge.items}):
        touched = Item.objects.filter(id__in=part).prefetch_related("claims", "evidence", "promotions")
        for item in touched.filter(tier=Tier.LOCAL) if keep_approved else touched:
            left = [one for one in item.evidence.all() if one not in lost[item.id]]
            # Someone who only repeated an item takes none of its wording with them.
            if item.source_digests <= {digest for evidence in left for digest in evidence.digests}:
                continue
            repeating = _repeating(item, lost[item.id], left)
            if not left or _in_use(item).intersection(claim.id for claim in repeating):
                purge.items.append(item)
            else:
                purge.claims += repeating
    for items in in_parts(purge.items):
        purge.claims += Claim.objects.filter(item__in=items)
        purge.quotes += Evidence.objects.filter(item__in=items)
    purge.quotes = list(dict.fromkeys(purge.quotes))
    claims = {claim.id: claim for claim in purge.claims}
    for item in purge.items:
        item.claim = claims[item.claim_id]
    approved = (item for item in purge.items if item.tier != Tier.LOCAL)
    purge.named = sorted(approved, key=lambda item: item.claim.title)
    return purge


def _repeating(item: Item, lost: list[Evidence], left: list[Evidence]) -> list[Claim]:
    """Its wordings that hold a lost quote, unless one that stays says the same."""
    gone = [one.quote for one in lost if not any(_holds(other.quote, one.quote) for other in left)]
    return [claim for claim in item.claims.all() if any(_holds(claim.wording.text, quote) for quote in gone)]


def _in_use(item: Item) -> set[str]:
    pending = [one for one in item.promotions.all() if one.status == Promotion.Status.PENDING]
    published = item.publications.values_list("claim", flat=True)
    return {
        item.claim_id,
        *published,
        *(one.claim_id for one in pending),
        *(one.nominated_id for one in pending),
    }


def _holds(text: str, quote: str) -> bool:
    return quote.casefold().rstrip(".") in text.casefold()
