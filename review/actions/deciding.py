"""The gate. Nothing else raises an item's tier or changes approved words."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from core.access import Actor
from core.actions.projects import lock_project
from core.errors import Conflict, Forbidden
from core.identities import identity_of
from core.redaction import redact
from core.roles import Ability
from knowledge.actions.claims import add_claim
from knowledge.actions.items import save_item
from knowledge.models import Evidence, Item
from knowledge.wording import Wording
from review.models import Promotion, Verdict
from review.queries import get_promotion, is_barred_from

LONGEST_BASIS = 2000


@transaction.atomic
def decide(
    actor: Actor,
    promotion_id: Any,
    verdict: str,
    basis: str = "",
    *,
    claim_id: str = "",
    edit: Wording | None = None,
) -> Promotion:
    """`claim_id` is the wording that the reviewer saw. `edit` is approved in its place."""
    actor.require(Ability.REVIEW)
    lock_project(actor.project)
    promotion = get_promotion(actor, promotion_id)
    if promotion.status != Promotion.Status.PENDING:
        raise Conflict(f"This was already {promotion.status}.", code="already_decided")
    if claim_id and claim_id != str(promotion.claim_id):
        raise Conflict("The wording has changed since it was shown. Read it again.", code="wording_changed")
    if is_barred_from(actor, promotion):
        raise Forbidden("You wrote this wording, so another reviewer must decide.", code="own_claim")

    own_claim = promotion.claim.author_id == actor.user.id
    approved = verdict == Verdict.Choice.APPROVE
    if approved and edit and edit != promotion.claim.wording:
        promotion.claim = add_claim(promotion.item, edit, identity_of(actor))
    recorded = promotion.verdicts.create(
        reviewer=actor.user, claim=promotion.claim, verdict=verdict, basis=redact(basis), own_claim=own_claim
    )
    _settle(promotion, approved, recorded.basis)
    return promotion


def _settle(promotion: Promotion, approved: bool, reason: str) -> None:
    promotion.status = Promotion.Status.ACCEPTED if approved else Promotion.Status.REJECTED
    promotion.decided_at = timezone.now()
    promotion.save()
    item = promotion.item
    if approved:
        item.tier, item.claim = promotion.tier, promotion.claim
        item.evidence.filter(audience=Evidence.Audience.REVIEWERS).update(audience=Evidence.Audience.EVERYONE)
    if not promotion.is_revision:
        item.review = Item.Review.APPROVED if approved else Item.Review.REJECTED
        item.review_reason, item.reviewed_at = reason, promotion.decided_at
    save_item(item)
