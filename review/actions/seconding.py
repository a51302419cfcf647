"""Agreeing to a change request, by doing what its first reviewer did."""

from typing import Any

from django.db import transaction

from core.access import Actor
from knowledge.models import Item
from review.actions.editing import change_status
from review.actions.requesting import decline, lock_request, require_waiting, take_back
from review.actions.resolving import keep_both, supersede
from review.actions.triage import merge
from review.actions.withdrawing import withdraw_from_commons
from review.models import ChangeRequest, Promotion
from review.requests import Kind


@transaction.atomic
def second(actor: Actor, request_id: Any) -> ChangeRequest:
    """The request's id stands for the version that was shown, as a request is void once its items change."""
    request = lock_request(actor, request_id)
    if request.status == ChangeRequest.Status.DONE:
        return request
    require_waiting(request)
    item, other = request.item, request.other
    if request.kind == Kind.WITHDRAW:
        return withdraw_from_commons(actor, item.id)
    if not other:
        status = Item.Status.ARCHIVED if request.kind == Kind.ARCHIVE else Item.Status.ACTIVE
        return change_status(actor, item.id, status)
    if request.kind == Kind.REPLACE:
        return supersede(actor, other.id, item.id)
    if request.kind == Kind.KEEP_BOTH:
        return keep_both(actor, item.id, other.id)
    promotion = item.promotions.get(status=Promotion.Status.PENDING)
    return merge(actor, promotion.id, promotion.claim_id, {other.id: other.claim_id})


ANSWERS = {"second": second, "decline": decline, "take_back": take_back}
