"""The goal pages."""

from itertools import zip_longest
from uuid import UUID

from django.contrib import messages
from django.db.models import Case, F, Value, When
from django.http import HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import pluralize

from core import endpoints
from core.roles import Ability
from core.views.base import PageRequest, errors_on, go_to, page_of, project_page, version_seen
from extraction.actions.scheduling import retry_failed_runs
from extraction.models import Backfill, Run
from extraction.queries import backfills_for, runs_for
from extraction.unnominated import unnominated_of_goal
from goals.actions import change_goal, create_goal, fields_of
from goals.forms import GoalForm
from goals.models import Goal
from goals.queries import get_goal, goals_for
from goals.readiness import readiness_of
from goals.starters import STARTERS
from traces.queries import open_to
from workbench.figures import figures_of


@project_page
def goal_list(request: PageRequest) -> HttpResponse:
    request.actor.require(Ability.CONTRIBUTE)
    goals = sorted(goals_for(request.actor), key=lambda goal: goal.status == Goal.Status.ARCHIVED)
    statuses = {name: endpoints.status_of(name) for name in {goal.current.model for goal in goals}}
    yields = figures_of(request.actor.project).yields_of(goals)
    rows = [(goal, readiness_of(goal, statuses[goal.current.model]), yields[goal]) for goal in goals]
    return render(request, "workbench/goals.html", {"goals": rows, "starters": STARTERS})


@project_page
def goal(request: PageRequest, id: UUID) -> HttpResponse:
    actor = request.actor
    if request.method == "POST":
        messages.success(request, _act_on(request, id))
        return go_to(request, "goal", id)
    shown = get_goal(actor, id)
    runs = runs_for(actor).filter(goal=shown)
    waiting = runs.filter(status=Run.Status.WAITING).exclude(code="").first()
    if waiting and waiting.code == endpoints.Obstacle.code and waiting.version.model != shown.current.model:
        # The run has yet to notice that the goal has another model.
        waiting = None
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
        "readiness": readiness_of(shown, endpoints.status_of(shown.current.model)),
        "unnominated": unnominated_of_goal(actor, shown),
        "waiting": waiting,
        "yields": [
            (version, before, figures.yield_of([version.id]))
            for version, before in zip_longest(versions, versions[1:])
        ],
        "failed": shown.runs.filter(status=Run.Status.FAILED, dry_run=None)
        .exclude(backfill__status=Backfill.Status.CANCELLED)
        .count(),
        "backfills": list(backfills_for(actor).filter(goal=shown)[:5]),
        "page": page,
        "runs": page.rows,
        "statuses": Run.Status.values,
    }
    return render(request, "workbench/goal.html", context)


@project_page
def new_goal(request: PageRequest) -> HttpResponse:
    request.actor.require(Ability.REVIEW)
    starter = request.GET.get("starter", "")
    initial = {"name": starter, "instruction": STARTERS[starter]} if starter in STARTERS else {}
    form = GoalForm(request.POST or None, initial=initial)
    if form.is_valid():
        with errors_on(form):
            # Paused, so that it reads nothing but what it is tried on.
            status = Goal.Status.PAUSED if "try" in request.POST else Goal.Status.ACTIVE
            saved, is_new = create_goal(request.actor, **form.cleaned_data, status=status)
            if is_new:
                messages.success(request, f"Saved {saved.name}, which is {saved.status}.")
            else:
                messages.warning(request, f"The project has this goal already, and it is {saved.status}.")
            return go_to(request, "new-dry-run" if "try" in request.POST else "goal", saved.id)
    return render(request, "workbench/goal_form.html", {"form": form, "starters": STARTERS})


@project_page
def edit_goal(request: PageRequest, id: UUID) -> HttpResponse:
    request.actor.require(Ability.REVIEW)
    shown = get_goal(request.actor, id)
    form = goal_form(request, shown)
    if form.is_valid():
        with errors_on(form):
            saved = change_goal(request.actor, id, seen=version_seen(request), **form.cleaned_data)
            messages.success(request, f"Saved {saved.name}.")
            return go_to(request, "goal", id)
    context = {
        "form": form,
        "goal": shown,
        "backfills": shown.backfills.filter(status__in=Backfill.UNFINISHED).select_related(
            "version", "moved_to"
        ),
    }
    return render(request, "workbench/goal_form.html", context)


def goal_form(request: PageRequest, goal: Goal) -> GoalForm:
    """The editor and the dry run's pages hand each other what was typed, with a button named `carry`."""
    if "carry" in request.POST:
        return GoalForm(initial=request.POST.dict())
    return GoalForm(request.POST or None, initial=fields_of(goal))


def _act_on(request: PageRequest, id: UUID) -> str:
    if (status := request.POST.get("status")) in Goal.Status.values:
        changed = change_goal(request.actor, id, seen=version_seen(request), status=status)
        return f"{changed.name} is {changed.status}."
    if count := retry_failed_runs(request.actor, id):
        return f"Trying {count:,} run{pluralize(count)} again."
    return "No failed run is left to try again."
