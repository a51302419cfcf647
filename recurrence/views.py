"""The queue's tab for the repeats that wait, and the list of all that are counted."""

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
from core.text import MOST_COUNTED
from core.views.base import PageRequest, go_to, page_of, project_page
from knowledge.models import Item
from knowledge.queries import get_item
from recurrence.actions import settling
from recurrence.models import FAILURES, Outcome
from recurrence.queries import cases_of, count_failing, failing_items, repeated_items, repeats_for
from review.actions.editing import change_status
from review.actions.triage import as_shown
from review.forms import ShownField, valid
from review.outcomes import outcome_of_request
from review.queue.listing import counts_for

CASES_A_PAGE = 10
TABS = {
    Outcome.SERVED.value: "Although served",
    Outcome.UNSERVED.value: "Never served",
    Outcome.UNKNOWN.value: "May have been served",
    Outcome.BEFORE.value: "Before approval",
}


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
        "unknown": repeated_items(actor, Outcome.UNKNOWN).order_by()[: MOST_COUNTED + 1].count(),
        "unserved": count_failing(actor, Outcome.UNSERVED),
        "tab": "repeated",
        "counts": counts_for(actor),
    }
    return render(request, "recurrence/repeated.html", context)


@project_page
def all_repeats(request: PageRequest) -> HttpResponse:
    """By item, each with its latest repeats. Given an item, all of that item's."""
    actor, outcome = request.actor, request.GET.get("show", Outcome.SERVED)
    if outcome not in Outcome.values:
        raise Invalid("That filter is not valid.")
    only = get_item(actor, request.GET["item"]) if "item" in request.GET else None
    if only:
        page = page_of(request, repeats_for(actor).filter(item=only, outcome=outcome))
        cases = [(case, page.rows) for case in cases_of(actor, [only], outcome, waiting=False) if case.count]
    else:
        page = page_of(request, repeated_items(actor, outcome), CASES_A_PAGE)
        cases = [(case, case.latest) for case in cases_of(actor, page.rows, outcome, waiting=False)]
    context = {"page": page, "cases": cases, "show": outcome, "only": only, "tabs": TABS.items()}
    return render(request, "recurrence/repeats.html", context)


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
        reason = "It had to be said again."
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


def _to_list(request: PageRequest, outcome: str) -> HttpResponse:
    return redirect(f"{reverse('repeated', args=[request.actor.project.slug])}?show={outcome}")
