"""Keeping what reviewers have said of an item when only its tags change. Callers hold the project's lock."""

from knowledge.actions.items import save_item
from knowledge.models import Claim, Item
from review.models import ChangeRequest, Promotion


def move_approvals(promotion: Promotion, claim: Claim) -> None:
    """Call this before a pending promotion takes `claim`, which is its own under other tags."""
    earlier = promotion.claim_id
    for verdict in promotion.standing_approvals:
        verdict.claim = claim
        if verdict.undo:
            verdict.undo |= {
                name: claim.id for name in ("proposed", "served") if verdict.undo[name] == earlier
            }
        verdict.save(update_fields=["claim", "undo"])


def save_retagged(item: Item) -> None:
    """Saves the item. Any other change would void the requests that wait on it."""
    earlier = item.change
    save_item(item)
    ChangeRequest.objects.filter(item=item, item_change=earlier).update(item_change=item.change)
    ChangeRequest.objects.filter(other=item, other_change=earlier).update(other_change=item.change)
