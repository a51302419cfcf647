"""The queue's compound decisions. Each is made of verdicts at the gate, and is undone as one."""

import uuid
from collections.abc import Collection, Mapping
from copy import copy
from typing import Any

from django.db import transaction

from core.access import Actor
from core.actions.projects import lock_project
from core.errors import Conflict, Invalid, Problem
from core.identities import identity_of
from knowledge.actions.evidence import add_evidence
from knowledge.models import Item, Relation, Tier
from knowledge.queries import get_item
from review.actions.deciding import decide
from review.actions.resolving import keep_both, supersede
from review.actions.withdrawing import archive
from review.models import Promotion, Verdict
from review.queries import require_person
from review.queue.placing import place_pending

# By the id of a promotion or an item, the id of the claim that the reviewer was shown.
Shown = Mapping[Any, str]


@transaction.atomic
def decide_each(
    actor: Actor, shown: Shown, verdict: str, basis: str, quotes: Collection[int]
) -> tuple[int, list[Problem]]:
    """How many were decided, and why the others were not."""
    require_person(actor)
    batch, problems = uuid.uuid4(), []
    for promotion_id, claim_id in shown.items():
        try:
            decide(actor, promotion_id, verdict, basis, claim_id=claim_id, quotes=quotes, batch=batch)
        except Problem as problem:
            problems.append(problem)
    return len(shown) - len(problems), problems


@transaction.atomic
def merge(actor: Actor, promotion_id: Any, claim_id: str, into: Shown) -> Item:
    """Retires a proposal, and gives its quotes to the item that says the same, whose words stay as they are.

    Each quote keeps its audience, as nobody has approved it. The proposal keeps the originals, which its claim
    names and by which a purge finds it.
    """
    [target] = as_shown(actor, into)
    batch = uuid.uuid4()
    promotion = decide(
        actor, promotion_id, "reject", f"Merged into item {target.id}.", claim_id=claim_id, batch=batch
    )
    item = promotion.item
    if item.tier != Tier.LOCAL or item == target:
        raise Invalid("Only a new item can be merged, and only into another.")
    copies = []
    for original in item.evidence.order_by("id"):
        evidence = copy(original)
        evidence.pk, evidence.salt, evidence._state.adding = None, uuid.uuid4(), True
        add_evidence(target, evidence, target.confidence)
        copies += [evidence.pk] if evidence.pk else []
    place_pending([target])
    Relation.objects.get_or_create(source=item, target=target, kind=Relation.Kind.DUPLICATES)
    # It was not wrong, so it must neither steer its goal nor count against it.
    item.reviewed_at = None
    archive(item, identity_of(actor), f"Merged into item {target.id}.")
    _note(promotion, batch, copies=copies, change=item.change)
    return target


@transaction.atomic
def approve_against(
    actor: Actor, promotion_id: Any, claim_id: str, others: Shown, quotes: Collection[int], *, replace: bool
) -> Promotion:
    """Approves an item that contradicts others. They are kept beside it, or with `replace` give way to it.

    The conflict stays open if the item needs another reviewer's approval. It is then theirs to settle.
    """
    rivals, batch = as_shown(actor, others), uuid.uuid4()
    promotion = decide(actor, promotion_id, "approve", claim_id=claim_id, quotes=quotes, batch=batch)
    if promotion.status != Promotion.Status.ACCEPTED:
        return promotion
    for rival in rivals:
        if not replace:
            keep_both(actor, promotion.item_id, rival.id)
        elif rival.is_served:
            supersede(actor, promotion.item_id, rival.id)
        else:
            waiting = rival.promotions.get(status=Promotion.Status.PENDING)
            decide(actor, waiting.id, "reject", "It contradicts an item that was approved.", batch=batch)
    _note(promotion, batch, **{"superseded" if replace else "kept": [str(rival.id) for rival in rivals]})
    return promotion


def as_shown(actor: Actor, shown: Shown) -> list[Item]:
    """The items, if each still stands in the wording that was shown. They stay so until the transaction ends."""
    require_person(actor)
    lock_project(actor.project)
    items = [get_item(actor, item_id) for item_id in shown]
    for item, claim_id in zip(items, shown.values(), strict=True):
        if item.claim_id != claim_id or not (item.is_served or item.review == Item.Review.PENDING):
            raise Conflict("An item has changed since it was shown. Look again.", code="wording_changed")
    return items


def _note(promotion: Promotion, batch: uuid.UUID, **consequences: Any) -> None:
    verdict = Verdict.objects.get(promotion=promotion, batch=batch)
    verdict.undo = (verdict.undo or {}) | consequences
    verdict.save(update_fields=["undo"])
