"""The gate. Nothing else raises an item's tier or changes approved words."""

import uuid
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from django.db import transaction
from django.utils import timezone

from core import identities
from core.access import Actor
from core.actions.projects import lock_project
from core.errors import Conflict, Forbidden, Invalid
from core.identities import Identity, Signed
from core.models import Key
from core.redaction import redact
from core.signing import timestamp
from core.speakers import Speaker
from knowledge.actions.claims import add_claim, use_claim
from knowledge.actions.items import save_item
from knowledge.models import Endorsement, Evidence, Item, Relation, Tier
from knowledge.statements import quotes_in
from knowledge.wording import Wording
from review.actions.publishing import publish
from review.actions.resolving import carry_out_supersessions
from review.actions.retagging import save_retagged
from review.actions.withdrawing import leave_commons
from review.commons.screening import private_details, refuse_private_details
from review.models import Policy, Promotion, Verdict
from review.queries import get_promotion, has_decided, is_barred_from, is_disputed, require_person
from review.queue.placing import place
from review.queue.topics import is_about
from review.trail.recording import Act, record


@transaction.atomic
def decide(
    actor: Actor,
    promotion_id: Any,
    verdict: str = "",
    basis: str = "",
    *,
    claim_id: str = "",
    edit: Wording | None = None,
    signed: Any = None,
    batch: uuid.UUID | None = None,
    quotes: Collection[int] | None = None,
) -> Promotion:
    """`claim_id` is the wording that the reviewer saw. `edit` is approved in its place.

    `signed` stands for `verdict` and `basis` when the reviewer keeps their own key.
    Verdicts with the same `batch` are undone together. An approval shares the item's nominated quotes,
    or only those among `quotes`, the ids of the ones that were shown.
    """
    require_person(actor)
    lock_project(actor.project)
    promotion = get_promotion(actor, promotion_id)
    _check_turn(actor, promotion, claim_id, is_edit=edit is not None)
    me = identities.identity_of(actor)
    signature = _sign(me, promotion, verdict, basis) if signed is None else _accept(actor, promotion, signed)
    approved = signature.envelope["body"]["verdict"] == Verdict.Choice.APPROVE

    seen = [one for one in _unshared_quotes(promotion.item) if quotes is None or one in quotes]
    was = _before_deciding(promotion) | {"quotes": seen}
    if edit and promotion.tier == Tier.COMMONS:
        edit = replace(edit, refs=())
    is_edit = False
    if approved and edit and edit != promotion.claim.wording:
        # Earlier approvals were of other words, so they no longer count.
        promotion.claim, is_edit = add_claim(promotion.item, edit, me, after=promotion.claim), True
    if approved and promotion.tier == Tier.COMMONS:
        refuse_private_details(promotion.item, promotion.claim.wording)
    own_claim = promotion.nominated.author_id == actor.user.id
    recorded = _record(promotion, signature, reviewer=actor.user, is_edit=is_edit, own_claim=own_claim)
    if not approved or promotion.approvals >= promotion.approvals_needed:
        _settle(promotion, approved, recorded.basis, seen)
        if approved and promotion.tier == Tier.TEAM:
            carry_out_supersessions(actor, promotion.item)
    if promotion.draft == Promotion.Draft.WAITING:
        # A late draft must not replace what a person has decided on.
        promotion.draft = promotion.note = ""
    promotion.save()
    if promotion.status == Promotion.Status.PENDING:
        place(promotion)
    recorded.undo = was | {"change": promotion.item.change, "left": promotion.status}
    recorded.batch = batch or recorded.batch
    recorded.save(update_fields=["undo", "batch"])
    return promotion


def approve_by_policy(promotion: Promotion, policy: Policy) -> None:
    """Approves a new promotion if the policy lets it through unread. The caller holds the project's lock."""
    if policy.mode == Policy.Mode.AUTOMATIC and _needs_no_person(promotion, policy):
        project = identities.project_itself(promotion.project_id)
        basis = "Approved automatically, by the project's policy."
        _record(promotion, _sign(project, promotion, Verdict.Choice.APPROVE, basis))
        _settle(promotion, True, basis, _unshared_quotes(promotion.item))
        promotion.save()


def lower_approvals(actor: Actor, promotion: Promotion, needed: int) -> None:
    """Accepts it if the verdicts already given are now enough. The caller holds the project's lock."""
    promotion.approvals_needed = needed
    is_blocked = promotion.tier == Tier.COMMONS and private_details(promotion.item, promotion.claim.wording)
    if promotion.approvals >= needed and not is_blocked:
        # Only the quotes that were there when a reviewer approved.
        seen = [one for given in promotion.standing_approvals for one in (given.undo or {}).get("quotes", ())]
        _settle(promotion, True, "The policy was changed to ask for fewer approvals.", seen)
        if promotion.tier == Tier.TEAM:
            carry_out_supersessions(actor, promotion.item)
    promotion.save()


def _needs_no_person(promotion: Promotion, policy: Policy) -> bool:
    item, claim = promotion.item, promotion.claim
    if promotion.tier != Tier.TEAM or promotion.is_revision or claim.key.kind != Key.Kind.EXTRACTOR:
        return False
    # The very quotes that the wording was made from: a person agreeing later does not vouch for a tool's text.
    said = {one.digest for one in item.evidence.filter(speaker=Speaker.HUMAN).only("salt", "quote")}
    sources = set(quotes_in(claim.body))
    return (
        bool(sources)
        and sources <= said
        and not is_about(claim.wording, policy.protected_topics)
        and not is_disputed(item)
        and not item.promotions.exclude(id=promotion.id).exists()
    )


def _check_turn(actor: Actor, promotion: Promotion, claim_id: str, *, is_edit: bool) -> None:
    if promotion.status != Promotion.Status.PENDING:
        raise Conflict(f"This was already {promotion.status}.", code="already_decided")
    # A model's draft that arrived while the reviewer was writing their own must not cost them theirs.
    overtaken = is_edit and claim_id == promotion.nominated_id and promotion.claim.author_id is None
    if claim_id and claim_id != promotion.claim_id and not overtaken:
        raise Conflict("The wording has changed since it was shown. Read it again.", code="wording_changed")
    if is_barred_from(actor, promotion):
        raise Forbidden("You wrote this wording, so another reviewer must decide.", code="own_claim")
    if has_decided(actor, promotion):
        raise Conflict("You have given your verdict. It waits for another reviewer.", code="already_reviewed")


def _before_deciding(promotion: Promotion) -> dict[str, Any]:
    """What an approval changes, by id."""
    item = promotion.item
    counted = Endorsement.objects.filter(item=item, publication=None, counts=True)
    planned = item.relations_out.filter(kind=Relation.Kind.WOULD_SUPERSEDE)
    return {
        "proposed": promotion.claim_id,
        "served": item.claim_id,
        "counted": list(counted.values_list("id", flat=True)),
        "would_supersede": [str(target) for target in planned.values_list("target", flat=True)],
    }


def _unshared_quotes(item: Item) -> list[int]:
    return list(item.evidence.filter(audience=Evidence.Audience.REVIEWERS).values_list("id", flat=True))


def _sign(who: Identity, promotion: Promotion, verdict: str, basis: str) -> Signed:
    fields = {"promotion_id": str(promotion.id), "verdict": str(verdict), "basis": redact(basis)}
    return identities.sign(who, "verdict", **fields, issued_at=timestamp())


def _accept(actor: Actor, promotion: Promotion, envelope: Any) -> Signed:
    signed = identities.accept(actor, "verdict", envelope)
    if envelope["body"]["promotion_id"] != str(promotion.id):
        raise Invalid("The signed verdict is for another promotion.", code="wrong_promotion")
    if promotion.verdicts.filter(signature=envelope["signature"]).exists():
        raise Conflict("That verdict was given on an earlier wording.", code="wording_changed")
    return signed


def _record(promotion: Promotion, signed: Signed, **fields: Any) -> Verdict:
    choice = signed.envelope["body"]["verdict"]
    verdict = promotion.verdicts.create(**signed.columns, claim=promotion.claim, verdict=choice, **fields)
    act = Act.APPROVED if choice == Verdict.Choice.APPROVE else Act.REJECTED
    record(verdict.reviewer_id, act, promotion.item, verdict=verdict)
    return verdict


def _settle(promotion: Promotion, approved: bool, reason: str, quotes: list[int]) -> None:
    promotion.status = Promotion.Status.ACCEPTED if approved else Promotion.Status.REJECTED
    promotion.decided_at = timezone.now()
    item = promotion.item
    is_retagged = promotion.is_revision and promotion.claim.original_id == item.claim.original_id
    if approved and promotion.tier == Tier.COMMONS:
        # The team keeps its own wording, with the specifics that it needs.
        publish(item, promotion.claim.wording)
        item.tier = Tier.COMMONS
    elif approved:
        if promotion.is_revision and not is_retagged:
            leave_commons(item, "The item was revised.")
            Endorsement.objects.filter(item=item).update(counts=False)
        if not promotion.is_revision:
            item.tier = Tier.TEAM
        item.nominate_at = promotion.decided_at
        use_claim(item, promotion.claim)
        item.evidence.filter(id__in=quotes).update(audience=Evidence.Audience.EVERYONE)
    if promotion.tier == Tier.TEAM and not promotion.is_revision:
        item.review = Item.Review.APPROVED if approved else Item.Review.REJECTED
        item.review_reason, item.reviewed_at = reason, promotion.decided_at
    (save_retagged if is_retagged else save_item)(item)
