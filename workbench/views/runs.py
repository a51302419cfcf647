"""What a model read and found: one run's log, and dry runs."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render

from core.access import get_or_refuse
from core.errors import NotFound
from core.roles import Ability
from core.views.base import PageRequest, errors_on, go_to, page_of, project_page
from extraction.actions.dry_runs import start_dry_run
from extraction.actions.scheduling import retry_run
from extraction.models import Run
from extraction.queries import get_dry_run, log_of, open_run, runs_for
from goals.actions import change_goal, wording_of
from goals.forms import WordingForm
from goals.queries import get_goal
from knowledge.queries import items_for
from traces.queries import open_to

CONVERSATIONS_OFFERED = 50
CONVERSATIONS_TICKED = 3
RUNS_A_PAGE = 10


@project_page
def run(request: PageRequest, id: UUID) -> HttpResponse:
    actor = request.actor
    if request.method == "POST":
        retry_run(actor, id)
        return go_to(request, "run", id)
    try:
        shown = open_run(actor, id)
    except NotFound:
        # A reviewer may see how the run ended, though not the conversation.
        return render(request, "workbench/run.html", {"run": get_or_refuse(runs_for(actor), id=id)})
    filed = items_for(actor).filter(id__in=[found["item_id"] for found in shown.log.get("found", [])])
    context = {"run": shown, "log": log_of(shown), "visible": {str(item.id) for item in filed}}
    return render(request, "workbench/run.html", context)


@project_page
def new_dry_run(request: PageRequest, id: UUID) -> HttpResponse:
    actor = request.actor
    actor.require(Ability.REVIEW)
    goal = get_goal(actor, id)
    earlier = get_dry_run(actor, request.GET["again"]) if "again" in request.GET else None
    # The goal's editor hands over what was typed in it.
    is_handed_over = "try" in request.POST
    initial = request.POST.dict() if is_handed_over else wording_of(earlier or goal.current)
    form = WordingForm(None if is_handed_over else request.POST or None, initial=initial)
    chosen = request.POST.getlist("conversation")
    if form.is_valid():
        with errors_on(form):
            return go_to(request, "dry-run", start_dry_run(actor, id, chosen, **form.cleaned_data).id)
    if earlier and not request.POST:
        chosen = [str(one) for one in earlier.runs.values_list("conversation", flat=True)]
    recent = actor.project.conversations.filter(open_to(actor)).order_by("-created_at")[
        :CONVERSATIONS_OFFERED
    ]
    if not chosen and not form.is_bound:
        chosen = [str(one.id) for one in list(recent)[:CONVERSATIONS_TICKED]]
    context = {"goal": goal, "form": form, "offered": [(one, str(one.id) in chosen) for one in recent]}
    return render(request, "workbench/dry_run_form.html", context)


@project_page
def dry_run(request: PageRequest, id: UUID) -> HttpResponse:
    shown = get_dry_run(request.actor, id)
    if request.method == "POST":
        change_goal(request.actor, shown.goal_id, **wording_of(shown))
        return go_to(request, "goal", shown.goal_id)
    page = page_of(
        request, shown.runs.select_related("conversation").order_by("created_at", "id"), RUNS_A_PAGE
    )
    runs = page.rows
    context = {
        "dry_run": shown,
        "page": page,
        "runs": [(one, log_of(one)) for one in runs],
        "is_waiting": any(one.status == Run.Status.WAITING for one in runs),
        "is_other_wording": wording_of(shown) != wording_of(shown.goal.current),
    }
    return render(
        request, "workbench/dry_run.html#runs" if request.htmx else "workbench/dry_run.html", context
    )
