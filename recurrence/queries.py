"""Reading repeats. Of a quote that the actor may not read, they learn only that it counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, F, Q, QuerySet, Window, prefetch_related_objects
from django.db.models.functions import RowNumber

from core.access import Actor
from core.roles import Ability
from core.text import MOST_COUNTED
from knowledge.models import Evidence, Item
from knowledge.queries import items_for, private_repeats, quotes_open_to
from recurrence.models import Outcome, Reason, Repeat
from review.models import Promotion

MOST_BESIDE = 3


def repeated_although_served(actor: Actor) -> QuerySet[Item]:
    """Served items whose wording failed, until a reviewer keeps, revises or archives them."""
    return failing_items(actor, Outcome.SERVED)


def repeated_and_never_served(actor: Actor) -> QuerySet[Item]:
    """Served items that did not reach an agent that needed them, until a reviewer has dealt with that."""
    return failing_items(actor, Outcome.UNSERVED)


def failing_items(actor: Actor, outcome: str) -> QuerySet[Item]:
    repeated = Repeat.objects.filter(project=actor.project, outcome=outcome, is_open=True).values("item")
    served = items_for(actor).filter(status=Item.Status.ACTIVE, review=Item.Review.APPROVED)
    # By a time that has no index, or SQLite would walk that index through every item.
    return served.filter(id__in=repeated).order_by("updated_at", "id")


def repeated_items(actor: Actor, outcome: str) -> QuerySet[Item]:
    """Every item with such a repeat, as the overview counts them: also those dealt with, and archived ones."""
    repeated = Repeat.objects.filter(project=actor.project, outcome=outcome).values("item")
    return items_for(actor).filter(id__in=repeated).order_by("-updated_at", "id")


def waiting_as(outcome: str) -> Q:
    """The quotes of the repeats that wait for a reviewer with this outcome."""
    return Q(repeat__outcome=outcome, repeat__is_open=True)


def count_failing(actor: Actor, outcome: str = Outcome.SERVED) -> int:
    """It stops where a page would show "99+"."""
    repeated = Repeat.objects.filter(project=actor.project, outcome=outcome, is_open=True)
    served = repeated.filter(item__status=Item.Status.ACTIVE, item__review=Item.Review.APPROVED)
    return served.values("item").distinct()[: MOST_COUNTED + 1].count()


def repeats_for(actor: Actor) -> QuerySet[Repeat]:
    """Those whose quote the actor may read, the latest first."""
    actor.require(Ability.READ)
    readable = Repeat.objects.filter(quotes_open_to(actor, "evidence__"))
    return readable.select_related("evidence__owner", "claim").order_by("-said_at", "-id")


@dataclass(frozen=True)
class Case:
    """An item with its repeats of one outcome."""

    item: Item
    outcome: str
    count: int
    # How many of them rest on each reason.
    reasons: dict[Reason, int]
    # How many of them the actor may not read.
    private: int
    latest: list[Repeat]
    # For a reviewer, the private quotes among those that wait. Not to be shown.
    splittable: list[Evidence]
    # Of a new wording that waits for review.
    revision_id: Any

    @property
    def has_more(self) -> bool:
        return self.count - self.private > len(self.latest)


def cases_of(actor: Actor, items: Sequence[Item], outcome: str, *, waiting: bool = True) -> list[Case]:
    """With `waiting`, of only the repeats that no reviewer has dealt with."""
    wanted = Q(outcome=outcome, is_open=True) if waiting else Q(outcome=outcome)
    counted = (
        Repeat.objects.filter(wanted, item__in=items)
        .values_list("item", "reason")
        .annotate(Count("id"), readable=Count("id", filter=quotes_open_to(actor, "evidence__")))
    )
    reasons: dict[Any, dict[Reason, int]] = {item.id: {} for item in items}
    private = dict.fromkeys(reasons, 0)
    for item_id, reason, count, readable in counted:
        reasons[item_id][Reason(reason)] = count
        private[item_id] += count - readable
    number = Window(RowNumber(), partition_by=F("item"), order_by=["-said_at", "-id"])
    numbered = repeats_for(actor).filter(wanted, item__in=items).annotate(number=number)
    latest = list(numbered.filter(number__lte=MOST_BESIDE))
    # A quote that one of the item's claims names cannot be split off.
    prefetch_related_objects(items, "claims")
    may_split = waiting and actor.can(Ability.REVIEW) and any(private.values())
    splittable = private_repeats(actor, items, waiting_as(outcome)) if may_split else {}
    pending = Promotion.objects.filter(item__in=items, is_revision=True, status=Promotion.Status.PENDING)
    revisions = dict(pending.values_list("item", "id"))
    return [
        Case(
            item,
            outcome,
            sum(reasons[item.id].values()),
            reasons[item.id],
            private[item.id],
            [one for one in latest if one.item_id == item.id],
            splittable.get(item.id, []),
            revisions.get(item.id),
        )
        for item in items
    ]
