"""What each reviewer has chosen so far about a proposal that needs several."""

from collections.abc import Sequence

from core.models import User
from knowledge.models import Item
from review.models import Promotion
from review.requests import waiting_merges_of
from review.rivals import stance_of


def stances_on(promotion: Promotion, rivals: Sequence[Item], besides: User | None = None) -> dict[str, str]:
    """By the reviewer's name, words that follow the name."""
    stances = {verdict.reviewer: stance_of(verdict, rivals) for verdict in promotion.standing_approvals}
    for request in waiting_merges_of(promotion.item):
        stances |= {support.reviewer: f"asked to {request.in_words}" for support in request.supports.all()}
    return {user.username: stance for user, stance in stances.items() if user and user != besides}
