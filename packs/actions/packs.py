"""Making packs, placing them in the catalog, rendering them, and letting them expire."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from core.access import Actor
from core.actions.projects import lock_project
from core.batches import Batch
from core.clock import trusted_now
from core.errors import Conflict, Forbidden, Invalid
from core.redaction import redact
from core.roles import Ability
from core.text import tokens_in
from core.versions import Stale, require_version
from knowledge import servings
from knowledge.layout import Level, blocks_of, lay_out
from knowledge.models import Delivery, Item
from packs.cids import rendering_cid
from packs.models import LONGEST_DESCRIPTION, LONGEST_NAME, Entry, Pack, Rendering
from packs.queries import SUPERSESSIONS, get_pack, is_empty, items_by_id, markdown_of, outdated_in, preview

LIFETIME = timedelta(days=7)


@transaction.atomic
def create_pack(
    actor: Actor,
    *,
    name: str,
    description: str,
    item_ids: Sequence[Any],
    token_budget: int | None = None,
    catalog: str = "",
    supersedes: Any = None,
    version: str | None = None,
    supersedes_version: str | None = None,
) -> tuple[Pack, bool]:
    """Making the same pack again gives the existing one, with a new lease of life.

    `version` is that of the preview that was shown, and `supersedes_version` that of the earlier pack.
    """
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    if not (items := items_by_id(actor, item_ids)):
        raise Invalid("A pack needs at least one approved, active item. Choose some.", code="no_items")
    earlier = get_pack(actor, supersedes) if supersedes else None
    draft = preview(items, token_budget)
    if version not in (None, draft.version):
        raise Stale("The wording of an item", {})
    if is_empty(draft.entries):
        needed = lay_out([], None).tokens + tokens_in(blocks_of(items[0].statement)[0])
        raise Invalid(
            f"No item fits in {token_budget:,} tokens, so the pack would be empty. "
            f"Raise the budget to {needed:,} for the first item.",
            code="budget_too_small",
        )
    fields = {
        "project": actor.project,
        "name": " ".join(redact(name).split())[:LONGEST_NAME],
        "description": " ".join(redact(description).split())[:LONGEST_DESCRIPTION],
        "token_budget": token_budget,
    }
    alike = _holding(items, Pack.objects.filter(**fields)).order_by("-created_at")
    if earlier:
        known = alike.filter(id=earlier.id).first() or alike.filter(supersedes=earlier).first()
    else:
        known = alike.first()
    pack = known or Pack(**fields, cid=draft.cid, creator=actor.user, supersedes=earlier)
    if earlier and not known:
        require_version(supersedes_version, earlier.state, "The pack that this supersedes")
        pack.ancestor_ids = [str(earlier.id), *earlier.ancestor_ids]
        # Only a reviewer's successor takes over a pin.
        catalog = catalog or ("" if earlier.pinned and not actor.can(Ability.REVIEW) else earlier.catalog)
    _place(actor, pack, pack.catalog if pack.pinned else catalog or pack.catalog)
    if not known:
        for entry in draft.entries:
            entry.pack = pack
        Entry.objects.bulk_create(draft.entries)
    return get_pack(actor, pack.id), not known


@transaction.atomic
def refresh_pack(actor: Actor, pack_id: Any, version: str | None = None) -> tuple[Pack, bool]:
    """A successor with each item's present wording, or its replacement. A current pack is its own."""
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    pack = get_pack(actor, pack_id)
    if not (item_ids := current_items_of(pack)):
        raise Conflict(
            "Every item in this pack has been withdrawn. Make a new pack from other items.", code="no_items"
        )
    return create_pack(
        actor,
        name=pack.name,
        description=pack.description,
        item_ids=item_ids,
        token_budget=pack.token_budget,
        supersedes=pack.id,
        supersedes_version=version,
    )


def current_items_of(pack: Pack) -> list[Any]:
    found = {entry.item_id: entry.item_id for entry in pack.entries.all()}
    for entry in outdated_in(pack):
        item: Item | None = entry.item
        seen = set()
        while item and not item.is_served:
            seen.add(item.id)
            link = SUPERSESSIONS.filter(target=item).exclude(source__in=seen).order_by("-created_at").first()
            item = link.source if link else None
        if item:
            found[entry.item_id] = item.id
        else:
            del found[entry.item_id]
    return list(dict.fromkeys(found.values()))


@transaction.atomic
def move_pack(actor: Actor, pack_id: Any, catalog: str, version: str | None = None) -> Pack:
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    pack = get_pack(actor, pack_id)
    if catalog != pack.catalog:
        _require_keeper(actor, pack)
        require_version(version, pack.state, "This pack")
        if catalog == Pack.Catalog.PINNED:
            require_current(pack)
        _place(actor, pack, catalog)
    return pack


@transaction.atomic
def renew_pack(actor: Actor, pack_id: Any) -> Pack:
    """As making it again would."""
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    pack = get_pack(actor, pack_id)
    require_current(pack)
    if pack.expires_at:
        _place(actor, pack, pack.catalog)
    return pack


def may_keep(actor: Actor, pack: Pack) -> bool:
    """Whether they may move or delete it."""
    return actor.can(Ability.REVIEW) or (pack.creator_id == actor.user.id and not pack.pinned)


@transaction.atomic
def delete_pack(actor: Actor, pack_id: Any, version: str | None = None) -> None:
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    pack = get_pack(actor, pack_id)
    _require_keeper(actor, pack)
    require_version(version, pack.state, "This pack")
    if pack.pinned or pack.cited:
        raise Conflict(
            "Unpin the pack first."
            if pack.pinned
            else "A trial cites this pack, so it is kept. Mark it as one-off instead.",
            code="pack_kept",
        )
    pack.delete()


@transaction.atomic
def render_pack(actor: Actor, pack_id: Any, conversation_key: str = "") -> tuple[Rendering, bool]:
    """Recorded as served. The same bytes are stored once."""
    lock_project(actor.project)
    pack = get_pack(actor, pack_id)
    require_current(pack)
    rendering, created = store_rendering(pack)
    whole = [(entry.item_id, entry.claim_id) for entry in pack.entries.all() if entry.level == Level.FULL]
    details = {"conversation_key": conversation_key, "rendering_cid": rendering.cid}
    servings.record(actor, Delivery.Channel.PACK, whole, **details)
    return rendering, created


def store_rendering(pack: Pack) -> tuple[Rendering, bool]:
    markdown = markdown_of(pack)
    return pack.renderings.get_or_create(cid=rendering_cid(markdown), defaults={"markdown": markdown})


def cite_pack(pack: Pack) -> None:
    """Keeps the pack and its renderings for good, because a trial rests on them."""
    Pack.objects.filter(id=pack.id).update(cited=True, expires_at=None)


def delete_expired_packs() -> None:
    delete_packs(delete_packs.ids_in(Pack.objects.filter(expires_at__lte=trusted_now()))[:200])


@Batch
@transaction.atomic
def delete_packs(ids: Sequence[Any]) -> None:
    # Locked, so that one being renewed at this moment stays.
    expired = Pack.objects.filter(id__in=ids, expires_at__lte=trusted_now()).select_for_update()
    Pack.objects.filter(id__in=list(expired.values_list("id", flat=True))).delete()


def _holding(items: Sequence[Item], packs: QuerySet[Pack]) -> QuerySet[Pack]:
    """Those with these statements in this order, under whichever tags."""
    wanted = [item.claim.original_id for item in items]
    held = defaultdict(list)
    entries = Entry.objects.filter(pack__in=packs.filter(entries__rank=1, entries__item=items[0]))
    for entry in entries.order_by("rank").values("pack", "claim__original", "claim__fingerprint"):
        # A purged claim has no fingerprint, and says nothing any more.
        held[entry["pack"]].append(entry["claim__fingerprint"] and entry["claim__original"])
    return packs.filter(id__in=[pack_id for pack_id, originals in held.items() if originals == wanted])


def _place(actor: Actor, pack: Pack, catalog: str) -> None:
    if pack.pinned != (catalog == Pack.Catalog.PINNED):
        actor.require(Ability.REVIEW)
    pack.catalog = catalog
    pack.expires_at = None if pack.pinned or pack.cited else timezone.now() + LIFETIME
    pack.save()
    if pack.pinned and pack.supersedes and pack.supersedes.pinned and actor.can(Ability.REVIEW):
        _place(actor, pack.supersedes, Pack.Catalog.ON_DEMAND)


def _require_keeper(actor: Actor, pack: Pack) -> None:
    if pack.creator_id != actor.user.id and not actor.can(Ability.REVIEW):
        raise Forbidden("Only its maker or a reviewer can change a pack.")


def require_current(pack: Pack) -> None:
    if outdated := outdated_in(pack):
        reasons = (
            f"{f'“{entry.title}”' if entry.title else 'an item'} was {entry.problem}"
            for entry in outdated[:5]
        )
        named = ", ".join(dict.fromkeys(reasons))
        raise Conflict(
            f"This pack is out of date: {named}{' and more' * (len(outdated) > 5)}. "
            "Make a current successor on its page, or with `gleanwell packs refresh`.",
            code="pack_outdated",
        )
    # Earlier releases could make such a pack.
    if is_empty(pack.entries.all()):
        raise Conflict(
            "No item fits in this pack's token budget. Make a successor with a larger one.", code="pack_empty"
        )
