"""Taking items out of service, and back. Callers hold the project's lock."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from core.access import Actor
from core.actions.projects import audit, lock_project
from core.identities import Identity
from knowledge.actions.claims import retire_claim
from knowledge.actions.items import save_item
from knowledge.models import Item, Relation, Tier
from knowledge.queries import get_item
from review.actions.publishing import unpublish
from review.actions.requesting import granted, request_change
from review.actions.unmerging import return_quotes
from review.models import ChangeRequest, Promotion
from review.queries import require_person
from review.requests import Kind, Policies
from review.trail.recording import Act, record


def archive(
    item: Item, who: Identity, reason: str, act: Act = Act.ARCHIVED, successor: Item | None = None
) -> None:
    """`act` and `successor` are for the trail, when the item was replaced or merged."""
    if item.status == Item.Status.ARCHIVED:
        return
    item.status = Item.Status.ARCHIVED
    record(who.user_id, act, item, successor, retirement=retire_claim(item.claim, who, reason))
    leave_commons(item, "The item was archived.")
    _close(item.promotions.all(), "The item was archived.")
    if item.review == Item.Review.PENDING:
        item.review, item.review_reason = Item.Review.REJECTED, "Archived before review."
    save_item(item)


def restore(item: Item, actor: Actor | None) -> None:
    if item.status == Item.Status.ACTIVE:
        return
    return_quotes(item)
    user_id = actor.user.id if actor else None
    item.status, now = Item.Status.ACTIVE, timezone.now()
    item.claim.retirements.filter(lifted_at=None).update(lifted_at=now)
    superseded = item.relations_in.filter(kind=Relation.Kind.SUPERSEDES, resolved_at=None)
    superseded.update(resolved_at=now, resolved_by=user_id)
    # It stands for itself again. The link would lead others' words to its twin, which may be private.
    item.relations_out.filter(kind=Relation.Kind.DUPLICATES).delete()
    record(user_id, Act.RESTORED, item)
    save_item(item)


def leave_commons(item: Item, note: str) -> None:
    """Ends its entry there, and any request for one. The caller saves the item."""
    _close(item.promotions.filter(tier=Tier.COMMONS), note)
    if item.tier == Tier.COMMONS:
        unpublish(item)
        item.tier = Tier.TEAM


@transaction.atomic
def withdraw_from_commons(actor: Actor, item_id: Any) -> ChangeRequest:
    """The team keeps the item."""
    require_person(actor)
    lock_project(actor.project)
    item = get_item(actor, item_id)
    if item.tier != Tier.COMMONS:
        return granted(Kind.WITHDRAW, item)
    request = request_change(actor, Kind.WITHDRAW, item)
    if not request.is_waiting:
        _withdraw(actor, item, "The item was withdrawn.")
        audit(actor, "withdrew from the commons", str(item.id))
    return request


def withdraw_after_revision(actor: Actor, item: Item, approvals: int) -> None:
    """The entry was made from the earlier words. If the revision's `approvals` are too few, this only asks."""
    note = "The item was revised."
    if item.tier != Tier.COMMONS:
        leave_commons(item, note)
    elif approvals >= Policies(item.project_id).needed_to(Kind.WITHDRAW, item):
        _withdraw(actor, item, note)
    else:
        request_change(actor, Kind.WITHDRAW, item, reason=note)


def _withdraw(actor: Actor, item: Item, note: str) -> None:
    leave_commons(item, note)
    save_item(item)
    record(actor.user.id, Act.WITHDREW, item)


def _close(promotions: QuerySet[Promotion], note: str) -> None:
    pending = promotions.filter(status=Promotion.Status.PENDING)
    pending.update(status=Promotion.Status.REJECTED, decided_at=timezone.now(), note=note)
