"""Settling a dispute from a page, which holds only while the dispute stands as the page showed it."""

from collections.abc import Collection
from typing import Any

from django.db import transaction

from core.access import Actor
from core.actions.projects import lock_project
from core.errors import Conflict
from knowledge.models import Endorsement, Item
from knowledge.queries import get_item
from review.actions import resolving
from review.actions.editing import change_status
from review.actions.triage import as_shown
from review.outcomes import outcome_of_dismissal, outcome_of_request
from review.queries import require_person
from review.rivals import Shown

ACTIONS = ("dismiss", "archive", "keep_both", "supersede")


@transaction.atomic
def settle_dispute(
    actor: Actor, item_id: Any, action: str, other: Any, shown: Shown, flag_ids: list[int]
) -> str:
    """Gives what happened, in words. `flag_ids` are of the flags that were shown."""
    require_person(actor)
    lock_project(actor.project)
    item = get_item(actor, item_id)
    if action == "archive" and item.status == Item.Status.ARCHIVED:
        return f"“{item.claim.title}” was archived already."
    as_shown(actor, shown)
    if action == "dismiss":
        resolving.dismiss_flags(actor, item.id, flag_ids)
        return outcome_of_dismissal(item)
    if action == "keep_both":
        return outcome_of_request(resolving.keep_both(actor, item.id, other))
    require_open(flag_ids)
    if action == "archive":
        return outcome_of_request(change_status(actor, item.id, Item.Status.ARCHIVED, "It was flagged."))
    if not flag_ids and not resolving.are_in_conflict(item, get_item(actor, other)):
        raise Conflict(
            "A reviewer has chosen to keep both since this page was opened, so nothing was replaced.",
            code="stale",
        )
    return outcome_of_request(resolving.supersede(actor, item.id, other))


def require_open(flag_ids: Collection[int]) -> None:
    if Endorsement.objects.filter(id__in=flag_ids).open_flags().count() < len(set(flag_ids)):
        raise Conflict(
            "That flag has been dismissed or taken back since this page was opened, so nothing was changed.",
            code="stale",
        )
