"""Reading items and their evidence, as far as the reader may."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Window
from django.db.models.functions import RowNumber

from core.access import Actor, get_or_refuse
from core.errors import Conflict
from core.models import Project
from core.roles import Ability
from core.versions import State
from knowledge.models import Claim, Endorsement, Evidence, Item, Relation, Tier
from knowledge.tags import spelled
from traces.models import Message
from traces.queries import is_open_to, log_admin_reading, open_to

MOST_QUOTES = 20
QUOTES_IN_SETTING = 3
MOST_SPLIT_AT_ONCE = 50


def served_items(project: Project) -> QuerySet[Item]:
    return project.items.filter(status=Item.Status.ACTIVE).exclude(tier=Tier.LOCAL).select_related("claim")


def items_for(actor: Actor, *, as_admin: bool = True) -> QuerySet[Item]:
    """An admin may also see other people's unnominated items, but only where `as_admin` asks for them."""
    actor.require(Ability.READ)
    items = actor.project.items.filter(purged_at=None).select_related("claim", "owner", "goal_version__goal")
    if as_admin and actor.can(Ability.ADMINISTER):
        return items
    shown = ~Q(review=Item.Review.UNNOMINATED) if actor.can(Ability.REVIEW) else ~Q(tier=Tier.LOCAL)
    return items.filter(shown | open_to(actor))


def served_and_own_items(actor: Actor) -> QuerySet[Item]:
    """What is served, and the actor's local items that are neither archived nor rejected."""
    return items_for_agent(actor) if actor.agent else _served_and_own(actor)


def items_for_agent(actor: Actor) -> QuerySet[Item]:
    """Likewise, but for unreviewed items that were extracted, here or on the machine that pushed them."""
    return _served_and_own(actor, goal_version=None, pushed_as=None)


def _served_and_own(actor: Actor, **conditions: Any) -> QuerySet[Item]:
    own = Q(owner=actor.user, **conditions) & ~Q(review=Item.Review.REJECTED)
    return items_for(actor, as_admin=False).filter(~Q(tier=Tier.LOCAL) | own, status=Item.Status.ACTIVE)


def get_item(actor: Actor, item_id: Any) -> Item:
    return get_or_refuse(items_for(actor), id=item_id)


def require_active(item: Item) -> None:
    if item.status == Item.Status.ARCHIVED:
        raise Conflict("The item is archived. Restore it first.", code="item_archived")


def filter_items(items: QuerySet[Item], *, goal: Any = None, **fields: str) -> QuerySet[Item]:
    items = items.filter(**{name: value for name, value in fields.items() if value})
    # A lesson that two goals found is one item, listed under both.
    return items.filter(goals=goal) if goal else items


def tagged(tag: str) -> Q:
    """With this tag, or one under it. SQLite holds the list as escaped JSON text, and PostgreSQL unescaped."""
    openings = {json.dumps(spelled(tag), ensure_ascii=escaped)[:-1] for escaped in (True, False)}
    holding = [Q(claim__tags__icontains=opening + end) for opening in openings for end in '":']
    return Q(*holding, _connector=Q.OR)


def claims_for(actor: Actor, item: Item) -> QuerySet[Claim]:
    """An earlier wording may hold what was edited out before approval, so readers get only the served one."""
    claims = item.claims.exclude(fingerprint="").select_related("author", "key__user").order_by("-created_at")
    if actor.can(Ability.REVIEW) or item.owner_id == actor.user.id:
        return claims
    return claims.filter(Q(id=item.claim_id) | Q(author=actor.user))


def earlier_claims(claim: Claim, claims: Iterable[Claim]) -> list[Claim]:
    """Those among `claims` that the wording was edited from, the latest first."""
    by_id = {other.id: other for other in claims}
    earlier: list[Claim] = []
    while before := by_id.pop(claim.body.get("supersedes"), None):
        if not before.body:
            # An erased claim no longer names the one before it, so any older claim may be a forerunner.
            older = (other for other in by_id.values() if other.body and other.created_at < claim.created_at)
            return earlier + sorted(older, key=lambda other: other.created_at, reverse=True)
        earlier.append(claim := before)
    return earlier


def endorsements_for(actor: Actor, item: Item) -> QuerySet[Endorsement]:
    """Those of its commons version show only as counts. What was said before approval is not for readers."""
    endorsements = Endorsement.objects.filter(item=item, publication=None).select_related("key__user")
    if actor.can(Ability.REVIEW) or item.owner_id == actor.user.id:
        return endorsements
    return endorsements.filter(
        Q(claim__original=item.claim.original_id) | Q(person=actor.user) | Q(evidence__isnull=False)
    )


def open_flags_on(actor: Actor, items: Sequence[Item]) -> dict[Any, list[Endorsement]]:
    """Reviewers also get those on an item's commons version, whose senders are not to be shown."""
    flags = (
        Endorsement.objects.filter(item__in=items)
        .open_flags()
        .select_related("key__user", "duplicate_of", "claim", "publication__claim")
        .order_by("id")
    )
    if not actor.can(Ability.REVIEW):
        flags = flags.filter(publication=None, claim__original=F("item__claim__original"))
    by_item: dict[Any, list[Endorsement]] = defaultdict(list)
    for flag in flags:
        by_item[flag.item_id].append(flag)
    return by_item


def relations_of(actor: Actor, item: Item) -> QuerySet[Relation]:
    visible = items_for(actor, as_admin=False)
    links = Relation.objects.filter(
        Q(source=item) | Q(target=item),
        *(Exists(visible.filter(id=OuterRef(end))) for end in ("source", "target")),
    )
    return links.select_related("source__claim", "target__claim").order_by("id")


def quotes_open_to(actor: Actor, prefix: str = "") -> Q:
    """Without an admin's powers. `prefix` leads from another model to the evidence."""
    shared = Q(**{f"{prefix}audience__in": _audiences_of(actor)})
    if not actor.can(Ability.REVIEW):
        shared &= Q(**{f"{prefix}is_withheld": False})
    return shared | open_to(actor, prefix)


def private_repeats(actor: Actor, items: Sequence[Item], *conditions: Q) -> dict[Any, list[Evidence]]:
    """By item, the first quotes that were merged into it and that a reviewer may not read. Not to be shown."""
    number = Window(RowNumber(), partition_by=F("item"), order_by="id")
    private = (
        Evidence.objects.filter(*conditions, item__in=items)
        .exclude(quotes_open_to(actor))
        .annotate(number=number)
    )
    by_id = {item.id: item for item in items}
    by_item: dict[Any, list[Evidence]] = defaultdict(list)
    for evidence in private.filter(number__lte=MOST_SPLIT_AT_ONCE).order_by("id"):
        if not evidence.is_source_of(by_id[evidence.item_id]):
            by_item[evidence.item_id].append(evidence)
    return by_item


def state_of_quotes(quotes: Sequence[Evidence]) -> State:
    """For a write to quotes that the writer cannot read. The digests are salted, so they give nothing away."""
    digests = hashlib.sha256("".join(evidence.digest for evidence in quotes).encode())
    return {"Private quotes": len(quotes), "Checksum": digests.hexdigest()[:8]}


def misattributed_quotes() -> QuerySet[Evidence]:
    """Those that reviewers may read."""
    return Evidence.objects.filter(misattributed_at__isnull=False).exclude(audience=Evidence.Audience.OWNER)


def _audiences_of(actor: Actor) -> list[str]:
    return [Evidence.Audience.EVERYONE, *([Evidence.Audience.REVIEWERS] if actor.can(Ability.REVIEW) else [])]


def evidence_for(actor: Actor, items: Sequence[Item], *, as_admin: bool = True) -> dict[Any, list[Evidence]]:
    """Each item's first quotes that the actor may read. `evidence_count` tells how many there are in all."""
    audiences = _audiences_of(actor)
    quotes = Evidence.objects.filter(item__in=[item.id for item in items]).select_related("owner")
    if not (as_admin and actor.can(Ability.ADMINISTER)):
        quotes = quotes.filter(quotes_open_to(actor))
    # Numbering is slow to build, and few items need it.
    if any(item.evidence_count > MOST_QUOTES for item in items):
        numbered = quotes.annotate(number=Window(RowNumber(), partition_by=F("item"), order_by="id"))
        quotes = numbered.filter(number__lte=MOST_QUOTES)
    found = list(quotes.order_by("id"))
    if private := [
        one for one in found if one.audience not in audiences and not is_open_to(actor, one.owner_id)
    ]:
        log_admin_reading(actor, [one.conversation_id for one in private])
    by_item: dict[Any, list[Evidence]] = defaultdict(list)
    for evidence in found:
        by_item[evidence.item_id].append(evidence)
    return by_item


@dataclass(frozen=True)
class Setting:
    """A quote among the turns around it."""

    before: list[Message]
    message: Message
    after: list[Message]
    # Whether the actor may read the rest of the conversation.
    may_open: bool


def setting_of(actor: Actor, evidence: Evidence) -> Setting | None:
    """Reviewers read the turns around a nominated quote. Readers get the quote alone."""
    nominated = actor.can(Ability.REVIEW) and evidence.audience != Evidence.Audience.OWNER
    may_open = is_open_to(actor, evidence.owner_id)
    if not (nominated or may_open) or not (message := evidence.message) or not message.text:
        return None
    turns = (
        Message.objects.filter(conversation=message.conversation_id)
        .exclude(speaker="system")
        .exclude(text="")
    )
    before = turns.filter(position__lt=message.position).order_by("-position")[:2]
    after = turns.filter(position__gt=message.position).order_by("position")[:1]
    return Setting(list(before)[::-1], message, list(after), may_open)


def conflicts_of(actor: Actor, item: Item) -> QuerySet[Item]:
    """The items still standing that contradict this one, until a reviewer settles it."""
    return opposing(item, items_for(actor, as_admin=False))


def opposing(item: Item, among: QuerySet[Item]) -> QuerySet[Item]:
    links = unsettled_contradictions()
    linked = links.filter(source=item).values("target").union(links.filter(target=item).values("source"))
    return among.filter(id__in=linked, status=Item.Status.ACTIVE).exclude(review=Item.Review.REJECTED)


def unsettled_contradictions() -> QuerySet[Relation]:
    return Relation.objects.filter(kind=Relation.Kind.CONTRADICTS, resolved_at=None)


@dataclass(frozen=True)
class Grounds:
    """What an item rests on, as far as the actor may see."""

    item: Item
    quotes: list[tuple[Evidence, Setting | None]]
    unseen: int
    # For a reviewer, the unseen quotes that could be split off.
    splittable: list[Evidence]
    conflicts: list[Item]
    flags: list[Endorsement]


def grounds_of(actor: Actor, item: Item) -> Grounds:
    quotes = sorted(
        evidence_for(actor, [item], as_admin=False)[item.id], key=lambda one: one.speaker != "human"
    )
    settings = [
        setting_of(actor, one) if number < QUOTES_IN_SETTING else None for number, one in enumerate(quotes)
    ]
    conflicts = list(conflicts_of(actor, item)[:MOST_QUOTES])
    unseen = item.evidence_count - len(quotes)
    return Grounds(
        item,
        list(zip(quotes, settings, strict=True)),
        unseen,
        private_repeats(actor, [item])[item.id] if unseen and actor.can(Ability.REVIEW) else [],
        conflicts,
        open_flags_on(actor, [item])[item.id],
    )
