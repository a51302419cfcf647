"""Copies an item's rank, and what the queue filters it by, to its promotion: a long queue then needs no join."""

from collections.abc import Iterable

from core.models import User
from knowledge.models import Evidence, Item
from knowledge.tags import spelled, with_parents
from review.models import Adoption, Policy, Promotion


def facet(kind: str, value: object) -> str:
    return f"\n{kind} {spelled(str(value))}\n"


def add_promotion(item: Item, proposer: User | None, policy: Policy) -> Promotion:
    """A pending one, to the policy's tier."""
    promotion = Promotion.objects.create(
        project_id=item.project_id,
        item=item,
        nominated=item.claim,
        claim=item.claim,
        tier=policy.tier,
        proposer=proposer,
        approvals_needed=policy.approvals,
    )
    place(promotion)
    return promotion


def place(promotion: Promotion) -> None:
    item = promotion.item
    nominated = item.evidence.exclude(audience=Evidence.Audience.OWNER).exclude(conversation=None)
    sources = set(nominated.values_list("conversation__source", flat=True).distinct()) or {_origin(item)}
    facets = {
        *(facet("goal", goal_id) for goal_id in item.goals.values_list("id", flat=True)),
        *(facet("tag", tag) for tag in with_parents(promotion.claim.tags)),
        *(facet("source", source) for source in sources),
    }
    promotion.rank, promotion.facets = item.rank, "".join(sorted(facets))
    promotion.save(update_fields=["rank", "facets"])


def place_pending(items: Iterable[Item]) -> None:
    pending = Promotion.objects.filter(item__in=items, status=Promotion.Status.PENDING)
    for promotion in pending.select_related("item", "claim"):
        place(promotion)


def values_of(promotions: Iterable[Promotion], kind: str) -> list[str]:
    lines = {line for promotion in promotions for line in promotion.facets.split("\n")}
    return sorted(line.removeprefix(f"{kind} ") for line in lines if line.startswith(f"{kind} "))


def _origin(item: Item) -> str:
    if item.pushed_as:
        return "pushed"
    return "commons" if Adoption.objects.filter(item=item).exists() else "written"
