"""The items that a proposal contradicts, and what its approvers chose to do about them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from core.errors import Conflict
from knowledge.models import Item, Tier
from knowledge.queries import opposing
from review.models import Promotion, Verdict

KEEP, REPLACE = "keep", "replace"
# Any further rivals stay in conflict, and are settled under Flagged.
MOST_RIVALS = 20

# By the id of a promotion or an item, the id of the claim that the reviewer was shown.
Shown = Mapping[Any, str]


@dataclass(frozen=True)
class Choices:
    """The rivals that an approver keeps, and those that they replace. A program may name no claim, as ""."""

    keep: Shown = field(default_factory=dict)
    replace: Shown = field(default_factory=dict)

    def among(self, rivals: Sequence[Item], title: str) -> dict[str, str]:
        """As `Verdict.choices`, if there is a choice for each rival as it now stands, and for nothing else."""
        shown = {**self.keep, **self.replace}
        if unchosen := [rival for rival in rivals if rival.id not in shown]:
            raise Conflict(
                f"“{title}” contradicts {titles_of(unchosen)}. Choose whether to keep both or to replace.",
                code="choice_needed",
            )
        if len(shown) > len(rivals) or any(shown[rival.id] not in ("", rival.claim_id) for rival in rivals):
            raise Conflict(
                "The conflict has changed since it was shown, so nothing was decided. Look again.",
                code="wording_changed",
            )
        return {rival.claim.original_id: REPLACE if rival.id in self.replace else KEEP for rival in rivals}


def rivals_of(promotion: Promotion) -> list[Item]:
    """Approved and waiting items. Reviewers are never told of an unnominated item, and new tags settle nothing."""
    if promotion.tier != Tier.TEAM or promotion.is_retagging:
        return []
    nominated = Item.objects.exclude(review=Item.Review.UNNOMINATED).select_related("claim")
    return list(opposing(promotion.item, nominated).order_by("created_at", "id")[:MOST_RIVALS])


def choices_in(verdict: Verdict, rivals: Sequence[Item]) -> tuple[str, ...]:
    """For each rival. The choice is "" where the rival appeared, or was reworded, after the verdict."""
    return tuple(verdict.choices.get(rival.claim.original_id, "") for rival in rivals)


def count_choices(promotion: Promotion, rivals: Sequence[Item]) -> Counter[tuple[str, ...]]:
    return Counter(choices_in(verdict, rivals) for verdict in promotion.standing_approvals)


def stance_of(verdict: Verdict, rivals: Sequence[Item]) -> str:
    """Follows the reviewer's name."""
    choices = list(zip(rivals, choices_in(verdict, rivals), strict=True))
    phrases = {
        REPLACE: "chose to replace {}",
        KEEP: "chose to keep this beside {}",
        "": "made no choice about {}",
    }
    said = [
        phrase.format(titles_of(chosen))
        for wanted, phrase in phrases.items()
        if (chosen := [rival for rival, choice in choices if choice == wanted])
    ]
    return ", and ".join(["approved", *said])


def titles_of(items: Sequence[Item]) -> str:
    return " and ".join(f"“{item.claim.title}”" for item in items)
