"""Change requests as pages and the API show them to one reviewer."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.access import Actor
from knowledge.models import Item
from review.models import ChangeRequest
from review.quorum import is_out_of_reach, reviewer_ids
from review.requests import Policies


@dataclass(frozen=True)
class Card:
    request: ChangeRequest
    # The names of those who agree, starting with whoever asked.
    reviewers: list[str]
    needed: int
    is_stuck: bool
    is_mine: bool

    @property
    def items(self) -> list[Item]:
        return [item for item in (self.request.item, self.request.other) if item]

    @property
    def is_ready(self) -> bool:
        """As after the policy was lowered. Any reviewer then carries it out."""
        return len(self.reviewers) >= self.needed


def cards_of(actor: Actor, requests: Sequence[ChangeRequest]) -> list[Card]:
    if not requests:
        return []
    policies, reviewers = Policies(actor.project.id), reviewer_ids(actor.project)

    def card(request: ChangeRequest) -> Card:
        needed = policies.needed_to(request.kind, request.item)
        users = [support.reviewer for support in request.supports.all()]
        is_stuck = request.is_waiting and is_out_of_reach(request, needed, reviewers)
        return Card(request, [user.username for user in users], needed, is_stuck, actor.user in users)

    return list(map(card, requests))
