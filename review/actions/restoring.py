"""Bringing back an archived item. Callers hold the project's lock."""

from django.utils import timezone

from core.access import Actor
from knowledge.actions.items import save_item
from knowledge.merges import merge_of
from knowledge.models import Item, Tier
from review.actions.withdrawing import restore
from review.queries import policy_of
from review.queue.placing import add_promotion


def bring_back(actor: Actor | None, item: Item) -> None:
    """An item that had been merged away goes on to review from where it was."""
    was_merged = merge_of(item) is not None
    restore(item, actor)
    if was_merged and item.review == Item.Review.UNNOMINATED:
        Item.objects.filter(id=item.id).update(nominate_at=timezone.now())
    elif was_merged:
        earlier = item.promotions.order_by("created_at").last()
        add_promotion(item, earlier.proposer if earlier else None, policy_of(item.project_id, Tier.TEAM))
        item.review, item.review_reason, item.reviewed_at = Item.Review.PENDING, "", None
        save_item(item)
