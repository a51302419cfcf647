"""Changing an item's words or status, with what that means for its promotions."""

from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.db.models import Q

from core.access import Actor
from core.actions.projects import lock_project
from core.errors import Conflict, Forbidden
from core.identities import identity_of
from core.roles import Ability
from core.versions import Stale, require_version
from knowledge.actions.claims import accept_claim, add_claim, use_claim
from knowledge.actions.items import save_item
from knowledge.models import Claim, Item, Tier
from knowledge.queries import get_item, require_active
from knowledge.wording import Wording, clean_wording
from review.actions.requesting import granted, request_change
from review.actions.restoring import bring_back
from review.actions.retagging import move_approvals, save_retagged
from review.actions.withdrawing import archive
from review.models import ChangeRequest, Promotion
from review.queries import policy_of, require_person
from review.queue.placing import place_pending
from review.requests import Kind


@transaction.atomic
def change_item(
    actor: Actor,
    item_id: Any,
    *,
    status: str | None = None,
    reason: str = "",
    claim: Any = None,
    version: str | None = None,
    revision: str | None = None,
    **words: Any,
) -> Item:
    """`words` are any of title, content, tags and refs. For an approved item they become a proposal.

    `claim` stands for them when the client signs. `reason` is for archiving.
    The status stays as it is while the policy waits for more reviewers, which `change_status` tells its caller.
    `version` is that of the `Item.state` that was shown. `revision` is the claim of the
    `proposal_to_edit` that was shown beside it, or "" if there was none.
    """
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    item = get_item(actor, item_id)
    if status:
        _require_manager(actor, item)
    wording = clean_wording(**vars(item.claim.wording) | words) if words else item.claim.wording
    if status not in (None, item.status) or claim is not None or wording != item.claim.wording:
        require_version(version, item.state, "This item")
    if status == Item.Status.ACTIVE:
        _set_status(actor, item, status, reason)
    if claim is not None:
        signed = accept_claim(actor, item, claim, supersedes=item.claim_id)
        if not Claim.objects.filter(id=signed.id).exists():
            _reword(actor, item, signed.wording, lambda: _saved(signed), revision)
    elif wording != item.claim.wording:
        _reword(actor, item, wording, lambda: add_claim(item, wording, identity_of(actor)), revision)
    if status == Item.Status.ARCHIVED:
        _set_status(actor, item, status, reason)
    return item


@transaction.atomic
def change_status(
    actor: Actor, item_id: Any, status: str, reason: str = "", version: str | None = None
) -> ChangeRequest:
    """Archives or restores the item, or asks to where the policy wants more reviewers."""
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    item = get_item(actor, item_id)
    _require_manager(actor, item)
    if status != item.status:
        require_version(version, item.state, "This item")
    return _set_status(actor, item, status, reason)


def open_revision(actor: Actor, claim: Claim) -> Promotion:
    """Proposes the claim in place of its item's approved one. The caller holds the project's lock."""
    return claim.item.promotions.create(
        project=actor.project,
        tier=Tier.TEAM,
        is_revision=True,
        nominated=claim,
        claim=claim,
        proposer=actor.user,
        approvals_needed=policy_of(actor.project.id, Tier.TEAM).approvals,
    )


def proposal_to_edit(actor: Actor, item: Item) -> Promotion | None:
    """The waiting wording that the actor's edit would replace: their revision, or a reviewer's edit of a new item."""
    pending = item.promotions.filter(status=Promotion.Status.PENDING, tier=Tier.TEAM).exclude(
        claim=item.claim_id
    )
    return pending.filter(Q(is_revision=False) | Q(proposer=actor.user)).select_related("claim").first()


def may_manage(actor: Actor, item: Item) -> bool:
    """An item is its owner's until it is approved, and the reviewers' once it is nominated."""
    if item.tier == Tier.LOCAL and item.owner_id == actor.user.id:
        return actor.can(Ability.CONTRIBUTE)
    return actor.can(Ability.REVIEW) and (item.review != Item.Review.UNNOMINATED or item.owner_id is None)


def _require_manager(actor: Actor, item: Item) -> None:
    if not may_manage(actor, item):
        raise Forbidden(
            "Only its owner archives or restores a local item, and only a reviewer an approved one."
        )
    if item.tier != Tier.LOCAL:
        require_person(actor)


def _set_status(actor: Actor, item: Item, status: str, reason: str) -> ChangeRequest:
    kind = Kind.RESTORE if status == Item.Status.ACTIVE else Kind.ARCHIVE
    if status == item.status:
        return granted(kind, item)
    request = request_change(actor, kind, item, reason=reason)
    if request.is_waiting:
        return request
    if kind == Kind.RESTORE:
        bring_back(actor, item)
    else:
        archive(item, identity_of(actor), request.reason or reason or "Archived.")
    return request


def _reword(
    actor: Actor, item: Item, wording: Wording, make_claim: Callable[[], Claim], revision_seen: str | None
) -> None:
    require_active(item)
    if item.tier == Tier.LOCAL and not may_manage(actor, item):
        raise Forbidden("Only its owner can edit an unnominated item.")
    pending = item.promotions.filter(status=Promotion.Status.PENDING, tier=Tier.TEAM).first()
    if pending and wording == pending.claim.wording and pending.claim_id != item.claim_id:
        return
    if pending and pending.is_revision and wording == pending.nominated.wording:
        return
    if (proposal := proposal_to_edit(actor, item)) and revision_seen not in (None, proposal.claim_id):
        proposed = proposal.claim.wording
        raise Stale("The wording under review", {"Title": proposed.title, "Content": proposed.content})
    if item.tier == Tier.LOCAL:
        _reword_unapproved(item, make_claim(), pending)
    elif not pending:
        open_revision(actor, make_claim())
    elif proposal:
        propose_instead(proposal, make_claim())
    else:
        raise Conflict("Someone else's revision of this item is waiting for review.", code="revision_pending")
    place_pending([item])


def _reword_unapproved(item: Item, claim: Claim, pending: Promotion | None) -> None:
    is_retagged = claim.original_id == item.claim.original_id
    if pending and claim.original_id == pending.claim.original_id:
        # Under new tags the words keep their approvals, and their author, who still may not approve them.
        move_approvals(pending, claim)
        pending.claim = claim
        pending.save()
    elif pending:
        propose_instead(pending, claim)
    use_claim(item, claim)
    (save_retagged if is_retagged else save_item)(item)


def propose_instead(promotion: Promotion, claim: Claim) -> None:
    promotion.claim = promotion.nominated = claim
    promotion.is_disagreed = False
    promotion.save()


def _saved(claim: Claim) -> Claim:
    claim.save(force_insert=True)
    return claim
