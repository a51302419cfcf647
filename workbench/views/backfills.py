"""Estimating, starting and following a backfill."""

import uuid
from datetime import UTC, datetime, time
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from core import endpoints
from core.errors import Conflict, Invalid, Unavailable
from core.roles import Ability
from core.views.base import PageRequest, go_to, project_page, version_seen
from extraction.actions.backfills import cancel_backfill, start_backfill
from extraction.estimates import estimate_backfill
from extraction.model_changes import has_old_model
from extraction.models import Backfill
from extraction.queries import get_backfill
from extraction.unnominated import unnominated_of_backfill
from goals.queries import get_goal


class WindowForm(forms.Form):
    since = forms.DateField(required=False, label="From", widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(required=False, label="To", widget=forms.DateInput({"type": "date"}))

    def window(self) -> tuple[datetime | None, datetime | None]:
        if not self.is_valid():
            labels = " and ".join(str(self[name].label) for name in self.errors)
            raise Invalid(f"{labels} must be a date, with a year of four digits.")
        since, until = self.cleaned_data["since"], self.cleaned_data["until"]
        return since and datetime.combine(since, time.min, UTC), until and datetime.combine(
            until, time.max, UTC
        )


@project_page
def new_backfill(request: PageRequest, id: UUID) -> HttpResponse:
    actor = request.actor
    actor.require(Ability.REVIEW)
    goal = get_goal(actor, id)
    form, estimate, problems = WindowForm(request.POST or request.GET), None, []
    # The key makes a double click start one backfill.
    if key := request.POST.get("start"):
        try:
            started = start_backfill(actor, id, *form.window(), key, seen=version_seen(request))
        except (Invalid, Conflict, Unavailable) as problem:
            problems.append(problem.detail)
        else:
            messages.success(request, "The backfill has started.")
            return go_to(request, "backfill", started.id)
    # Estimating reads a sample of the conversations, so the page opens without waiting for it.
    if request.htmx or request.method == "POST":
        try:
            estimate = estimate_backfill(actor, id, *form.window())
        except (Invalid, Unavailable) as problem:
            problems.append(problem.detail)
    context = {
        "goal": goal,
        "form": form,
        "estimate": estimate,
        "problems": list(dict.fromkeys(problems)),
        "key": uuid.uuid4(),
        "model": endpoints.describe(goal.current.model),
        "model_status": endpoints.status_of(goal.current.model),
        "unfinished": goal.backfills.filter(status__in=Backfill.UNFINISHED).first(),
    }
    return render(request, "workbench/backfill_form.html" + ("#estimate" if request.htmx else ""), context)


@project_page
def backfill(request: PageRequest, id: UUID) -> HttpResponse:
    if request.method == "POST":
        cancel_backfill(request.actor, id)
        messages.success(request, "The backfill is cancelled. The items that it found stay.")
        return go_to(request, "backfill", id)
    shown = get_backfill(request.actor, id)
    context = {
        "backfill": shown,
        "has_old_model": has_old_model(shown, shown.goal.current),
        "unnominated": unnominated_of_backfill(request.actor, shown),
    }
    return render(request, "workbench/backfill.html" + ("#progress" if request.htmx else ""), context)
