"""Reading change requests: the changes to served knowledge that wait for more reviewers."""

from typing import Any

from django.db.models import F, Q, QuerySet

from core.access import Actor, get_or_refuse
from core.roles import Ability
from knowledge.models import Item, Tier
from review.models import ChangeRequest
from review.queries import policy_of

Kind = ChangeRequest.Kind


def _waiting(requests: QuerySet[ChangeRequest]) -> QuerySet[ChangeRequest]:
    return requests.filter(
        Q(other=None) | Q(other_change=F("other__change")),
        status=ChangeRequest.Status.WAITING,
        item_change=F("item__change"),
    )


def _in_full(requests: QuerySet[ChangeRequest]) -> QuerySet[ChangeRequest]:
    with_items = requests.select_related("project", "item__claim", "other__claim")
    return with_items.prefetch_related("supports__reviewer").order_by("created_at", "id")


def waiting_requests(actor: Actor) -> QuerySet[ChangeRequest]:
    """The oldest first."""
    actor.require(Ability.REVIEW)
    return _in_full(_waiting(actor.project.change_requests.all()))


def waiting_about(*items: Item) -> QuerySet[ChangeRequest]:
    """The caller checks that the reader is a reviewer."""
    return _in_full(_waiting(ChangeRequest.objects.filter(Q(item__in=items) | Q(other__in=items))))


def waiting_merges_of(item: Item) -> QuerySet[ChangeRequest]:
    """Every verdict asks and seldom finds any, so the requests' items are not loaded with them."""
    merges = _waiting(ChangeRequest.objects.filter(item=item, kind=Kind.MERGE))
    return merges.prefetch_related("supports__reviewer").order_by("created_at", "id")


def get_request(actor: Actor, request_id: Any) -> ChangeRequest:
    actor.require(Ability.REVIEW)
    requests = actor.project.change_requests.filter(item__purged_at=None, other__purged_at=None)
    return get_or_refuse(_in_full(requests), id=request_id)


class Policies:
    """How many reviewers a project's requests need, as its policy stands now."""

    def __init__(self, project_id: Any) -> None:
        self.team = policy_of(project_id, Tier.TEAM).approvals
        self.commons = policy_of(project_id, Tier.COMMONS).approvals

    def needed_to(self, kind: str, item: Item) -> int:
        if kind in (Kind.MERGE, Kind.KEEP_BOTH):
            return self.team
        if kind == Kind.WITHDRAW:
            return self.commons
        # Archiving an item in the commons also withdraws its entry. A local item is not served either way.
        by_tier = {Tier.LOCAL: 1, Tier.TEAM: self.team, Tier.COMMONS: max(self.team, self.commons)}
        return by_tier[Tier(item.tier)]
