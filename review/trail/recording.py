"""Adding a decision to the trail."""

from django.db import models

from knowledge.models import Item
from review.models import Decision


class Act(models.TextChoices):
    """Each label follows the name of whoever decided. A new act needs no migration."""

    APPROVED = "approved", "approved {item}"
    REJECTED = "rejected", "rejected {item}"
    UNDID = "undid", "undid their decision on {item}"
    CHANGED_CHOICE = "changed_choice", "took back their earlier choice on {item}"
    LOWERED_POLICY = "lowered_policy", "lowered the approvals needed, which let {item} through"
    CHOSE_KEEP = "chose_keep", "chose to keep both {item} and {other}"
    CHOSE_REPLACE = "chose_replace", "chose to replace {other} with {item}"
    REPLACED = "replaced", "replaced {item} with {other}"
    KEPT_BOTH = "kept_both", "kept both {item} and {other}"
    MERGED = "merged", "merged {item} into {other}"
    SPLIT = "split", "split {other} off from {item}"
    ARCHIVED = "archived", "archived {item}"
    RESTORED = "restored", "restored {item}"
    WITHDREW = "withdrew", "withdrew {item} from the commons"
    LEFT_QUEUE = "left_queue", "took {item} out of the queue, as too little support was left"
    LEFT_COMMONS_QUEUE = "left_commons_queue", "withdrew the nomination of {item} for the commons"
    CORRECTED_ENTRY = "corrected_entry", "corrected the entry of {item} in the commons"
    ERASED = "erased", "erased a text from {item}"
    PURGED = "purged", "removed an item"
    DISMISSED_FLAG = "dismissed_flag", "dismissed a flag on {item}"
    DISMISSED_REPEATS = "dismissed_repeats", "dismissed the repeats of {item}"
    STRUCK_REPEAT = "struck_repeat", "marked a quote as not a repeat of {item}"
    WITHHELD_QUOTE = "withheld_quote", "withheld a quote of {item}"
    SHARED_QUOTE = "shared_quote", "shared a quote of {item}"
    # {change} is what the entry's request asks for, as in "archive {item}".
    ASKED = "asked", "asked to {change}"
    SECONDED = "seconded", "agreed to {change}"
    DECLINED = "declined", "declined to {change}"
    TOOK_BACK = "took_back", "took back their request to {change}"


def record(
    user_id: int | None, act: Act, item: Item, other: Item | None = None, **sources: models.Model
) -> None:
    """Call this in the decision's own transaction. `user_id` is None when Gleanwell acted by itself.

    `sources` are the `verdict`, `retirement` or `request` that holds the reason. The trail stores no words.
    """
    # What an owner does with a private item is not the team's business.
    if item.review != Item.Review.UNNOMINATED:
        Decision.objects.create(
            project_id=item.project_id, user_id=user_id, act=act, item=item, other=other, **sources
        )
