"""The changes that wait for more reviewers, and answering them."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from core.errors import Conflict
from core.views.base import PageRequest, go_to, page_of, project_page
from review.actions.seconding import ANSWERS
from review.cards import cards_of
from review.forms import valid
from review.outcomes import outcome_of_request
from review.queue.listing import counts_for
from review.requests import waiting_requests

REQUESTS_A_PAGE = 20


class AnswerForm(forms.Form):
    answer = forms.ChoiceField(choices=[(name, name) for name in ANSWERS])
    back = forms.CharField(required=False)


@project_page
def requests(request: PageRequest) -> HttpResponse:
    actor = request.actor
    page = page_of(request, waiting_requests(actor), REQUESTS_A_PAGE)
    context = {
        "page": page,
        "cards": cards_of(actor, page.rows),
        "tab": "requests",
        "counts": counts_for(actor),
    }
    return render(request, "review/requests.html", context)


@require_POST
@project_page
def answer(request: PageRequest, id: UUID) -> HttpResponse:
    asked = valid(AnswerForm(request.POST))
    try:
        messages.success(request, outcome_of_request(ANSWERS[asked["answer"]](request.actor, id)))
    except Conflict as conflict:
        messages.error(request, conflict.detail, extra_tags="refused")
    if asked["back"].startswith("/") and url_has_allowed_host_and_scheme(asked["back"], allowed_hosts=None):
        return redirect(asked["back"])
    return go_to(request, "requests")
