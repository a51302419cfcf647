"""Putting items in the queue."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.utils import timezone

from core.access import Actor, nominates_automatically
from core.actions.projects import lock_project
from core.batches import Batch
from core.errors import Conflict, Forbidden, Invalid
from core.models import Project, User
from core.roles import Ability
from core.versions import require_version
from knowledge.actions.items import save_item
from knowledge.models import Evidence, Item, Tier
from knowledge.queries import get_item, require_active
from review.actions.deciding import approve_by_policy
from review.actions.drafting import ask_for_draft
from review.actions.unmerging import UNFOUNDED
from review.models import Adoption, Policy, Promotion
from review.queries import is_disputed, policy_of
from review.queue.placing import add_promotion, place_pending
from review.queue.topics import is_about
from review.thresholds import has_enough_conversations, has_enough_corroborators
from traces.queries import is_open_to

ITEMS_A_SWEEP = 200
NEXT_TIER: dict[str, str] = {Tier.LOCAL: Tier.TEAM, Tier.TEAM: Tier.COMMONS}


@transaction.atomic
def nominate(actor: Actor, item_id: Any, tier: str, version: str | None = None) -> tuple[Promotion, bool]:
    """Asking again gives the promotion that is pending, or the one that was accepted."""
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    item = get_item(actor, item_id)
    if tier == Tier.COMMONS and not (actor.can(Ability.REVIEW) or item.owner_id == actor.user.id):
        raise Forbidden("Only a reviewer, or the item's owner, can nominate it for the commons.")
    is_next = tier == NEXT_TIER.get(item.tier)
    status = Promotion.Status.PENDING if is_next else Promotion.Status.ACCEPTED
    if (
        standing := item.promotions.filter(tier=tier, is_revision=False, status=status)
        .order_by("created_at")
        .last()
    ):
        return standing, False
    require_version(version, item.state, "This item")
    if not is_next:
        raise Invalid("An item rises one tier at a time: local, team, commons.", code="wrong_tier")
    require_active(item)
    if tier == Tier.TEAM:
        _show_to_reviewers(actor, item)
    elif _is_adopted(item):
        raise Conflict("This item came from a commons.", code="from_commons")
    return open_promotion(item, actor.user, policy_of(item.project_id, tier)), True


def nominate_due_items() -> None:
    due = Item.objects.filter(nominate_at__lte=timezone.now()).order_by("nominate_at")
    nominate_items(nominate_items.ids_in(due)[:ITEMS_A_SWEEP])


@Batch
def nominate_items(ids: Sequence[Any]) -> None:
    due = Item.objects.filter(id__in=ids, nominate_at__lte=timezone.now()).order_by("nominate_at")
    for project in Project.objects.filter(id__in=due.values("project")):
        with transaction.atomic():
            lock_project(project)
            items = list(due.filter(project=project).select_related("goal_version__goal", "claim"))
            consents = {
                owner: nominates_automatically(project, owner) for owner in {item.owner_id for item in items}
            }
            team, commons = policy_of(project.id, Tier.TEAM), policy_of(project.id, Tier.COMMONS)
            Item.objects.filter(id__in=[item.id for item in items]).update(nominate_at=None)
            place_pending(items)
            for item in items:
                if consents[item.owner_id] and _is_ripe(item):
                    open_promotion(item, None, team)
                elif _has_proved_out(item, commons):
                    open_promotion(item, None, commons)


def open_promotion(item: Item, proposer: User | None, policy: Policy) -> Promotion:
    """To the policy's tier. The caller holds the project's lock."""
    promotion = add_promotion(item, proposer, policy)
    if policy.tier == Tier.COMMONS:
        ask_for_draft(promotion)
    else:
        item.review, item.nominate_at = Item.Review.PENDING, None
        save_item(item)
        approve_by_policy(promotion, policy)
    return promotion


def _show_to_reviewers(actor: Actor, item: Item) -> None:
    # A rejected item was nominated once, so reviewers have seen it and may bring it back.
    if not (is_open_to(actor, item.owner_id) or item.review == Item.Review.REJECTED):
        raise Forbidden("Only an item's owner can nominate it.")
    if item.owner_id == actor.user.id:
        own_quotes = item.evidence.filter(owner=actor.user, audience=Evidence.Audience.OWNER)
        own_quotes.update(audience=Evidence.Audience.REVIEWERS)


def _is_ripe(item: Item) -> bool:
    waiting = item.review == Item.Review.UNNOMINATED and item.status == Item.Status.ACTIVE
    return waiting and has_enough_conversations(item)


def _has_proved_out(item: Item, policy: Policy) -> bool:
    if item.tier != Tier.TEAM or not item.is_served:
        return False
    return (
        has_enough_corroborators(item, policy)
        and not is_disputed(item)
        and not is_about(item.claim.wording, policy.protected_topics)
        and not _is_adopted(item)
        # Once for each wording, so that a rejection or a withdrawal stands.
        and not item.promotions.filter(tier=Tier.COMMONS, nominated__original=item.claim.original_id)
        .exclude(note=UNFOUNDED)
        .exists()
    )


def _is_adopted(item: Item) -> bool:
    return Adoption.objects.filter(item=item).exists()
