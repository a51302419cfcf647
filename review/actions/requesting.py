"""The policy on every change to served knowledge that is not a promotion.

An action calls `request_change` before it changes anything, and stops there if the request waits. So a second
reviewer agrees by doing the same thing, on any page or through the API.
"""

from typing import Any

from django.db import transaction
from django.db.models import Q

from core.access import Actor
from core.actions.projects import lock_project
from core.errors import Conflict
from core.redaction import redact
from knowledge.models import Item
from review.models import ChangeRequest, Support
from review.queries import require_person
from review.requests import Kind, Policies, get_request, waiting_about, waiting_merges_of
from review.trail.recording import Act, record

Status = ChangeRequest.Status


def request_change(
    actor: Actor, kind: Kind, item: Item, other: Item | None = None, reason: str = ""
) -> ChangeRequest:
    """Counts the actor in. The caller holds the project's lock, and makes the change unless the request waits.

    Where one reviewer is enough, the request is not stored.
    """
    request = granted(kind, item, other, redact(reason))
    needed = Policies(item.project_id).needed_to(kind, item)
    for earlier in waiting_about(item):
        if _is_same(earlier, request):
            request = earlier
        elif _is_alternative(earlier, request):
            _drop_support(actor, earlier)
    is_first = request.status == Status.DONE
    if is_first:
        if needed == 1:
            return request
        if any(side and side.review == Item.Review.UNNOMINATED for side in (item, other)):
            raise Conflict("Another reviewer must agree, and cannot see a private item. Nominate it first.")
        request.status = Status.WAITING
        request.save()
    _, is_new = request.supports.get_or_create(reviewer=actor.user)
    if is_new:
        _record(actor, Act.ASKED if is_first else Act.SECONDED, request)
    if Support.objects.filter(request=request).count() >= needed:
        _close(request, Status.DONE)
    return get_request(actor, request.id)


def granted(kind: Kind, item: Item, other: Item | None = None, reason: str = "") -> ChangeRequest:
    """A request that waits for nobody, as when what it asks for is so already. Not saved."""
    return ChangeRequest(
        project_id=item.project_id,
        kind=kind,
        item=item,
        other=other,
        item_change=item.change,
        other_change=other.change if other else None,
        reason=reason,
        status=Status.DONE,
    )


@transaction.atomic
def decline(actor: Actor, request_id: Any) -> ChangeRequest:
    """One reviewer is enough to leave things as they are, as with a rejection."""
    request = lock_request(actor, request_id)
    if request.status != Status.DECLINED:
        require_waiting(request)
        _close(request, Status.DECLINED)
        _record(actor, Act.DECLINED, request)
    return request


@transaction.atomic
def take_back(actor: Actor, request_id: Any) -> ChangeRequest:
    """The request goes on waiting if another reviewer still wants it."""
    request = lock_request(actor, request_id)
    if request.status != Status.TAKEN_BACK:
        require_waiting(request)
        if not _drop_support(actor, request):
            raise Conflict("You have not agreed to this request. You can decline it.", code="not_yours")
    return get_request(actor, request.id)


def take_back_merges(actor: Actor, item: Item) -> None:
    """For a reviewer who now gives the item a verdict instead."""
    for request in waiting_merges_of(item):
        _drop_support(actor, request)


def void_requests_between(item: Item, other: Item) -> None:
    """For a conflict that was settled without a change to either item."""
    between = Q(item=item, other=other) | Q(item=other, other=item)
    requests = ChangeRequest.objects.filter(between, status=Status.WAITING)
    requests.filter(kind__in=[Kind.KEEP_BOTH, Kind.REPLACE]).update(status=Status.VOID)


def lock_request(actor: Actor, request_id: Any) -> ChangeRequest:
    require_person(actor)
    lock_project(actor.project)
    return get_request(actor, request_id)


def require_waiting(request: ChangeRequest) -> None:
    if not request.is_waiting:
        raise Conflict(
            f"The request to {request.in_words} no longer waits. It is {request.standing_in_words}.",
            code="already_decided",
        )


def _is_same(earlier: ChangeRequest, request: ChangeRequest) -> bool:
    if earlier.kind != request.kind:
        return False
    if request.kind == Kind.KEEP_BOTH:
        return _items_in(earlier) == _items_in(request)
    return (earlier.item_id, earlier.other_id) == (request.item_id, request.other_id)


def _is_alternative(earlier: ChangeRequest, request: ChangeRequest) -> bool:
    """Whether they answer the same question differently, so that a reviewer can want only one of them."""
    if earlier.kind == request.kind == Kind.MERGE and earlier.item_id == request.item_id:
        return True
    return request.other_id is not None and _items_in(earlier) == _items_in(request)


def _items_in(request: ChangeRequest) -> set[Any]:
    return {request.item_id, request.other_id}


def _drop_support(actor: Actor, request: ChangeRequest) -> bool:
    supports = Support.objects.filter(request=request)
    if not supports.filter(reviewer=actor.user).delete()[0]:
        return False
    _record(actor, Act.TOOK_BACK, request)
    if not supports.exists():
        _close(request, Status.TAKEN_BACK)
    return True


def _close(request: ChangeRequest, status: Status) -> None:
    request.status = status
    request.save(update_fields=["status"])


def _record(actor: Actor, act: Act, request: ChangeRequest) -> None:
    record(actor.user.id, act, request.item, request.other, request=request)
