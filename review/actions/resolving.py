"""Raising and settling disputes: flags, and items that contradict each other."""

from collections.abc import Collection, Sequence
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from core.access import Actor
from core.actions.projects import lock_project
from core.errors import Conflict, Forbidden, Invalid
from core.identities import identity_of
from core.roles import Ability
from core.versions import require_version
from knowledge.actions.evidence import link_contradiction
from knowledge.models import Endorsement, Item, Relation
from knowledge.queries import get_item
from review.actions.editing import may_manage
from review.actions.requesting import granted, request_change, void_requests_between
from review.actions.withdrawing import archive
from review.models import ChangeRequest
from review.queries import require_person
from review.requests import Kind
from review.trail.recording import Act, record


@transaction.atomic
def report_contradiction(actor: Actor, item_id: Any, other_id: Any) -> Relation:
    """Both stay served until a reviewer settles it."""
    actor.require(Ability.CONTRIBUTE)
    item, other = _pair(actor, item_id, other_id)
    link_contradiction(item, other)
    reopen_contradictions(item, [other.id])
    return Relation.objects.get(_clash(item, other))


@transaction.atomic
def keep_both(actor: Actor, item_id: Any, other_id: Any, version: str | None = None) -> ChangeRequest:
    require_person(actor)
    item, other = _pair(actor, item_id, other_id)
    if not are_in_conflict(item, other):
        return granted(Kind.KEEP_BOTH, item, other)
    require_version(version, item.state, "This item")
    request = request_change(actor, Kind.KEEP_BOTH, item, other)
    if not request.is_waiting:
        settle_as_both(actor, item, other)
    return request


def settle_as_both(actor: Actor, item: Item, other: Item) -> None:
    """The caller has cleared this with the policy."""
    Relation.objects.filter(_clash(item, other), resolved_at=None).update(**_settled_by(actor))
    void_requests_between(item, other)
    record(actor.user.id, Act.KEPT_BOTH, item, other)
    _reconsider(item, other)


def are_in_conflict(item: Item, other: Item) -> bool:
    return Relation.objects.filter(_clash(item, other), resolved_at=None).exists()


def reopen_contradictions(item: Item, other_ids: Sequence[Any]) -> None:
    for other in Item.objects.filter(id__in=other_ids):
        Relation.objects.filter(_clash(item, other)).update(resolved_at=None, resolved_by=None)


@transaction.atomic
def supersede(actor: Actor, item_id: Any, old_id: Any) -> ChangeRequest:
    """The old item is archived with its history, and points to the one that replaced it."""
    require_person(actor)
    item, old = _pair(actor, item_id, old_id)
    if not item.is_served:
        raise Conflict("Only an approved, active item can supersede another.", code="not_served")
    if not may_manage(actor, old):
        raise Forbidden("Only its owner can retire an unnominated item.")
    is_active = old.status == Item.Status.ACTIVE
    request = (
        request_change(actor, Kind.REPLACE, old, item) if is_active else granted(Kind.REPLACE, old, item)
    )
    if not request.is_waiting:
        replace_item(actor, old, item)
    return request


def replace_item(actor: Actor, old: Item, item: Item) -> None:
    """The caller has cleared this with the policy."""
    Relation.objects.update_or_create(
        source=item,
        target=old,
        kind=Relation.Kind.SUPERSEDES,
        defaults={"resolved_at": None, "resolved_by": None},
    )
    # A contradiction between them stays unsettled, so that it comes back if the old one is restored.
    archive(old, identity_of(actor), f"Superseded by claim {item.claim_id}.", Act.REPLACED, item)
    _reconsider(item)


@transaction.atomic
def relate(
    actor: Actor, item_id: Any, kind: str, other_id: Any, version: str | None = None
) -> Relation | ChangeRequest:
    """Any kind of link, or the request for a supersession that waits.

    Only a contradiction and a supersession have consequences. `version` is the other item's.
    """
    actor.require(Ability.CONTRIBUTE)
    item, other = _pair(actor, item_id, other_id)
    if not item.relations_out.filter(target=other, kind=kind, resolved_at=None).exists():
        require_version(version, other.state, "The other item")
    if kind == Relation.Kind.CONTRADICTS:
        return report_contradiction(actor, item_id, other_id)
    if kind == Relation.Kind.SUPERSEDES and (request := supersede(actor, item_id, other_id)).is_waiting:
        return request
    return Relation.objects.get_or_create(source=item, target=other, kind=kind)[0]


def carry_out_supersessions(actor: Actor, item: Item, kept: Collection[str]) -> None:
    """Those proposed with an item that has just been approved, except where its approvers `kept` both."""
    for link in item.relations_out.filter(kind=Relation.Kind.WOULD_SUPERSEDE).select_related("target"):
        old = link.target
        if old.status == Item.Status.ACTIVE and may_manage(actor, old) and str(old.id) not in kept:
            replace_item(actor, old, item)
        link.delete()


@transaction.atomic
def dismiss_flags(
    actor: Actor, item_id: Any, flag_ids: list[int] | None = None, version: str | None = None
) -> Item:
    """Takes them off the queue. They stay on the item, and in its trust. `flag_ids` are those that were shown."""
    require_person(actor)
    lock_project(actor.project)
    item = get_item(actor, item_id)
    flags = Endorsement.objects.filter(item=item).open_flags()
    if (flags if flag_ids is None else flags.filter(id__in=flag_ids)).update(**_settled_by(actor)):
        require_version(version, item.state, "This item")
        record(actor.user.id, Act.DISMISSED_FLAG, item)
    _reconsider(item)
    return item


def _pair(actor: Actor, item_id: Any, other_id: Any) -> tuple[Item, Item]:
    lock_project(actor.project)
    item, other = get_item(actor, item_id), get_item(actor, other_id)
    if item == other:
        raise Invalid("Name another item than this one.")
    return item, other


def _clash(item: Item, other: Item) -> Q:
    return Q(kind=Relation.Kind.CONTRADICTS) & (Q(source=item, target=other) | Q(source=other, target=item))


def _settled_by(actor: Actor) -> dict[str, Any]:
    return {"resolved_at": timezone.now(), "resolved_by": actor.user}


def _reconsider(*items: Item) -> None:
    """The dispute may have been all that kept them from the commons."""
    Item.objects.filter(id__in=[item.id for item in items if item.is_served]).update(
        nominate_at=timezone.now()
    )
