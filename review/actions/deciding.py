"""The gate. Nothing else raises an item's tier or changes approved words."""

import uuid
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from django.db import transaction
from django.utils import timezone

from core import identities
from core.access import Actor
from core.actions.projects import lock_project
from core.errors import Conflict, Invalid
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
from review.actions.publishing import replace_entry
from review.actions.requesting import take_back_merges
from review.actions.resolving import carry_out_supersessions, replace_item, settle_as_both
from review.actions.retagging import save_retagged
from review.actions.withdrawing import withdraw_after_revision
from review.actions.withholding import screen_quotes
from review.commons.screening import private_details, refuse_private_details
from review.models import Policy, Promotion, Verdict
from review.queries import get_promotion, has_extras, is_barred_from, is_disputed, policy_of, require_person
from review.queue.placing import place
from review.queue.topics import is_about
from review.quorum import needed_for_effects
from review.rivals import KEEP, REPLACE, Choices, choices_in, count_choices, rivals_of
from review.trail.recording import Act, record
from review.turns import own_approval, refuse_own_words, require_pending, require_stances_seen, require_turn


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
    withhold: Collection[int] = (),
    share: Collection[int] = (),
    choices: Choices | None = None,
    version: str | None = None,
) -> Promotion:
    """`claim_id` is the wording that the reviewer saw. `edit` is approved in its place.

    `signed` stands for `verdict` and `basis` when the reviewer keeps their own key.
    Verdicts with the same `batch` are undone together. An approval shares the item's nominated quotes,
    or only those among `quotes`, the ids of the ones that were shown. It holds back those in `withhold`, and
    those that give away what was edited out, unless they are in `share`.

    `choices` settle the item's conflicts, once enough approvers have made the same ones. `version` is that of
    the other reviewers' stances as they were shown. Pages always give both. Without `choices`, conflicts stay open.
    """
    require_person(actor)
    lock_project(actor.project)
    promotion = get_promotion(actor, promotion_id)
    require_pending(promotion, claim_id, is_edit=edit is not None)
    refuse_own_words(actor, promotion)
    me = identities.identity_of(actor)
    signature = _sign(me, promotion, verdict, basis) if signed is None else _accept(actor, promotion, signed)
    rivals = rivals_of(promotion)
    if signature.envelope["body"]["verdict"] == Verdict.Choice.REJECT:
        require_turn(actor, promotion, rivals, None)
        require_stances_seen(actor, promotion, rivals, version)
        recorded = _reject(actor, promotion, signature, batch or uuid.uuid4())
        record(actor.user.id, Act.REJECTED, promotion.item, verdict=recorded)
        return promotion

    if edit and promotion.tier == Tier.COMMONS:
        edit = replace(edit, refs=())
    edit = edit if edit != promotion.claim.wording else None
    chosen = choices.among(rivals, promotion.claim.title) if choices else {}
    promotion.approvals_needed = max(
        promotion.approvals_needed, needed_for_effects(promotion, rivals, chosen)
    )
    require_turn(actor, promotion, rivals, None if edit else chosen)
    give_up_verdict(actor, promotion)
    take_back_merges(actor, promotion.item)
    seen = [quote for quote in _unshared_quotes(promotion.item) if quotes is None or quote in quotes]
    was = _before_deciding(promotion) | {"quotes": seen}
    if edit:
        # Earlier approvals were of other words, so they no longer count.
        promotion.claim = add_claim(promotion.item, edit, me, after=promotion.claim)
    if promotion.tier == Tier.COMMONS:
        refuse_private_details(promotion.item, promotion.claim.wording)
    screen_quotes(actor, promotion, seen, withhold, share)
    recorded = _record_for(
        actor, promotion, signature, is_edit=bool(edit), choices=chosen, batch=batch or uuid.uuid4()
    )
    record(actor.user.id, Act.APPROVED, promotion.item, verdict=recorded)
    counts, mine = count_choices(promotion, rivals), choices_in(recorded, rivals)
    promotion.is_disagreed = len(counts) > 1
    if counts[mine] >= promotion.approvals_needed:
        _approve(actor, promotion, recorded.basis, seen)
        was |= _settle_rivals(actor, promotion, rivals, mine, recorded.batch)
    else:
        for rival in (rival for rival in rivals if rival.claim.original_id in chosen):
            act = Act.CHOSE_REPLACE if chosen[rival.claim.original_id] == REPLACE else Act.CHOSE_KEEP
            record(actor.user.id, act, promotion.item, rival)
    _finish(promotion, recorded, was)
    return promotion


def turn_down(actor: Actor, promotion: Promotion, basis: str, batch: uuid.UUID) -> Verdict:
    """Rejects a proposal as part of a merge or a replacement, which the caller has cleared with the policy."""
    signature = _sign(identities.identity_of(actor), promotion, Verdict.Choice.REJECT, basis)
    return _reject(actor, promotion, signature, batch)


def approve_by_policy(promotion: Promotion, policy: Policy) -> None:
    """Approves a new promotion if the policy lets it through unread. The caller holds the project's lock."""
    if policy.mode == Policy.Mode.AUTOMATIC and _needs_no_person(promotion, policy):
        project = identities.project_itself(promotion.project_id)
        basis = "Approved automatically, by the project's policy."
        verdict = _record(promotion, _sign(project, promotion, Verdict.Choice.APPROVE, basis))
        record(None, Act.APPROVED, promotion.item, verdict=verdict)
        _raise_to_team(promotion, basis, _unshared_quotes(promotion.item))
        promotion.save()


def lower_approvals(actor: Actor, promotion: Promotion) -> None:
    """To what the policies now ask for. Accepts the promotion if its verdicts agree and are enough.

    The caller holds the project's lock.
    """
    rivals, approvals = rivals_of(promotion), promotion.standing_approvals
    for_effects = [needed_for_effects(promotion, rivals, verdict.choices) for verdict in approvals]
    needed = max([policy_of(promotion.project_id, promotion.tier).approvals, *for_effects])
    if needed >= promotion.approvals_needed:
        return
    promotion.approvals_needed = needed
    is_blocked = promotion.tier == Tier.COMMONS and private_details(promotion.item, promotion.claim.wording)
    counts = count_choices(promotion, rivals)
    if len(counts) == 1 and len(approvals) >= needed and not is_blocked:
        # Only the quotes that were there when a reviewer approved.
        seen = [quote for verdict in approvals for quote in (verdict.undo or {}).get("quotes", ())]
        record(actor.user.id, Act.LOWERED_POLICY, promotion.item)
        _approve(actor, promotion, "The policy was changed to ask for fewer approvals.", seen)
        _settle_rivals(actor, promotion, rivals, next(iter(counts)), uuid.uuid4())
    promotion.save()


def retract(actor: Actor, verdict: Verdict, act: Act) -> None:
    """The verdict stays on record, beside its reviewer's signed retraction, and no longer counts."""
    promotion = verdict.promotion
    named = {"promotion_id": str(promotion.id), "verdict": verdict.signature, "issued_at": timestamp()}
    verdict.retraction = identities.sign(identities.identity_of(actor), "retraction", **named).envelope
    verdict.undo = None
    verdict.save(update_fields=["retraction", "undo"])
    record(actor.user.id, act, promotion.item, verdict=verdict)
    promotion.is_disagreed = len(count_choices(promotion, rivals_of(promotion))) > 1
    promotion.save(update_fields=["is_disagreed"])


def give_up_verdict(actor: Actor, promotion: Promotion) -> None:
    """For a reviewer who has approved, and now chooses something else."""
    if earlier := own_approval(actor, promotion):
        retract(actor, earlier, Act.CHANGED_CHOICE)


def standing_of(item: Item) -> list[str]:
    """What must be as a verdict left it, for the verdict to be undone."""
    return [item.claim.original_id, item.tier, item.status]


def _needs_no_person(promotion: Promotion, policy: Policy) -> bool:
    item, claim = promotion.item, promotion.claim
    if promotion.tier != Tier.TEAM or promotion.is_revision or claim.key.kind != Key.Kind.EXTRACTOR:
        return False
    # The very quotes that the wording was made from: a person agreeing later does not vouch for a tool's text.
    said = {quote.digest for quote in item.evidence.filter(speaker=Speaker.HUMAN).only("salt", "quote")}
    sources = set(quotes_in(claim.body))
    return (
        bool(sources)
        and sources <= said
        and not is_about(claim.wording, policy.protected_topics)
        and not is_disputed(item)
        and not Promotion.objects.filter(has_extras(), id=promotion.id).exists()
        and not item.promotions.exclude(id=promotion.id).exists()
    )


def _reject(actor: Actor, promotion: Promotion, signature: Signed, batch: uuid.UUID) -> Verdict:
    give_up_verdict(actor, promotion)
    was = _before_deciding(promotion)
    verdict = _record_for(actor, promotion, signature, batch=batch)
    promotion.status, promotion.decided_at = Promotion.Status.REJECTED, timezone.now()
    # Any other rejection leaves the item as it was, so the requests that wait on the item stand.
    if promotion.tier == Tier.TEAM and not promotion.is_revision:
        _mark_reviewed(promotion, Item.Review.REJECTED, verdict.basis)
    _finish(promotion, verdict, was)
    return verdict


def _settle_rivals(
    actor: Actor, promotion: Promotion, rivals: Sequence[Item], choices: Sequence[str], batch: uuid.UUID
) -> dict[str, list[str]]:
    """Does what the approvers agreed on, and gives what undoing it takes."""
    item, kept, replaced = promotion.item, [], []
    for rival, choice in zip(rivals, choices, strict=True):
        if choice == KEEP:
            settle_as_both(actor, item, rival)
            kept.append(str(rival.id))
        elif choice == REPLACE and rival.is_served:
            replace_item(actor, rival, item)
            replaced.append(str(rival.id))
        elif choice == REPLACE:
            waiting = rival.promotions.get(status=Promotion.Status.PENDING)
            turn_down(actor, waiting, "It contradicts an item that was approved.", batch)
            record(actor.user.id, Act.REPLACED, rival, item)
    if promotion.tier == Tier.TEAM:
        carry_out_supersessions(actor, item, kept)
    return {"kept": kept, "superseded": replaced}


def _finish(promotion: Promotion, verdict: Verdict, was: dict[str, Any]) -> None:
    if promotion.draft == Promotion.Draft.WAITING:
        # A late draft must not replace what a person has decided on.
        promotion.draft = promotion.note = ""
    promotion.save()
    if promotion.status == Promotion.Status.PENDING:
        place(promotion)
    verdict.undo = was | {"standing": standing_of(promotion.item), "left": promotion.status}
    verdict.save(update_fields=["undo"])


def _before_deciding(promotion: Promotion) -> dict[str, Any]:
    """What an approval changes, by id."""
    item = promotion.item
    counted = Endorsement.objects.filter(item=item, publication=None, counts=True)
    planned = item.relations_out.filter(kind=Relation.Kind.WOULD_SUPERSEDE)
    return {
        "proposed": promotion.claim_id,
        "served": item.claim_id,
        "entry": item.publications.filter(retirement=None).values_list("claim", flat=True).first(),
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
    verdict = signed.envelope["body"]["verdict"]
    return promotion.verdicts.create(**signed.columns, claim=promotion.claim, verdict=verdict, **fields)


def _record_for(actor: Actor, promotion: Promotion, signed: Signed, **fields: Any) -> Verdict:
    own_claim = promotion.nominated.author_id == actor.user.id and not is_barred_from(actor, promotion)
    return _record(promotion, signed, reviewer=actor.user, own_claim=own_claim, **fields)


def _approve(actor: Actor, promotion: Promotion, reason: str, quotes: list[int]) -> None:
    if promotion.tier == Tier.COMMONS:
        _publish(actor, promotion)
    elif promotion.is_revision:
        _revise(actor, promotion, quotes)
    else:
        _raise_to_team(promotion, reason, quotes)


def _raise_to_team(promotion: Promotion, reason: str, quotes: list[int]) -> None:
    _serve(promotion, quotes)
    promotion.item.tier = Tier.TEAM
    _mark_reviewed(promotion, Item.Review.APPROVED, reason)


def _revise(actor: Actor, promotion: Promotion, quotes: list[int]) -> None:
    item = promotion.item
    is_retagged = promotion.claim.original_id == item.claim.original_id
    _serve(promotion, quotes)
    if is_retagged:
        save_retagged(item)
        return
    Endorsement.objects.filter(item=item).update(counts=False)
    save_item(item)
    withdraw_after_revision(actor, item, promotion.approvals)


def _publish(actor: Actor, promotion: Promotion) -> None:
    """The team keeps its own wording, with the specifics that it needs."""
    item = promotion.item
    promotion.status, promotion.decided_at = Promotion.Status.ACCEPTED, timezone.now()
    if item.tier == Tier.COMMONS:
        record(actor.user.id, Act.CORRECTED_ENTRY, item)
    replace_entry(item, promotion.claim.wording)
    item.tier = Tier.COMMONS
    save_item(item)


def _serve(promotion: Promotion, quotes: list[int]) -> None:
    """The caller saves the item."""
    item = promotion.item
    promotion.status, promotion.decided_at = Promotion.Status.ACCEPTED, timezone.now()
    item.nominate_at = promotion.decided_at
    use_claim(item, promotion.claim)
    item.evidence.filter(id__in=quotes).update(audience=Evidence.Audience.EVERYONE)


def _mark_reviewed(promotion: Promotion, review: Item.Review, reason: str) -> None:
    item = promotion.item
    item.review, item.review_reason, item.reviewed_at = review, reason, promotion.decided_at
    save_item(item)
