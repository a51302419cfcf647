"""Taking a verdict back. It stays in the trail, beside its reviewer's signed retraction, and no longer counts.

This only ever lowers a tier, or returns to words that the gate had approved before.
"""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from core.access import Actor
from core.actions.projects import lock_project
from core.errors import Conflict
from knowledge.actions.claims import use_claim
from knowledge.actions.evidence import COUNTED
from knowledge.actions.items import save_item
from knowledge.models import Endorsement, Evidence, Item, Relation, Tier
from review.actions.deciding import retract, standing_of
from review.actions.publishing import replace_entry
from review.actions.requesting import take_back
from review.actions.resolving import reopen_contradictions
from review.actions.withdrawing import leave_commons, restore
from review.models import Promotion, Verdict
from review.queries import require_person
from review.queue.placing import place
from review.requests import Kind, waiting_requests
from review.trail.recording import Act

UNDO_WITHIN = timedelta(hours=1)


def undoable(actor: Actor) -> QuerySet[Verdict]:
    """The actor's own, the latest first."""
    recent = Verdict.objects.filter(reviewer=actor.user, created_at__gt=timezone.now() - UNDO_WITHIN)
    return recent.filter(promotion__project=actor.project, undo__isnull=False).order_by("-created_at")


@dataclass(frozen=True)
class LastDecision:
    # A verdict's batch, or the id of a merge that waits.
    batch: Any
    title: str


def last_decision(actor: Actor) -> LastDecision | None:
    """What the queue's Undo takes back."""
    verdict = undoable(actor).select_related("claim").first()
    since = verdict.created_at if verdict else timezone.now() - UNDO_WITHIN
    merges = waiting_requests(actor).filter(
        kind=Kind.MERGE, supports__reviewer=actor.user, supports__created_at__gt=since
    )
    if request := merges.order_by("supports__created_at").last():
        return LastDecision(request.id, request.item.claim.title)
    return LastDecision(verdict.batch, verdict.claim.title) if verdict else None


def undo(actor: Actor, batch: Any) -> list[Promotion]:
    """Puts back in the queue what was decided together, but for items that have changed since."""
    require_person(actor)
    reopened, refusal = [], None
    with transaction.atomic():
        lock_project(actor.project)
        if waiting_requests(actor).filter(id=batch, kind=Kind.MERGE).exists():
            return list(take_back(actor, batch).item.promotions.filter(status=Promotion.Status.PENDING))
        if not (verdict_ids := list(undoable(actor).filter(batch=batch).values_list("id", flat=True))):
            raise Conflict(
                "That was undone already, has been answered by another reviewer, or was over an hour ago.",
                code="too_late",
            )
        for verdict_id in verdict_ids:
            try:
                with transaction.atomic():
                    reopened.append(_take_back(actor, Verdict.objects.get(id=verdict_id)))
            except Conflict as conflict:
                refusal = conflict
        # Also where it failed, so that the decision before it comes within reach.
        Verdict.objects.filter(id__in=verdict_ids).update(undo=None)
    if refusal and not reopened:
        raise refusal
    return reopened


def _take_back(actor: Actor, verdict: Verdict) -> Promotion:
    promotion, item, was = verdict.promotion, verdict.promotion.item, verdict.undo
    assert was
    renominated = Q(is_revision=False, created_at__gt=promotion.created_at)
    reproposed = item.promotions.filter(
        Q(status=Promotion.Status.PENDING) | renominated, tier=promotion.tier
    ).exclude(id=promotion.id)
    later = promotion.verdicts.filter(created_at__gt=verdict.created_at, retraction__isnull=True)
    left = (was.get("standing"), verdict.claim_id, was["left"])
    is_as_left = (standing_of(item), promotion.claim_id, promotion.status) == left
    is_settled = promotion.status != Promotion.Status.PENDING
    if (is_settled or verdict.is_edit) and (since := later.first()):
        raise _refusal(verdict, f"{since.reviewer} has decided on it since")
    if not is_as_left or reproposed.exists():
        raise _refusal(verdict, "the item has changed since")
    earlier_wordings = [was.get(name) for name in ("proposed", "served", "entry")]
    if item.claims.filter(id__in=earlier_wordings, content="").exists():
        raise _refusal(verdict, "text has been erased from the wording before it")
    retract(actor, verdict, Act.UNDID)

    if promotion.status == Promotion.Status.ACCEPTED:
        _unapprove(promotion, was)
    if is_settled:
        _unlink(actor, item, was)
        if promotion.tier == Tier.TEAM and not promotion.is_revision:
            item.review, item.review_reason, item.reviewed_at = Item.Review.PENDING, "", None
        save_item(item)
    promotion.status, promotion.decided_at, promotion.claim_id = (
        Promotion.Status.PENDING,
        None,
        was["proposed"],
    )
    promotion.save()
    place(promotion)
    return promotion


def _refusal(verdict: Verdict, reason: str) -> Conflict:
    return Conflict(
        f"Your decision on “{verdict.claim.title}” cannot be undone, as {reason}. Change the item from its page.",
        code="item_changed",
    )


def _unapprove(promotion: Promotion, was: dict[str, Any]) -> None:
    item = promotion.item
    if promotion.is_retagging:
        use_claim(item, item.claims.get(id=was["served"]))
        item.evidence.filter(id__in=was["quotes"]).update(audience=Evidence.Audience.REVIEWERS)
        return
    if promotion.tier == Tier.COMMONS and was.get("entry"):
        replace_entry(item, item.claims.get(id=was["entry"]).wording)
        return
    if promotion.tier == Tier.COMMONS or item.tier != Tier.COMMONS:
        leave_commons(item, "The approval that it rested on was undone.")
    if promotion.tier == Tier.COMMONS:
        return
    if promotion.is_revision:
        Endorsement.objects.filter(item=item, claim__original=item.claim.original_id).update(counts=False)
        Endorsement.objects.filter(id__in=was["counted"]).update(counts=True)
    else:
        item.tier = Tier.LOCAL
    use_claim(item, item.claims.get(id=was["served"]))
    item.evidence.filter(id__in=was["quotes"]).update(audience=Evidence.Audience.REVIEWERS)


def _unlink(actor: Actor, item: Item, was: dict[str, Any]) -> None:
    """What the verdict did to other items."""
    replaced = [*was["would_supersede"], *was.get("superseded", ())]
    links = item.relations_out.filter(kind=Relation.Kind.SUPERSEDES, resolved_at=None, target__in=replaced)
    for link in links.select_related("target__claim"):
        restore(link.target, actor)
        # The restored item has taken back what was said of it meanwhile.
        item.refresh_from_db(fields=COUNTED)
    for other in Item.objects.filter(id__in=was["would_supersede"], purged_at=None):
        Relation.objects.get_or_create(source=item, target=other, kind=Relation.Kind.WOULD_SUPERSEDE)
    reopen_contradictions(item, was.get("kept", ()))
    if "copies" in was:
        restore(item, actor)
