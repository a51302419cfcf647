"""The queue's tab for repeats."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from core.errors import Invalid
from core.roles import Ability
from core.views.base import PageRequest, go_to, page_of, project_page
from knowledge.models import Item
from recurrence.actions import settling
from recurrence.models import FAILURES, Outcome
from recurrence.queries import cases_of, count_failing, failing_items
from review.actions.editing import change_status
from review.actions.triage import as_shown
from review.forms import ShownField, valid
from review.outcomes import outcome_of_request
from review.queue.listing import counts_for

CASES_A_PAGE = 10


@project_page
def repeated(request: PageRequest) -> HttpResponse:
    actor, outcome = request.actor, request.GET.get("show", Outcome.SERVED)
    actor.require(Ability.REVIEW)
    if outcome not in FAILURES:
        raise Invalid("That filter is not valid.")
    page = page_of(request, failing_items(actor, outcome), CASES_A_PAGE)
    context = {
        "page": page,
        "cases": cases_of(actor, page.rows, outcome),
        "show": outcome,
        "unserved": count_failing(actor, Outcome.UNSERVED),
        "tab": "repeated",
        "counts": counts_for(actor),
    }
    return render(request, "recurrence/repeated.html", context)


class SettlingForm(forms.Form):
    action = forms.ChoiceField(choices=[(name, name) for name in ("dismiss", "archive")])
    outcome = forms.ChoiceField(choices=[(name, name) for name in FAILURES])
    shown = ShownField(required=False)


@require_POST
@project_page
@transaction.atomic
def settle(request: PageRequest, id: UUID) -> HttpResponse:
    actor, chosen = request.actor, valid(SettlingForm(request.POST))
    actor.require(Ability.REVIEW)
    as_shown(actor, chosen["shown"])
    if chosen["action"] == "archive":
        reason = "Archived after it had to be said again."
        messages.success(request, outcome_of_request(change_status(actor, id, Item.Status.ARCHIVED, reason)))
    else:
        settling.dismiss_repeats(actor, id, chosen["outcome"])
        messages.success(request, "Settled.")
    return _to_list(request, chosen["outcome"])


@require_POST
@project_page
def show_to_reviewers(request: PageRequest, id: int) -> HttpResponse:
    repeat = settling.show_to_reviewers(request.actor, id)
    messages.success(request, "Reviewers can now read it.")
    return go_to(request, "item", repeat.item_id)


@require_POST
@project_page
def strike_out(request: PageRequest, id: int) -> HttpResponse:
    repeat = settling.strike_out(request.actor, id)
    messages.success(request, "It no longer counts as a repeat.")
    # The queue's form names its list.
    if (outcome := request.POST.get("outcome")) in FAILURES:
        return _to_list(request, outcome)
    return go_to(request, "item", repeat.item_id)


def _to_list(request: PageRequest, outcome: str) -> HttpResponse:
    return redirect(f"{reverse('repeated', args=[request.actor.project.slug])}?show={outcome}")
