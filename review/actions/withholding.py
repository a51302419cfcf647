"""Keeping a quote from members. Reviewers, and whoever said it, still read it."""

from collections.abc import Collection
from itertools import pairwise
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from core.access import Actor, get_or_refuse
from core.actions.projects import lock_project
from core.errors import Invalid
from knowledge.merges import twins_of
from knowledge.models import Claim, Evidence, Item, Tier
from knowledge.particulars import gives_away
from knowledge.queries import earlier_claims, get_item, quotes_open_to
from review.models import Promotion
from review.queries import require_person
from review.trail.recording import Act, record


@transaction.atomic
def set_withheld(actor: Actor, item_id: Any, quote_id: int, *, withheld: bool) -> Evidence:
    """A quote's words never change, so this needs no version. Showing it again never widens its audience."""
    require_person(actor)
    lock_project(actor.project)
    item = get_item(actor, item_id)
    evidence = get_or_refuse(_readable(actor, item), id=quote_id)
    if withheld != evidence.is_withheld:
        (_withhold if withheld else _clear)(actor, evidence)
    return evidence


def screen_quotes(
    actor: Actor,
    promotion: Promotion,
    seen: Collection[int],
    withhold: Collection[int],
    share: Collection[int],
) -> None:
    """With a verdict: does as the reviewer chose, and withholds other quotes that give away what was edited out.

    `seen` are the quotes that an approval would share. `share` spares a quote, but lifts no withholding.
    The caller holds the project's lock.
    """
    item = promotion.item
    chosen = _readable(actor, item).in_bulk([*withhold, *share])
    if unknown := {*withhold, *share} - chosen.keys():
        raise Invalid(
            f"This item has no quote {min(unknown)} that you may read. Take ids from evidence_refs."
        )
    for evidence in chosen.values():
        if not evidence.is_withheld:
            (_withhold if evidence.id in withhold else _clear)(actor, evidence)
    if promotion.tier != Tier.TEAM:
        return
    wordings = _history_of(promotion.claim)
    withheld = set(item.evidence.filter(is_withheld=True).values_list("quote", flat=True))
    sources = Item.objects.filter(id__in=item.evidence.values("merged_from")).select_related("claim")
    merged: dict[Any, list[Claim]] = {source.id: _history_of(source.claim) for source in sources}
    if len(wordings) == 1 and not withheld and not merged:
        return
    # Of what members read already, only this revision's own changes are in question.
    revised = wordings[: wordings.index(item.claim) + 1] if item.claim in wordings else wordings
    shared = item.evidence.filter(Q(id__in=seen) | Q(audience=Evidence.Audience.EVERYONE), is_withheld=False)
    for evidence in shared:
        is_new = evidence.audience != Evidence.Audience.EVERYONE or not promotion.is_revision
        is_said_again = is_new and evidence.quote in withheld and not evidence.cleared_at
        histories = [wordings, merged.get(evidence.merged_from_id, [])] if is_new else [revised]
        if is_said_again or any(_holds_edited_out(evidence, history) for history in histories):
            _withhold(actor, evidence)


def _history_of(claim: Claim) -> list[Claim]:
    return [claim, *earlier_claims(claim, claim.item.claims.all())]


def _holds_edited_out(evidence: Evidence, wordings: list[Claim]) -> bool:
    """`wordings` run from the latest to the earliest."""
    return any(
        gives_away(evidence.quote, before.wording.whole, wordings[0].wording.whole)
        for after, before in pairwise(wordings)
        if not evidence.cleared_at or after.created_at > evidence.cleared_at
    )


def _readable(actor: Actor, item: Item) -> QuerySet[Evidence]:
    return item.evidence.filter(quotes_open_to(actor))


def _withhold(actor: Actor, evidence: Evidence) -> None:
    """Also withholds the quote's copies on other items, so that no merge or split shows it again."""
    twins_of(evidence).update(is_withheld=True, cleared_at=None)
    evidence.is_withheld = True
    record(actor.user.id, Act.WITHHELD_QUOTE, evidence.item)


def _clear(actor: Actor, evidence: Evidence) -> None:
    if evidence.is_withheld:
        record(actor.user.id, Act.SHARED_QUOTE, evidence.item)
    evidence.is_withheld, evidence.cleared_at = False, timezone.now()
    evidence.save(update_fields=["is_withheld", "cleared_at"])
