"""Changing a project's entry in the commons, and leaving the team's own wording as it is."""

from dataclasses import replace
from typing import Any

from django.db import transaction

from core.access import Actor
from core.actions.projects import lock_project
from core.errors import Conflict, Invalid
from core.identities import identity_of
from core.versions import require_version
from knowledge.actions.claims import add_claim
from knowledge.models import Tier
from knowledge.queries import get_item
from knowledge.wording import Wording
from review.actions.withdrawing import withdraw_from_commons
from review.commons.queries import entry_of, get_entry_of
from review.commons.screening import refuse_private_details
from review.models import ChangeRequest, Promotion
from review.queries import policy_of, require_person
from review.queue.placing import place


@transaction.atomic
def correct_entry(actor: Actor, item_id: Any, wording: Wording, version: str | None = None) -> Promotion:
    """Proposes new words for the item's entry, which stands until they are approved. `version` is the entry's."""
    require_person(actor)
    lock_project(actor.project)
    item = get_item(actor, item_id)
    entry, wording = get_entry_of(item), replace(wording, refs=())
    pending = item.promotions.filter(tier=Tier.COMMONS, status=Promotion.Status.PENDING).first()
    if pending and pending.claim.wording == wording:
        return pending
    require_version(version, entry.state, "This entry")
    if pending:
        raise Conflict(
            "Another correction of this entry is waiting. Edit or reject that one under Review.",
            code="revision_pending",
        )
    if wording == entry.claim.wording:
        raise Invalid("Those are the entry's words already.")
    refuse_private_details(item, wording)
    claim = add_claim(item, wording, identity_of(actor))
    promotion = item.promotions.create(
        project=actor.project,
        tier=Tier.COMMONS,
        nominated=claim,
        claim=claim,
        proposer=actor.user,
        approvals_needed=policy_of(actor.project.id, Tier.COMMONS).approvals,
    )
    place(promotion)
    return promotion


@transaction.atomic
def withdraw_entry(actor: Actor, item_id: Any, version: str | None = None) -> ChangeRequest:
    """`version` is the entry's, which a correction changes though the item's stays."""
    require_person(actor)
    lock_project(actor.project)
    if entry := entry_of(get_item(actor, item_id)):
        require_version(version, entry.state, "This entry")
    return withdraw_from_commons(actor, item_id)
