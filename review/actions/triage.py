"""The queue's compound decisions. Each is made of verdicts at the gate, and is undone as one."""

import uuid
from collections.abc import Collection
from typing import Any

from django.db import transaction

from core.access import Actor
from core.actions.projects import lock_project
from core.errors import Conflict, Invalid, Problem
from core.identities import identity_of
from knowledge.actions.evidence import merge_evidence
from knowledge.models import Item, Relation, Tier
from knowledge.queries import get_item
from review.actions.deciding import (
    decide,
    give_up_verdict,
    standing_of,
    turn_down,
)
from review.actions.requesting import request_change
from review.actions.withdrawing import archive
from review.models import ChangeRequest, Verdict
from review.queries import get_promotion, has_extras, promotions_with, require_person
from review.queue.placing import place_pending
from review.requests import Kind, waiting_about
from review.rivals import Choices, Shown
from review.trail.recording import Act
from review.turns import refuse_own_words, require_pending


@transaction.atomic
def decide_each(
    actor: Actor, shown: Shown, verdict: str, basis: str, quotes: Collection[int]
) -> tuple[int, list[Problem]]:
    """How many were decided, and why the others were not."""
    require_person(actor)
    lock_project(actor.project)
    batch, problems = uuid.uuid4(), []
    with_more = promotions_with(actor, id__in=list(shown)).filter(has_extras()).in_bulk()
    for promotion_id, claim_id in shown.items():
        try:
            if verdict == Verdict.Choice.APPROVE and promotion_id in with_more:
                title = with_more[promotion_id].claim.title
                raise Conflict(f"“{title}” comes with more than its words. Decide it alone.")
            # The list showed no rival and no other reviewer's stance, so an item with either is passed over.
            unseen: dict[str, Any] = {"choices": Choices(), "version": ""}
            decide(
                actor, promotion_id, verdict, basis, claim_id=claim_id, quotes=quotes, batch=batch, **unseen
            )
        except Problem as problem:
            problems.append(problem)
    return len(shown) - len(problems), problems


@transaction.atomic
def merge(actor: Actor, promotion_id: Any, claim_id: str, into: Shown) -> ChangeRequest:
    """Retires a proposal, and gives its quotes to the item that says the same, whose words stay as they are.

    Each quote keeps its audience, as nobody has approved it. The proposal keeps the originals, which its claim
    names and by which a purge finds it.
    """
    [target] = as_shown(actor, into)
    promotion = get_promotion(actor, promotion_id)
    require_pending(promotion, claim_id)
    item = promotion.item
    if item.tier != Tier.LOCAL or item == target:
        raise Invalid("Only a new item can be merged, and only into another.")
    # Its author may agree to another's request, or two reviewers could never merge what one of them wrote.
    if not waiting_about(item).filter(kind=Kind.MERGE, item=item, other=target).exists():
        refuse_own_words(actor, promotion)
    request = request_change(actor, Kind.MERGE, item, target)
    if request.is_waiting:
        give_up_verdict(actor, promotion)
        return request
    verdict = turn_down(actor, promotion, f"Merged into item {target.id}.", uuid.uuid4())
    copies = merge_evidence(item, target)
    place_pending([target])
    Relation.objects.get_or_create(source=item, target=target, kind=Relation.Kind.DUPLICATES)
    # It was not wrong, so it must neither steer its goal nor count against it.
    item.reviewed_at = None
    archive(item, identity_of(actor), f"Merged into item {target.id}.", Act.MERGED, target)
    verdict.undo = (verdict.undo or {}) | {"copies": copies, "standing": standing_of(item)}
    verdict.save(update_fields=["undo"])
    return request


def as_shown(actor: Actor, shown: Shown) -> list[Item]:
    """The items, if each still stands in the wording that was shown. They stay so until the transaction ends."""
    require_person(actor)
    lock_project(actor.project)
    items = [get_item(actor, item_id) for item_id in shown]
    for item, claim_id in zip(items, shown.values(), strict=True):
        if item.claim_id != claim_id or not (item.is_served or item.review == Item.Review.PENDING):
            raise Conflict(
                f"“{item.claim.title}” has changed since it was shown, so nothing was decided. Look again.",
                code="wording_changed",
            )
    return items
