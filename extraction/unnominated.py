"""Why items that were found are not in the review queue. Only counts, as the items are private."""

from dataclasses import dataclass

from django.db.models import Exists, OuterRef, QuerySet

from core.access import Actor, nominates_automatically
from core.text import MOST_COUNTED
from extraction.models import Backfill
from goals.models import Goal
from knowledge.models import Evidence, Item
from traces.queries import open_to


@dataclass(frozen=True)
class Unnominated:
    """Each count stops one past MOST_COUNTED."""

    own: int
    others: int
    # Above 1, it is a second reason for waiting.
    conversations_needed: int


def unnominated_of_goal(actor: Actor, goal: Goal) -> Unnominated:
    return _count(actor, goal, _waiting(goal))


def unnominated_of_backfill(actor: Actor, backfill: Backfill) -> Unnominated:
    items = _waiting(backfill.goal).filter(created_at__gte=backfill.created_at)
    if backfill.finished_at:
        items = items.filter(created_at__lte=backfill.finished_at)
    quoted = Evidence.objects.filter(
        item=OuterRef("id"), conversation__runs__backfill=backfill, conversation__runs__new_items__gt=0
    )
    return _count(actor, backfill.goal, items.filter(Exists(quoted)) if backfill.new_items else items.none())


def _waiting(goal: Goal) -> QuerySet[Item]:
    return goal.project.items.filter(
        review=Item.Review.UNNOMINATED,
        status=Item.Status.ACTIVE,
        purged_at=None,
        goal_version__goal=goal,
    )


def _count(actor: Actor, goal: Goal, items: QuerySet[Item]) -> Unnominated:
    # The next sweep is about to nominate some, which therefore wait for nobody.
    due = Item.objects.filter(nominate_at__isnull=False).order_by("nominate_at")
    for owner_id in set(due.values_list("owner", flat=True)[: MOST_COUNTED + 1]):
        if goal.min_conversations == 1 and nominates_automatically(goal.project, owner_id):
            items = items.exclude(nominate_at__isnull=False, owner=owner_id)
    own, others = (
        part.values("id")[: MOST_COUNTED + 1].count()
        for part in (items.filter(open_to(actor)), items.exclude(open_to(actor)))
    )
    return Unnominated(own, others, goal.min_conversations)
