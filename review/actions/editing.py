"""Changing an item's words or status, with what that means for its promotions."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from core.access import Actor
from core.actions.projects import lock_project
from core.errors import Conflict, Forbidden
from core.identities import identity_of
from core.roles import Ability
from knowledge.actions.claims import add_claim
from knowledge.actions.items import save_item
from knowledge.models import Item, Tier
from knowledge.queries import get_item
from knowledge.wording import Wording, clean_wording
from review.models import Promotion


@transaction.atomic
def change_item(actor: Actor, item_id: Any, *, status: str | None = None, **words: Any) -> Item:
    """`words` are any of title, content and tags. For an approved item they become a proposal."""
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    item = get_item(actor, item_id)
    if status == Item.Status.ACTIVE:
        _set_status(actor, item, status)
    if (wording := clean_wording(**vars(item.claim.wording) | words)) != item.claim.wording and words:
        _reword(actor, item, wording)
    if status == Item.Status.ARCHIVED:
        _set_status(actor, item, status)
    return item


def may_manage(actor: Actor, item: Item) -> bool:
    """An item is its owner's until it is approved, and the reviewers' once it is nominated."""
    if item.tier == Tier.LOCAL and item.owner_id == actor.user.id:
        return actor.can(Ability.CONTRIBUTE)
    return actor.can(Ability.REVIEW) and (item.review != Item.Review.UNNOMINATED or item.owner_id is None)


def _reword(actor: Actor, item: Item, wording: Wording) -> None:
    if item.status == Item.Status.ARCHIVED:
        raise Conflict("The item is archived. Restore it first.", code="item_archived")
    pending = item.promotions.filter(status=Promotion.Status.PENDING)
    if item.tier == Tier.LOCAL:
        if not may_manage(actor, item):
            raise Forbidden("Only its owner can edit an unnominated item.")
        item.claim = add_claim(item, wording, identity_of(actor))
        pending.update(claim=item.claim)
        save_item(item)
        return
    revision = pending.filter(is_revision=True).first()
    if revision and revision.claim.wording == wording:
        return
    if revision and revision.proposer_id != actor.user.id:
        raise Conflict("Someone else's revision of this item is waiting for review.", code="revision_pending")
    revision = revision or Promotion(
        project=actor.project, item=item, tier=item.tier, is_revision=True, proposer=actor.user
    )
    revision.claim = add_claim(item, wording, identity_of(actor))
    revision.save()


def _set_status(actor: Actor, item: Item, status: str) -> None:
    if not may_manage(actor, item):
        raise Forbidden(
            "Only its owner archives or restores a local item, and only a reviewer an approved one."
        )
    if status == item.status:
        return
    item.status = status
    pending = item.promotions.filter(status=Promotion.Status.PENDING)
    pending.update(status=Promotion.Status.REJECTED, decided_at=timezone.now())
    if item.review == Item.Review.PENDING:
        item.review, item.review_reason = Item.Review.REJECTED, "Archived before review."
    save_item(item)
