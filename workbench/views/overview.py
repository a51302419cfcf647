"""A project's first page: the steps to a first pull, and what is under way."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from core import endpoints
from core.roles import Ability
from core.spending import spent_today
from core.views.base import PageRequest, go_to, project_page
from extraction.models import Backfill
from extraction.queries import backfills_for
from goals.models import Goal
from goals.queries import goals_for
from knowledge.queries import served_items
from review.queries import items_to_nominate, queue_for
from workbench.first_run import start_with_a_starter


@project_page
def overview(request: PageRequest) -> HttpResponse:
    actor = request.actor
    actor.require(Ability.CONTRIBUTE)
    goals = list(goals_for(actor).filter(status=Goal.Status.ACTIVE))
    names = sorted({goal.current.model for goal in goals}) or [endpoints.DEFAULT]
    models = [(endpoints.describe(name), endpoints.status_of(name)) for name in names]
    context = {
        "models": models,
        "models_ready": all(status.ready for _, status in models),
        "goals": goals,
        "conversations": actor.project.conversations.count(),
        "backfills": backfills_for(actor).filter(status__in=Backfill.UNFINISHED).select_related("goal"),
        "waiting": queue_for(actor).count(),
        "own": items_to_nominate(actor).count(),
        "approved": served_items(actor.project).count(),
        "spent": spent_today(actor.project),
    }
    return render(
        request, "workbench/overview.html#live" if request.htmx else "workbench/overview.html", context
    )


@require_POST
@project_page
def start_extraction(request: PageRequest) -> HttpResponse:
    start_with_a_starter(request.actor)
    return go_to(request, "overview")
