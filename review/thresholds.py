"""How much support an automatic nomination takes."""

from knowledge.models import Endorsement, Item
from review.models import Policy


def has_enough_conversations(item: Item) -> bool:
    """For the team."""
    needed = item.goal_version.goal.min_conversations if item.goal_version else 1
    return max(item.conversation_count, 1) >= needed


def has_enough_corroborators(item: Item, policy: Policy) -> bool:
    """For the commons, whose policy this is."""
    if not policy.corroborations:
        return False
    agreeing = Endorsement.objects.filter(item=item, counts=True, verdict=Endorsement.Verdict.CORROBORATE)
    independent = set(agreeing.values_list("person", flat=True)) - {
        item.owner_id,
        item.claim.original.author_id,
    }
    return len(independent) >= policy.corroborations
