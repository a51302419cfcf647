"""Putting items in the queue."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from core.access import Actor, nominates_automatically
from core.actions.projects import lock_project
from core.errors import Conflict, Forbidden, Invalid
from core.models import Project, User
from core.roles import Ability
from knowledge.actions.items import save_item
from knowledge.models import Evidence, Item, Tier
from knowledge.queries import get_item
from review.models import Promotion
from traces.queries import is_open_to

ITEMS_A_SWEEP = 200


@transaction.atomic
def nominate(actor: Actor, item_id: Any, tier: str) -> tuple[Promotion, bool]:
    """Asking again gives the promotion that is pending, or the one that was accepted."""
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    item = get_item(actor, item_id)
    standing = item.promotions.filter(tier=tier, is_revision=False).exclude(status=Promotion.Status.REJECTED)
    if existing := standing.first():
        return existing, False
    if tier != Tier.TEAM:
        raise Invalid("A local item can be nominated for the team only.", code="wrong_tier")
    if item.status == Item.Status.ARCHIVED:
        raise Conflict("The item is archived. Restore it first.", code="item_archived")
    # A rejected item was nominated once, so reviewers have seen it and may bring it back.
    if not (is_open_to(actor, item.owner_id) or item.review == Item.Review.REJECTED):
        raise Forbidden("Only an item's owner can nominate it.")
    if item.owner_id == actor.user.id:
        own_quotes = item.evidence.filter(owner=actor.user, audience=Evidence.Audience.OWNER)
        own_quotes.update(audience=Evidence.Audience.REVIEWERS)
    return _open_promotion(item, actor.user), True


def nominate_due_items() -> None:
    due = Item.objects.filter(nominate_at__lte=timezone.now()).order_by("nominate_at")
    for project in Project.objects.filter(id__in=set(due.values_list("project", flat=True)[:ITEMS_A_SWEEP])):
        with transaction.atomic():
            lock_project(project)
            items = list(
                due.filter(project=project).select_related("goal_version__goal", "claim")[:ITEMS_A_SWEEP]
            )
            consents = {
                owner: nominates_automatically(project, owner) for owner in {item.owner_id for item in items}
            }
            Item.objects.filter(id__in=[item.id for item in items]).update(nominate_at=None)
            for item in items:
                if consents[item.owner_id] and _is_ripe(item):
                    _open_promotion(item, None)


def _is_ripe(item: Item) -> bool:
    needed = item.goal_version.goal.min_conversations if item.goal_version else 1
    waiting = item.review == Item.Review.UNNOMINATED and item.status == Item.Status.ACTIVE
    return waiting and max(item.conversation_count, 1) >= needed


def _open_promotion(item: Item, proposer: User | None) -> Promotion:
    item.review, item.nominate_at = Item.Review.PENDING, None
    save_item(item)
    return Promotion.objects.create(
        project_id=item.project_id, item=item, claim=item.claim, tier=Tier.TEAM, proposer=proposer
    )
