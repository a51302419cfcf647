"""What people do about repeats. None of it changes an item."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from core.access import Actor, get_or_refuse
from core.actions.projects import audit, lock_project
from core.errors import Invalid
from core.roles import Ability
from knowledge.models import Evidence, Item
from knowledge.queries import get_item
from recurrence.models import FAILURES, Outcome, Repeat
from review.queries import require_person
from review.trail.recording import Act, record


@transaction.atomic
def dismiss_repeats(actor: Actor, item_id: Any, outcome: str = Outcome.SERVED) -> Item:
    """Takes the item off that list until someone says it afresh. The repeats stay in its timeline and the rates."""
    require_person(actor)
    if outcome not in FAILURES:
        raise Invalid(f"The outcome is {' or '.join(FAILURES)}.")
    lock_project(actor.project)
    item, now = get_item(actor, item_id), timezone.now()
    if item.repeats.filter(outcome=outcome, is_open=True).update(is_open=False):
        item.dismissals.update_or_create(outcome=outcome, defaults={"user": actor.user, "dismissed_at": now})
        record(actor.user.id, Act.DISMISSED_REPEATS, item)
        audit(actor, "dismissed repeats", str(item.id))
    return item


@transaction.atomic
def show_to_reviewers(actor: Actor, repeat_id: Any) -> Repeat:
    """As nominating does for a new item: only whoever said it can."""
    require_person(actor, Ability.CONTRIBUTE)
    lock_project(actor.project)
    repeat = get_or_refuse(actor.project.repeats.filter(evidence__owner=actor.user), id=repeat_id)
    private = Evidence.objects.filter(id=repeat.evidence_id, audience=Evidence.Audience.OWNER)
    private.update(audience=Evidence.Audience.REVIEWERS)
    return repeat
