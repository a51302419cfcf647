"""Whether a reviewer may give a verdict now. Callers hold the project's lock."""

from collections.abc import Sequence

from core.access import Actor
from core.errors import Conflict, Forbidden
from core.versions import version_of
from knowledge.models import Item
from review.models import Promotion, Verdict
from review.queries import is_barred_from
from review.rivals import choices_in, count_choices
from review.stances import stances_on


def require_pending(promotion: Promotion, claim_id: str, *, is_edit: bool = False) -> None:
    if promotion.status != Promotion.Status.PENDING:
        raise Conflict(_already_decided(promotion), code="already_decided")
    # A model's draft that arrived while the reviewer was writing their own must not cost them theirs.
    overtaken = is_edit and claim_id == promotion.nominated_id and promotion.claim.author_id is None
    if claim_id and claim_id != promotion.claim_id and not overtaken:
        raise Conflict("The wording has changed since it was shown. Read it again.", code="wording_changed")


def _already_decided(promotion: Promotion) -> str:
    last = promotion.verdicts.filter(retraction__isnull=True).last()
    is_theirs = last and (last.verdict == Verdict.Choice.APPROVE) == (
        promotion.status == Promotion.Status.ACCEPTED
    )
    if last and last.reviewer and is_theirs:
        return f"This was already {promotion.status} by {last.reviewer}."
    return f"This was already {promotion.status}. {promotion.note}".strip()


def refuse_own_words(actor: Actor, promotion: Promotion) -> None:
    if is_barred_from(actor, promotion):
        raise Forbidden("You wrote this wording, so another reviewer must decide.", code="own_claim")


def require_turn(
    actor: Actor, promotion: Promotion, rivals: Sequence[Item], chosen: dict[str, str] | None
) -> None:
    """A reviewer decides once, unless there is something to agree on. `chosen` is for a plain approval."""
    if not (earlier := own_approval(actor, promotion)):
        return
    # As after a lower policy, or once the rival that they disagreed about has gone.
    is_enough = count_choices(promotion, rivals)[choices_in(earlier, rivals)] >= promotion.approvals_needed
    is_same = chosen is not None and choices_in(Verdict(choices=chosen), rivals) == choices_in(
        earlier, rivals
    )
    if not is_enough and (is_same or not rivals):
        raise Conflict("You have given your verdict. It waits for another reviewer.", code="already_reviewed")


def own_approval(actor: Actor, promotion: Promotion) -> Verdict | None:
    return next((given for given in promotion.standing_approvals if given.reviewer_id == actor.user.id), None)


def require_stances_seen(
    actor: Actor, promotion: Promotion, rivals: Sequence[Item], version: str | None
) -> None:
    """One rejection is final, so its reviewer must know what the others wanted."""
    stances = stances_on(promotion, rivals, besides=actor.user)
    if stances and version not in (None, version_of(stances)):
        said = "; ".join(f"{name} {stance}" for name, stance in stances.items())
        raise Conflict(
            f"“{promotion.claim.title}” was not rejected, as you had not been shown that {said}. "
            "Open it, and reject it again if you still want to.",
            code="stale",
        )
