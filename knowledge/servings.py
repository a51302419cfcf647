"""The record of which approved wordings reached whom, when, and in which conversation."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import Exists, F, OuterRef, Prefetch, Q, QuerySet
from django.utils import timezone

from core import erasures
from core.access import Actor, get_or_refuse
from core.roles import Ability
from knowledge.models import Claim, Delivery, Evidence, Item, Serving, Tier
from knowledge.queries import get_item
from traces.models import Conversation
from traces.queries import conversations_for, is_open_to

_ROWS_AT_ONCE = 2000


def record(actor: Actor, channel: str, claims: Sequence[tuple[Any, str]], **details: Any) -> None:
    """`claims` are pairs of item id and claim id, in the order served. `details` are a Delivery's fields."""
    if not claims:
        return
    # A door records this once its reply is sent, and has stopped following erasures by then.
    with erasures.following(actor.project), transaction.atomic():
        delivery = Delivery.objects.create(
            project=actor.project, user=actor.user, channel=channel, item_count=len(claims), **details
        )
        at = delivery.created_at
        servings = (
            Serving(delivery=delivery, position=position, item_id=item_id, claim_id=claim_id, served_at=at)
            for position, (item_id, claim_id) in enumerate(claims)
        )
        Serving.objects.bulk_create(servings, _ROWS_AT_ONCE)


def record_once(actor: Actor, channel: str, items: QuerySet[Item]) -> None:
    """For files that stay on a machine. Another clone or CI run of the same person adds no rows."""
    had = Serving.objects.filter(
        item=OuterRef("id"),
        claim__original=OuterRef("claim__original"),
        delivery__user=actor.user,
        delivery__channel=channel,
    )
    record(actor, channel, list(items.filter(~Exists(had)).values_list("id", "claim")))


def report(actor: Actor, *, id: Any, channel: str, claim_ids: list[str], **details: Any) -> bool:
    """What a client showed an agent by itself. Returns whether this was news. Unapproved claims are left out."""
    actor.require(Ability.READ)
    approved = Claim.objects.filter(item__project=actor.project, id__in=claim_ids).exclude(
        item__tier=Tier.LOCAL
    )
    items = dict(approved.values_list("id", "item"))
    details["created_at"] = min(details.get("created_at") or timezone.now(), timezone.now())
    claims = [(items[one], one) for one in dict.fromkeys(claim_ids) if one in items]
    try:
        record(actor, channel, claims, id=id, **details)
    except IntegrityError:
        return False
    # A report may arrive after the conversation that it is about has been read.
    said_since = Evidence.objects.filter(item__in=items.values(), said_at__gte=details["created_at"])
    Item.objects.filter(id__in=said_since.values("item")).update(recount_at=timezone.now())
    return bool(claims)


def deliveries_for(
    actor: Actor, *, item: Any = None, conversation: Any = None, channel: str = "", items_each: int
) -> QuerySet[Delivery]:
    """Newest first, each with its first servings as `listed`. Reviewers see everyone's, and others their own."""
    actor.require(Ability.READ)
    deliveries = Delivery.objects.filter(project=actor.project)
    if not actor.can(Ability.REVIEW):
        deliveries = deliveries.filter(user=actor.user)
    if channel:
        deliveries = deliveries.filter(channel=channel)
    if conversation:
        shown = get_or_refuse(conversations_for(actor), id=conversation)
        deliveries = deliveries.filter(conversation_key=shown.external_id)
        deliveries = deliveries.filter(user=shown.owner_id) if shown.owner_id else deliveries
    order = "-created_at"
    servings = Serving.objects.filter(position__lt=items_each)
    if item:
        servings = Serving.objects.filter(item=get_item(actor, item))
        # In the order of the servings' own index, which spares sorting all of them.
        deliveries = deliveries.filter(servings__item=item).annotate(served_at=F("servings__served_at"))
        order = "-served_at"
    listed = Prefetch("servings", servings.select_related("claim").order_by("position"), to_attr="listed")
    return deliveries.select_related("user").prefetch_related(listed).order_by(order)


def conversations_of(actor: Actor, deliveries: Iterable[Delivery]) -> dict[Any, Conversation]:
    """By delivery id, those that have arrived and that the actor may read."""
    deliveries = [one for one in deliveries if one.conversation_key]
    arrived = Conversation.objects.filter(
        Q(owner=None) | Q(owner=actor.user),
        project=actor.project,
        external_id__in=[one.conversation_key for one in deliveries],
    )
    known = {(one.external_id, one.owner_id): one for one in arrived if is_open_to(actor, one.owner_id)}
    found = {
        one.id: known.get((one.conversation_key, one.user_id)) or known.get((one.conversation_key, None))
        for one in deliveries
    }
    return {delivery_id: conversation for delivery_id, conversation in found.items() if conversation}
