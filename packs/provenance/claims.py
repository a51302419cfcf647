"""A claim and the verdicts on it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from django.template.defaultfilters import pluralize

from core import signing
from core.access import Actor
from core.errors import Invalid
from core.models import Key
from core.roles import Ability
from knowledge.models import Claim, Tier
from knowledge.queries import items_for
from knowledge.statements import wording_in
from packs.models import Entry
from packs.provenance.hops import Hop, State, page
from packs.provenance.quotes import add_quotes
from packs.signatures import fault_in_signature
from review.models import Promotion, Verdict


def claim_hops(
    actor: Actor, claim_ids: Sequence[str], quotes_each: int, entries: Sequence[Entry] = ()
) -> dict[str, Hop]:
    """By claim id. The caller has checked that they are of the actor's project. A pack gives its `entries`."""
    claims = list(Claim.objects.filter(id__in=claim_ids).select_related("item__claim", "key__user"))
    items = items_for(actor, as_admin=False).filter(id__in=[claim.item_id for claim in claims])
    visible = set(items.values_list("id", flat=True))
    verdicts = defaultdict(list)
    for verdict in Verdict.objects.filter(claim__in=claim_ids).select_related("promotion", "key__user"):
        verdicts[verdict.claim_id].append(verdict)
    # As on an item's page, and a pack's: an earlier wording may hold what was edited out.
    is_reviewer, me = actor.can(Ability.REVIEW), actor.user.id
    packed = {one.claim_id for one in entries if one.problem != Entry.Problem.UNAPPROVED}
    readable = {
        claim.id
        for claim in claims
        if claim.item_id in visible
        and (
            claim.id in packed
            or is_reviewer
            or claim.original_id == claim.item.claim.original_id
            or me in (claim.item.owner_id, claim.author_id)
        )
    }
    hops = {}
    for claim in claims:
        hop = hops[claim] = _claim_hop(claim, is_open=claim.id in readable)
        if claim.item_id in visible:
            hop.path = page(actor, "item", claim.item_id)
        hop.rests_on += _verdict_hops(actor, claim, verdicts[claim.id], hop)
    add_quotes(actor, hops, quotes_each)
    for claim, hop in hops.items():
        if not _is_purged(claim):
            hop.faults += _faults_in_approval(claim, verdicts[claim.id], in_pack=bool(entries))
    return {claim.id: hop for claim, hop in hops.items()}


def _is_purged(claim: Claim) -> bool:
    return not (claim.body or claim.title or claim.content)


def _claim_hop(claim: Claim, *, is_open: bool) -> Hop:
    hop, item = Hop("claim", claim.id, "A purged wording", "includes", address=claim.id), claim.item
    if _is_purged(claim):
        hop.unless_broken = State.PURGED
        return hop
    if fault := fault_in_signature("claim", claim, item.project_id):
        hop.faults.append(fault)
    elif wording_in(claim.body) != claim.wording:
        hop.faults.append("Its stored words are not those that were signed.")
    if not is_open:
        hop.label, hop.is_closed = "A wording that you may not read", True
        return hop
    hop.label, hop.text = claim.title, claim.content
    hop.detail = f"{claim.created_at:%Y-%m-%d}, signed by {claim.key.label}."
    if claim.original_id != item.claim.original_id:
        hop.detail += " The item has another wording now."
    elif not item.is_served:
        hop.detail += " The item is not approved." if item.tier == Tier.LOCAL else " The item is archived."
    return hop


def _faults_in_approval(claim: Claim, verdicts: list[Verdict], *, in_pack: bool) -> Iterator[str]:
    """Each verdict's own hop checks that it says what its columns do."""
    is_current = claim.id == claim.item.claim_id and claim.item.tier != Tier.LOCAL
    approvals = [
        one for one in verdicts if one.verdict == Verdict.Choice.APPROVE and one.promotion.tier == Tier.TEAM
    ]
    if not is_current and (not in_pack or any(one.retraction for one in approvals)):
        return
    standing = defaultdict(list)
    for one in approvals:
        if not one.retraction and one.promotion.status == Promotion.Status.ACCEPTED:
            standing[one.promotion].append(one.reviewer_id)
    if not any(
        (promotion.item_id, promotion.claim_id) == (claim.item_id, claim.id)
        and (None in reviewers or len(set(reviewers)) >= promotion.approvals_needed)
        for promotion, reviewers in standing.items()
    ):
        yield "It lacks the verdicts that approval needs."


def _verdict_hops(actor: Actor, claim: Claim, verdicts: list[Verdict], above: Hop) -> Iterator[Hop]:
    """Those that the actor may not read are one closed hop, which stays apart from any that is broken."""
    closed = 0
    for verdict in verdicts:
        hop = Hop("verdict", verdict.id, "A verdict", "decided by", is_closed=True)
        if _is_purged(claim) and not verdict.body:
            hop.unless_broken = State.PURGED
        else:
            hop.faults = _faults_in_verdict(verdict, claim.item.project_id)
        # As `review.queries.promotions_for` has it.
        is_theirs = actor.user.id in (verdict.promotion.proposer_id, claim.item.owner_id)
        if above.text and (actor.can(Ability.REVIEW) or (is_theirs and actor.can(Ability.CONTRIBUTE))):
            done = "Approved" if verdict.verdict == Verdict.Choice.APPROVE else "Rejected"
            hop.label = f"{done} by {verdict.key.label if verdict.reviewer_id else 'the policy'}"
            hop.detail = f"{verdict.created_at:%Y-%m-%d}, for the {verdict.promotion.tier}."
            hop.detail += " Undone since." if verdict.retraction else ""
            hop.path, hop.is_closed = f"{above.path}#decisions", False
        if hop.is_closed and hop.state is State.SOUND:
            closed += 1
        else:
            yield hop
    if closed:
        label, detail = f"{closed:,} verdict{pluralize(closed)}", "For reviewers and the item's owner."
        yield Hop("verdict", f"closed:{claim.id}", label, "decided by", detail, is_closed=True)


def _faults_in_verdict(verdict: Verdict, project_id: Any) -> list[str]:
    if fault := fault_in_signature("verdict", verdict, project_id):
        return [fault]
    if (verdict.body["promotion_id"], verdict.body["verdict"]) != (
        str(verdict.promotion_id),
        verdict.verdict,
    ):
        return ["What was signed is another verdict, or is of another promotion."]
    kind = Key.Kind.PERSON if verdict.reviewer_id else Key.Kind.PROJECT
    if (verdict.key.kind, verdict.key.user_id) != (kind, verdict.reviewer_id):
        return ["It is not signed with its reviewer's key."]
    try:
        if (
            verdict.retraction
            and signing.verify("retraction", verdict.retraction)["verdict"] != verdict.signature
        ):
            return ["Its retraction is of another verdict."]
    except Invalid as problem:
        return [problem.detail]
    return []
