"""Dealing with whatever maintenance lists. The actions called here check who may."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction

from core.access import Actor
from core.actions.projects import lock_project
from core.errors import Conflict, NotFound
from core.roles import Ability
from core.versions import require_version
from knowledge.actions.endorsing import Opinion, endorse
from knowledge.models import Endorsement, Item
from knowledge.queries import items_for
from packs.actions import packs
from packs.models import Pack
from packs.queries import packs_for
from recurrence.actions.settling import dismiss_repeats
from recurrence.models import Outcome
from review.actions.editing import change_status
from review.actions.resolving import dismiss_flags
from review.actions.settling import require_open
from review.models import ChangeRequest
from workbench.purge.actions import scrub_after_commit
from workbench.upkeep.queries import Look
from workbench.upkeep.sections import get_section

_REPEATED = {"repeated_served": Outcome.SERVED, "repeated_unserved": Outcome.UNSERVED}
# The lists that only a reviewer's word takes an item off.
SETTLED = ["contested", *_REPEATED]


@transaction.atomic
def reconfirm(
    actor: Actor,
    id: Any,
    *,
    claim_id: str = "",
    version: str | None = None,
    basis: str = "",
    settle: str = "",
    flag_ids: Sequence[int] = (),
) -> str:
    """Corroborates an item, or renews a pack. `settle` is one of SETTLED; without `flag_ids`, for every flag."""
    if isinstance(_as_shown(actor, id, claim_id), Pack):
        expires_at = packs.renew_pack(actor, id).expires_at
        return f"Renewed until {expires_at:%Y-%m-%d}." if expires_at else "That pack does not expire."
    endorse(actor, id, Opinion(Endorsement.Verdict.CORROBORATE, basis), version)
    if settle in _REPEATED:
        dismiss_repeats(actor, id, _REPEATED[settle])
    elif settle:
        dismiss_flags(actor, id, list(flag_ids) or None)
    if left := [kind for kind in SETTLED if get_section(kind).find(Look(actor)).filter(id=id).exists()]:
        return f"Confirmed. It stays listed as {' and '.join(left)} until a reviewer settles that."
    return "Confirmed."


@transaction.atomic
def archive(
    actor: Actor,
    id: Any,
    *,
    claim_id: str = "",
    version: str | None = None,
    reason: str = "",
    flag_ids: Sequence[int] = (),
) -> ChangeRequest | str:
    """A pack has no archive. It is deleted, or if a trial cites it, no longer offered."""
    subject = _as_shown(actor, id, claim_id)
    if isinstance(subject, Item):
        if subject.status == Item.Status.ACTIVE:
            require_version(version, subject.state, "This item")
            require_open(flag_ids)
        return change_status(actor, id, Item.Status.ARCHIVED, reason or "It came up in maintenance.")
    if subject.cited:
        packs.move_pack(actor, id, Pack.Catalog.ONE_OFF)
        return "The pack is now a one-off. It is kept, because a trial cites it."
    packs.delete_pack(actor, id)
    return "Pack deleted. Its items stay."


@transaction.atomic
def forget_searches(actor: Actor) -> None:
    actor.require(Ability.READ)
    if actor.project.gaps.filter(user=actor.user).delete()[0]:
        scrub_after_commit()


def _as_shown(actor: Actor, id: Any, claim_id: str) -> Item | Pack:
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    if item := items_for(actor).filter(id=id).first():
        if claim_id not in ("", item.claim_id):
            raise Conflict(
                f"The wording of “{item.claim.title}” has changed since it was shown. Read it again.",
                code="wording_changed",
            )
        return item
    if pack := packs_for(actor).prefetch_related(None).filter(id=id).first():
        return pack
    raise NotFound("There is no such item or pack.")
