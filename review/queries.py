from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from core.access import Actor, get_or_refuse
from core.errors import Forbidden
from core.models import Member, Project
from core.roles import Ability, roles_that_can
from core.text import MOST_COUNTED
from knowledge.models import Endorsement, Item, Relation, Tier
from knowledge.queries import items_for, opposing, unsettled_contradictions
from review.models import Policy, Promotion
from traces.queries import open_to


def promotions_for(actor: Actor) -> QuerySet[Promotion]:
    actor.require(Ability.CONTRIBUTE)
    promotions = actor.project.promotions.select_related("claim__author", "item__claim")
    if actor.can(Ability.REVIEW):
        return promotions
    own = actor.project.items.filter(owner=actor.user)
    return promotions.filter(Q(proposer=actor.user) | Q(item__in=own.values("id")))


def promotions_with(actor: Actor, **lookup: Any) -> QuerySet[Promotion]:
    """A few, found by `lookup` first. Given the project too, SQLite would walk all of that project's."""
    is_visible = Exists(promotions_for(actor).filter(id=OuterRef("id")))
    return Promotion.objects.filter(is_visible, **lookup).select_related("claim__author", "item__claim")


def with_verdicts(promotions: QuerySet[Promotion]) -> QuerySet[Promotion]:
    return promotions.select_related("proposer").prefetch_related("verdicts__reviewer")


def has_extras() -> Q:
    """For promotions whose approval would also share a command or a snapshot, or retire another item."""
    items = Item.objects.filter(id=OuterRef("item"))
    attached = Exists(items.filter(attachments__isnull=False))
    retiring = Exists(items.filter(relations_out__kind=Relation.Kind.WOULD_SUPERSEDE))
    return Q(attached | retiring, tier=Tier.TEAM)


def get_promotion(actor: Actor, promotion_id: Any) -> Promotion:
    return get_or_refuse(promotions_for(actor), id=promotion_id)


def queue_for(actor: Actor) -> QuerySet[Promotion]:
    """Pending promotions, the best supported first."""
    pending = promotions_for(actor).filter(status=Promotion.Status.PENDING)
    return pending.order_by("-rank", "created_at", "id")


def items_to_nominate(actor: Actor) -> QuerySet[Item]:
    waiting = items_for(actor).filter(
        open_to(actor), review=Item.Review.UNNOMINATED, status=Item.Status.ACTIVE
    )
    return waiting.order_by("-rank", "created_at", "id")


def count_to_nominate(actor: Actor) -> int:
    return items_to_nominate(actor).order_by().values("id")[: MOST_COUNTED + 1].count()


def disputed_items(actor: Actor) -> QuerySet[Item]:
    actor.require(Ability.REVIEW)
    return contested_items(actor)


def contested_items(actor: Actor) -> QuerySet[Item]:
    """Served items with an open flag, or that contradict each other. Pending ones show theirs in the queue."""
    served = items_for(actor).filter(status=Item.Status.ACTIVE).exclude(tier=Tier.LOCAL)
    clashing = (
        unsettled_contradictions()
        .filter(**{f"{far}__tier__in": [Tier.TEAM, Tier.COMMONS], f"{far}__status": Item.Status.ACTIVE})
        .values(near)
        for near, far in (("source", "target"), ("target", "source"))
    )
    disputed = Endorsement.objects.open_flags().values("item").union(*clashing, all=True)
    # By a time that has no index, or SQLite would walk that index through every item.
    return served.filter(id__in=disputed).order_by("updated_at", "id")


def is_disputed(item: Item) -> bool:
    """Whether it has an open flag or an unsettled contradiction, whoever may see the other side."""
    others = opposing(item, Item.objects.all())
    return others.exists() or Endorsement.objects.filter(item=item).open_flags().exists()


def policy_of(project_id: Any, tier: str) -> Policy:
    return Policy.objects.filter(project=project_id, tier=tier).first() or Policy(
        project_id=project_id, tier=tier
    )


def reviewers_of(project: Project) -> QuerySet[Member]:
    return project.members.filter(role__in=roles_that_can(Ability.REVIEW))


def require_person(actor: Actor, ability: Ability = Ability.REVIEW) -> None:
    actor.require(ability)
    if actor.agent:
        raise Forbidden("Only a person can decide this, not their agent.", code="agent_cannot_decide")


def is_barred_from(actor: Actor, promotion: Promotion) -> bool:
    """Nobody decides on their own words while someone else could. Another's edit leaves them their words."""
    is_author = promotion.nominated.author_id == actor.user.id
    return is_author and reviewers_of(actor.project).exclude(user=actor.user).exists()


def has_decided(actor: Actor, promotion: Promotion) -> bool:
    return promotion.verdicts.filter(
        reviewer=actor.user, claim=promotion.claim_id, retraction__isnull=True
    ).exists()
