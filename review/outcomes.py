"""What to tell a reviewer who has just decided. Pages, the API and the command line say the same."""

from django.template.defaultfilters import pluralize

from knowledge.models import Evidence, Item, Tier
from knowledge.queries import opposing
from review.models import ChangeRequest, Decision, Policy, Promotion
from review.quorum import is_out_of_reach, reviewer_ids
from review.requests import Kind, Policies, waiting_about
from review.rivals import MOST_RIVALS, rivals_of, titles_of
from review.stances import stances_on
from review.trail.recording import Act

_DONE = {
    Kind.ARCHIVE: "Archived {item}. Its page can restore it.",
    Kind.RESTORE: "Restored {item}.",
    Kind.REPLACE: "Replaced {item} with {other}.",
    Kind.KEEP_BOTH: "Kept both {item} and {other}.",
    Kind.MERGE: "Merged into: {other_title}",
    Kind.WITHDRAW: "Withdrew {item} from the commons. The team keeps it.",
}


def outcome_of_request(request: ChangeRequest) -> str:
    if request.is_waiting:
        return _waiting(request)
    if request.status != ChangeRequest.Status.DONE:
        return f"The request to {request.in_words} is {request.standing_in_words}."
    other_title = request.other.claim.title if request.other else ""
    done = _DONE[Kind(request.kind)].format(
        item=f"“{request.item.claim.title}”", other=f"“{other_title}”", other_title=other_title
    )
    if request.kind == Kind.RESTORE and request.item.tier != Tier.LOCAL:
        return f"{done} {_still_contradicted(request.item)}".strip()
    return done


def outcome_of_verdict(promotion: Promotion) -> str:
    title = promotion.claim.title
    if promotion.status == Promotion.Status.REJECTED:
        return f"Rejected: {title}"
    if promotion.status == Promotion.Status.ACCEPTED and promotion.tier == Tier.COMMONS:
        return f"Approved: {title}"
    if promotion.status == Promotion.Status.ACCEPTED:
        item = promotion.item
        notes = [_replaced_by(promotion), _still_contradicted(item), _entry_left_by(item), _withheld_on(item)]
        said = " ".join(filter(None, notes))
        return f"Approved “{title}”. {said}" if said else f"Approved: {title}"
    if not promotion.is_disagreed:
        return f"Approved, and waiting for another reviewer: {title}"
    return f"Reviewers disagree, so “{title}” stays open. Any of you can choose again."


def disagreement_on(promotion: Promotion) -> list[str]:
    """A sentence for each side of a disagreement that is still open."""
    if not promotion.is_disagreed or promotion.status != Promotion.Status.PENDING:
        return []
    return [f"{name} {stance}." for name, stance in stances_on(promotion, rivals_of(promotion)).items()]


def outcome_of_policy(policy: Policy) -> str:
    pending = policy.project.promotions.filter(status=Promotion.Status.PENDING, tier=policy.tier)
    if count := pending.filter(approvals_needed__lt=policy.approvals).count():
        return (
            f"Saved. {count:,} item{pluralize(count, ' was,s were')} already waiting, "
            f"and still need{pluralize(count, 's,')} fewer approvals."
        )
    return "Saved."


def outcome_of_dismissal(item: Item) -> str:
    """The reviewer may not have seen that another has answered the same flag with a request."""
    if request := waiting_about(item).filter(item=item).first():
        return f"Dismissed the flag. A request to {request.in_words} still waits. Answer it under Requests."
    return f"Dismissed the flag. “{item.claim.title}” stays as it is."


def _waiting(request: ChangeRequest) -> str:
    needed = Policies(request.project_id).needed_to(request.kind, request.item)
    missing = max(needed - len(request.supports.all()), 1)
    said = (
        f"Nothing has changed yet. The request to {request.in_words} waits for "
        f"{missing} more reviewer{pluralize(missing)}, under Review."
    )
    if is_out_of_reach(request, needed, reviewer_ids(request.project)):
        return f"{said} The project has too few: an admin can add one, or lower the number in the policy."
    return said


def _replaced_by(promotion: Promotion) -> str:
    decisions = Decision.objects.filter(
        other=promotion.item, act=Act.REPLACED, created_at__gte=promotion.decided_at
    )
    replaced = [
        decision.item for decision in decisions.select_related("item__claim").order_by("id")[:MOST_RIVALS]
    ]
    return f"It replaces {titles_of(replaced)}." if replaced else ""


def _entry_left_by(item: Item) -> str:
    if item.tier == Tier.COMMONS and waiting_about(item).filter(kind=Kind.WITHDRAW).exists():
        return "Its entry stays in the commons until another reviewer agrees to withdraw it, under Requests."
    return ""


def _withheld_on(item: Item) -> str:
    if count := item.evidence.filter(is_withheld=True).exclude(audience=Evidence.Audience.OWNER).count():
        quotes = f"{count} quote{pluralize(count, ' is,s are')}"
        return (
            f"{quotes} withheld from members. The item's page can show {pluralize(count, 'it,them')} again."
        )
    return ""


def _still_contradicted(item: Item) -> str:
    served = Item.objects.exclude(tier=Tier.LOCAL).select_related("claim")
    if others := list(opposing(item, served)[:MOST_RIVALS]):
        return f"It contradicts {titles_of(others)}. Both are served until that is settled under Flagged."
    return ""
