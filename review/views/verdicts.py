"""Deciding from the queue. Each answer is the queue again, open at what comes next."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.views.decorators.http import require_POST

from core.errors import Conflict
from core.roles import Ability
from core.views.base import PageRequest, project_page, version_seen
from knowledge.actions.endorsing import LONGEST_BASIS
from knowledge.forms import WordingForm
from review.actions import triage, undoing
from review.actions.deciding import decide
from review.forms import QuotesField, ShownField, valid
from review.models import Promotion, Verdict
from review.outcomes import outcome_of_request, outcome_of_verdict
from review.queries import get_promotion
from review.rivals import Choices
from review.views.queue import show_queue


class BasisForm(forms.Form):
    verdict = forms.ChoiceField(choices=Verdict.Choice.choices)
    basis = forms.CharField(required=False, max_length=LONGEST_BASIS)
    quotes = QuotesField(required=False)


class VerdictForm(BasisForm):
    claim_id = forms.CharField()
    keep = ShownField(required=False)
    replace = ShownField(required=False)


class BulkForm(BasisForm):
    shown = ShownField()


class PairingForm(forms.Form):
    claim_id = forms.CharField()
    quotes = QuotesField(required=False)
    into = ShownField(required=False)
    keep = ShownField(required=False)
    replace = ShownField(required=False)

    def clean(self) -> None:
        if not self.errors and not any(self.cleaned_data[name] for name in ("into", "keep", "replace")):
            raise forms.ValidationError("Choose the other item.")


class UndoForm(forms.Form):
    batch = forms.UUIDField()


@require_POST
@project_page
def verdict(request: PageRequest, id: UUID) -> HttpResponse:
    request.actor.require(Ability.REVIEW)
    decision = valid(VerdictForm(request.POST))
    if "share_quotes" in request.POST:
        decision["share"] = decision["quotes"]
    if "content" in request.POST:
        typed = {"panel": "edit", "form": (form := WordingForm(request.POST))}
        if not form.is_valid():
            return _again(request, id, typed)
        return _decide(request, id, decision | {"edit": form.cleaned_data["wording"]}, typed)
    return _decide(
        request, id, decision, {"panel": "reject", "basis": decision["basis"]} if decision["basis"] else {}
    )


@require_POST
@project_page
def pair(request: PageRequest, id: UUID) -> HttpResponse:
    """A decision that involves another item."""
    actor, asked = request.actor, valid(PairingForm(request.POST))
    if not (into := asked.pop("into")):
        return _decide(request, id, asked | {"verdict": Verdict.Choice.APPROVE}, {})
    try:
        merged = triage.merge(actor, id, asked["claim_id"], dict([into.popitem()]))
    except Conflict as conflict:
        return _again(request, id, {}, conflict)
    messages.success(request, outcome_of_request(merged))
    return show_queue(request, get_promotion(actor, id), onward=True)


@require_POST
@project_page
def bulk(request: PageRequest) -> HttpResponse:
    asked = valid(BulkForm(request.POST))
    decided, problems = triage.decide_each(request.actor, **asked)
    if decided:
        messages.success(request, f"{'Approved' if asked['verdict'] == 'approve' else 'Rejected'} {decided}.")
    if problems:
        reasons = " ".join(dict.fromkeys(problem.detail for problem in problems))
        reasons += f" Your reason was “{asked['basis']}”." if asked["basis"] else ""
        messages.error(request, f"{len(problems)} left undecided. {reasons}", extra_tags="refused")
    return show_queue(request)


@require_POST
@project_page
def undo(request: PageRequest) -> HttpResponse:
    try:
        reopened = undoing.undo(request.actor, valid(UndoForm(request.POST))["batch"])
    except Conflict as conflict:
        messages.error(request, conflict.detail, extra_tags="refused")
        return show_queue(request)
    first = reopened[-1]
    others = f", and {len(reopened) - 1} more" if len(reopened) > 1 else ""
    messages.success(request, f"Back in the queue: {first.claim.title}{others}")
    return show_queue(request, first)


def _decide(request: PageRequest, id: UUID, decision: dict[str, Any], typed: dict[str, Any]) -> HttpResponse:
    choices = Choices(decision.pop("keep"), decision.pop("replace"))
    try:
        promotion = decide(request.actor, id, **decision, choices=choices, version=version_seen(request))
    except Conflict as conflict:
        return _again(request, id, typed | {"is_choosing": conflict.code == "choice_needed"}, conflict)
    messages.success(request, outcome_of_verdict(promotion))
    # A disagreement stays on screen, as the reviewer may not have seen the other's choice.
    return show_queue(request, promotion, onward=not promotion.is_disagreed)


def _again(
    request: PageRequest, id: UUID, typed: dict[str, Any], refusal: Conflict | None = None
) -> HttpResponse:
    """The item as it now stands, with what was typed about it."""
    promotion = get_promotion(request.actor, id)
    is_pending = promotion.status == Promotion.Status.PENDING
    if "form" in typed and not is_pending:
        # There is no form to show the edit in again, so the page stays as it is.
        raise Conflict(
            f"Someone has {promotion.status} this meanwhile. Your edit was not saved, and is still here."
        )
    if refusal:
        messages.error(request, refusal.detail, extra_tags="refused")
    return show_queue(request, promotion, **(typed if is_pending else {}))
