"""Taking quotes off an item together with all that rested on them. Callers hold the project's lock."""

from collections import defaultdict
from collections.abc import Iterable

from django.utils import timezone

from knowledge.actions.evidence import copy_evidence, detach_evidence
from knowledge.actions.items import save_item
from knowledge.merges import absorbed_by, merge_of
from knowledge.models import Evidence, Item, Split, Tier
from review.models import Promotion
from review.queries import policy_of
from review.queue.placing import place_pending
from review.thresholds import has_enough_conversations, has_enough_corroborators
from review.trail.recording import Act, record

UNFOUNDED = "It rested on a quote that turned out to be no repeat."


def return_quotes(item: Item) -> None:
    """For an item that is about to be restored: takes back what it gave to others, and what was said of it since."""
    family = absorbed_by(item)
    if merge := merge_of(item):
        Split.objects.create(item=merge.target, lesson=item)
    quotes = list(Evidence.objects.filter(merged_from__in=family).exclude(item__in=family).order_by("id"))
    move_quotes(quotes, item)


def move_quotes(quotes: Iterable[Evidence], lesson: Item) -> None:
    """To the item that they belong to. The items that they leave are as if they had never had them."""
    by_item = defaultdict(list)
    for evidence in quotes:
        copy_evidence(evidence, lesson)
        by_item[evidence.item_id].append(evidence)
    for item in Item.objects.filter(id__in=by_item).select_related("claim", "goal_version__goal"):
        Split.objects.bulk_create(
            Split(item=item, lesson=lesson, quote_id=evidence.id) for evidence in by_item[item.id]
        )
        detach_evidence(item, by_item[item.id])
        _withdraw_unfounded_nominations(item)
        place_pending([item])


def _withdraw_unfounded_nominations(item: Item) -> None:
    automatic = item.promotions.filter(status=Promotion.Status.PENDING, proposer=None, is_revision=False)
    for promotion in automatic:
        if _is_founded(item, promotion.tier):
            continue
        record(None, Act.LEFT_QUEUE if promotion.tier == Tier.TEAM else Act.LEFT_COMMONS_QUEUE, item)
        # Verdicts are signed, so a promotion that has any is closed and not deleted.
        if promotion.verdicts.exists():
            promotion.status, promotion.decided_at = Promotion.Status.REJECTED, timezone.now()
            promotion.note = UNFOUNDED
            promotion.save()
        else:
            promotion.delete()
        if promotion.tier == Tier.TEAM:
            item.review, item.nominate_at = Item.Review.UNNOMINATED, None
            save_item(item)


def _is_founded(item: Item, tier: str) -> bool:
    if tier == Tier.COMMONS:
        return has_enough_corroborators(item, policy_of(item.project_id, tier))
    # An extracted item is nominated only for a quote that its owner has let reviewers read.
    is_offered = not item.goal_version_id or item.evidence.exclude(audience=Evidence.Audience.OWNER).exists()
    return is_offered and has_enough_conversations(item)
