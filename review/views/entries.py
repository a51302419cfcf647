"""A team's own entry in the commons: correcting and withdrawing it."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from core.roles import Ability
from core.views.base import PageRequest, errors_on, go_to, project_page, version_seen
from knowledge.forms import WordingForm
from knowledge.queries import get_item
from review.actions.correcting import correct_entry, withdraw_entry
from review.commons.queries import get_entry_of
from review.outcomes import outcome_of_request


@project_page
def correct(request: PageRequest, id: UUID) -> HttpResponse:
    request.actor.require(Ability.REVIEW)
    item = get_item(request.actor, id)
    entry = get_entry_of(item)
    form = WordingForm.of(entry.claim, request.POST or None)
    del form.fields["refs"]
    if form.is_valid():
        with errors_on(form):
            correct_entry(request.actor, id, form.cleaned_data["wording"], version_seen(request))
            messages.success(request, "The correction is proposed for review.")
            return go_to(request, "item", id)
    return render(request, "review/entry_form.html", {"form": form, "item": item, "entry": entry})


@require_POST
@project_page
def withdraw(request: PageRequest, id: UUID) -> HttpResponse:
    withdrawal = withdraw_entry(request.actor, id, version_seen(request, "-entry"))
    messages.success(request, outcome_of_request(withdrawal))
    return go_to(request, "disputes") if "flag" in request.POST else go_to(request, "item", id)
