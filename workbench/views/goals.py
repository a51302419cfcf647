"""The goal pages, and backfills."""

import uuid
from datetime import UTC, datetime, time
from itertools import zip_longest
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Case, F, Value, When
from django.http import HttpResponse
from django.shortcuts import render

from core import endpoints
from core.roles import Ability
from core.views.base import PageRequest, errors_on, go_to, page_of, project_page
from extraction.actions.backfills import cancel_backfill, start_backfill
from extraction.actions.scheduling import retry_failed_runs
from extraction.estimates import estimate_backfill
from extraction.models import Run
from extraction.queries import backfills_for, get_backfill, runs_for
from goals.actions import change_goal, create_goal, wording_of
from goals.forms import GoalForm
from goals.models import Goal
from goals.queries import get_goal, goals_for
from goals.starters import STARTERS
from traces.queries import open_to
from workbench.figures import figures_of


class WindowForm(forms.Form):
    since = forms.DateField(required=False, label="From", widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(required=False, label="To", widget=forms.DateInput({"type": "date"}))

    def window(self) -> tuple[datetime | None, datetime | None]:
        since, until = self.cleaned_data["since"], self.cleaned_data["until"]
        return since and datetime.combine(since, time.min, UTC), until and datetime.combine(
            until, time.max, UTC
        )


@project_page
def goal_list(request: PageRequest) -> HttpResponse:
    request.actor.require(Ability.CONTRIBUTE)
    goals = sorted(goals_for(request.actor), key=lambda one: one.status == Goal.Status.ARCHIVED)
    statuses = {name: endpoints.status_of(name) for name in {one.current.model for one in goals}}
    yields = figures_of(request.actor.project).yields_of(goals)
    rows = [(one, statuses[one.current.model], yields[one]) for one in goals]
    return render(request, "workbench/goals.html", {"goals": rows, "starters": STARTERS})


@project_page
def goal(request: PageRequest, id: UUID) -> HttpResponse:
    actor = request.actor
    if request.method == "POST":
        if request.POST.get("status") in Goal.Status.values:
            change_goal(actor, id, status=request.POST["status"])
        else:
            messages.success(request, f"Trying {retry_failed_runs(actor, id):,} again.")
        return go_to(request, "goal", id)
    shown = get_goal(actor, id)
    runs = runs_for(actor).filter(goal=shown)
    waiting = runs.filter(status=Run.Status.WAITING).exclude(code="").first()
    if request.GET.get("status") in Run.Status.values:
        runs = runs.filter(status=request.GET["status"])
    readable = open_to(actor, "conversation__")
    label = Case(
        When(readable, conversation__title="", then=F("conversation__external_id")),
        When(readable, then=F("conversation__title")),
        default=Value("A private conversation"),
    )
    page = page_of(request, runs.annotate(label=label), 25)
    figures = figures_of(actor.project)
    versions = list(shown.versions.select_related("author").order_by("-number"))
    context = {
        "goal": shown,
        "model": endpoints.describe(shown.current.model),
        "model_status": endpoints.status_of(shown.current.model),
        "waiting": waiting,
        "yields": [
            (one, before, figures.yield_of([one.id])) for one, before in zip_longest(versions, versions[1:])
        ],
        "failed": shown.runs.filter(status=Run.Status.FAILED, dry_run=None).count(),
        "backfills": list(backfills_for(actor).filter(goal=shown)[:5]),
        "page": page,
        "runs": page.rows,
        "statuses": Run.Status.values,
    }
    return render(request, "workbench/goal.html", context)


@project_page
def edit_goal(request: PageRequest, id: UUID | None = None) -> HttpResponse:
    request.actor.require(Ability.REVIEW)
    shown = get_goal(request.actor, id) if id else None
    starter = request.GET.get("starter", "")
    if shown:
        initial = {
            "name": shown.name,
            "min_conversations": shown.min_conversations,
            **wording_of(shown.current),
        }
    else:
        initial = {"name": starter, "instruction": STARTERS[starter]} if starter in STARTERS else {}
    form = GoalForm(request.POST or None, initial=initial)
    if form.is_valid():
        with errors_on(form):
            fields = form.cleaned_data
            if not id and "try" in request.POST:
                # Paused, so that it reads nothing but what it is tried on.
                paused, _ = create_goal(request.actor, **fields, status=Goal.Status.PAUSED)
                return go_to(request, "new-dry-run", paused.id)
            saved = (
                change_goal(request.actor, id, **fields) if id else create_goal(request.actor, **fields)[0]
            )
            return go_to(request, "goal", saved.id)
    return render(request, "workbench/goal_form.html", {"form": form, "goal": shown, "starters": STARTERS})


@project_page
def scan(request: PageRequest, id: UUID) -> HttpResponse:
    request.actor.require(Ability.REVIEW)
    shown = get_goal(request.actor, id)
    form, estimate = WindowForm(request.POST or request.GET), None
    if form.is_valid():
        with errors_on(form):
            # The key makes a double click start one backfill.
            if key := request.POST.get("start"):
                return go_to(request, "backfill", start_backfill(request.actor, id, *form.window(), key).id)
            # It reads a sample of the conversations, so the page does not wait for it.
            if request.htmx:
                estimate = estimate_backfill(request.actor, id, *form.window())
    context = {"goal": shown, "form": form, "estimate": estimate, "key": uuid.uuid4()}
    return render(request, "workbench/scan.html#window" if request.htmx else "workbench/scan.html", context)


@project_page
def backfill(request: PageRequest, id: UUID) -> HttpResponse:
    if request.method == "POST":
        cancel_backfill(request.actor, id)
        return go_to(request, "backfill", id)
    template = "workbench/backfill.html#progress" if request.htmx else "workbench/backfill.html"
    return render(request, template, {"backfill": get_backfill(request.actor, id)})
