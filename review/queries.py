from typing import Any

from django.db.models import F, Q, QuerySet

from core.access import Actor, get_or_refuse
from core.roles import Ability, roles_that_can
from knowledge.models import Item
from knowledge.queries import items_for
from review.models import Promotion
from traces.queries import open_to


def promotions_for(actor: Actor) -> QuerySet[Promotion]:
    actor.require(Ability.CONTRIBUTE)
    promotions = actor.project.promotions.select_related("claim__author", "item__claim")
    if actor.can(Ability.REVIEW):
        return promotions
    return promotions.filter(Q(proposer=actor.user) | Q(item__owner=actor.user))


def get_promotion(actor: Actor, promotion_id: Any) -> Promotion:
    return get_or_refuse(promotions_for(actor), id=promotion_id)


def queue_for(actor: Actor) -> QuerySet[Promotion]:
    """Pending promotions, the best supported first."""
    pending = promotions_for(actor).filter(status=Promotion.Status.PENDING)
    return pending.annotate(rank=F("item__rank")).order_by("-rank", "created_at", "id")


def items_to_nominate(actor: Actor) -> QuerySet[Item]:
    waiting = items_for(actor).filter(
        open_to(actor), review=Item.Review.UNNOMINATED, status=Item.Status.ACTIVE
    )
    return waiting.order_by("-rank", "created_at", "id")


def is_barred_from(actor: Actor, promotion: Promotion) -> bool:
    """Nobody decides on their own words while someone else could."""
    reviewers = actor.project.members.filter(role__in=roles_that_can(Ability.REVIEW))
    return promotion.claim.author_id == actor.user.id and reviewers.exclude(user=actor.user).exists()
