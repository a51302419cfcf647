"""What a model read and found: one run's log, and dry runs."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from core.access import get_or_refuse
from core.errors import NotFound
from core.roles import Ability
from core.versions import version_of
from core.views.base import PageRequest, errors_on, go_to, page_of, project_page, version_seen
from extraction.actions.dry_runs import start_dry_run
from extraction.actions.scheduling import retry_run
from extraction.models import Run
from extraction.queries import get_dry_run, log_of, open_run, runs_for, why_unread
from goals.actions import VERSIONED, fields_of, wording_of
from goals.queries import get_goal
from knowledge.queries import items_for
from traces.queries import open_to
from workbench.views.goals import goal_form

CONVERSATIONS_OFFERED = 50
CONVERSATIONS_TICKED = 3
RUNS_A_PAGE = 10


@project_page
def run(request: PageRequest, id: UUID) -> HttpResponse:
    actor = request.actor
    if request.method == "POST":
        retry_run(actor, id)
        messages.success(request, "Trying the run again.")
        return go_to(request, "run", id)
    try:
        shown = open_run(actor, id)
    except NotFound:
        # A reviewer may see how the run ended, though not the conversation.
        return render(request, "workbench/run.html", {"run": get_or_refuse(runs_for(actor), id=id)})
    filed = items_for(actor).filter(id__in=[found["item_id"] for found in shown.log.get("found", [])])
    context = {
        "run": shown,
        "log": log_of(shown),
        "visible": {str(item.id) for item in filed},
        "note": why_unread(shown.goal, shown.conversation),
    }
    return render(request, "workbench/run.html", context)


@project_page
def new_dry_run(request: PageRequest, id: UUID) -> HttpResponse:
    actor = request.actor
    actor.require(Ability.REVIEW)
    goal = get_goal(actor, id)
    form, chosen = goal_form(request, goal), request.POST.getlist("conversation")
    if form.is_valid():
        with errors_on(form):
            wording = {name: form.cleaned_data.pop(name) for name in VERSIONED}
            unsaved = form.cleaned_data | {"version": version_seen(request)}
            return go_to(request, "dry-run", start_dry_run(actor, id, chosen, unsaved=unsaved, **wording).id)
    recent = actor.project.conversations.filter(open_to(actor)).order_by("-created_at")[
        :CONVERSATIONS_OFFERED
    ]
    if not chosen and not form.is_bound:
        chosen = [str(conversation.id) for conversation in list(recent)[:CONVERSATIONS_TICKED]]
    context = {
        "goal": goal,
        "form": form,
        "offered": [(conversation, str(conversation.id) in chosen) for conversation in recent],
    }
    return render(request, "workbench/dry_run_form.html", context)


@require_GET
@project_page
def dry_run(request: PageRequest, id: UUID) -> HttpResponse:
    shown = get_dry_run(request.actor, id)
    page = page_of(
        request, shown.runs.select_related("conversation").order_by("created_at", "id"), RUNS_A_PAGE
    )
    saved = fields_of(shown.goal)
    tried = saved | shown.unsaved | wording_of(shown)
    is_unsaved = any(tried[name] != saved[name] for name in saved)
    if not (is_unsaved and shown.unsaved):
        tried["version"] = version_of(shown.goal.state)
    context = {
        "dry_run": shown,
        "page": page,
        "runs": [(run, log_of(run)) for run in page.rows],
        "is_waiting": any(run.status == Run.Status.WAITING for run in page.rows),
        "tried": tried,
        "is_unsaved": is_unsaved,
        "conversation_ids": shown.runs.values_list("conversation", flat=True),
    }
    return render(
        request, "workbench/dry_run.html#runs" if request.htmx else "workbench/dry_run.html", context
    )
