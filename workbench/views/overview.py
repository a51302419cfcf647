"""A project's first page: the steps to a first pull, what needs attention, and how extraction is paying off."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from core import endpoints
from core.roles import Ability
from core.views.base import PageRequest, go_to, project_page
from extraction.models import Backfill
from extraction.queries import backfills_for
from goals.models import Goal
from goals.queries import goals_for
from recurrence.measures import rates
from recurrence.measures.calibration import Estimate
from review.queries import count_to_nominate, queue_for
from workbench.attention import concerns
from workbench.charts import bars, intervals, share_of, spending_chart
from workbench.figures import AGES, Figures, Yield, figures_of
from workbench.first_run import paused_starter, start_with_a_starter
from workbench.measures.taking import Measures, measures_of


@project_page
def overview(request: PageRequest) -> HttpResponse:
    actor, project = request.actor, request.actor.project
    actor.require(Ability.CONTRIBUTE)
    figures, spending = figures_of(project), spending_chart(project)
    yields = figures.yields_of(list(goals_for(actor)))
    goals = [goal for goal in yields if goal.status == Goal.Status.ACTIVE]
    names = sorted({goal.current.model for goal in goals}) or [endpoints.DEFAULT]
    models = [(name, endpoints.describe(name), endpoints.status_of(name)) for name in names]
    done = {
        "model": all(status.code == "ready" for _, _, status in models),
        "goal": bool(goals) and (project.auto_extract or bool(figures.conversations_read)),
        "traces": bool(figures.conversations),
        "review": bool(figures.served),
        "pull": project.deliveries.exists(),
    }
    spent = spending.days[-1].external.value
    context = {
        "done": done,
        "steps_done": sum(done.values()),
        # A model that fails later is a concern, and does not bring the checklist back.
        "is_set_up": all(is_done for step, is_done in done.items() if step != "model"),
        "models": models,
        "is_model_down": any(status.is_unavailable for _, _, status in models),
        "goals": goals,
        "paused_starter": None if goals else paused_starter(actor),
        "backfills": list(backfills_for(actor).filter(status__in=Backfill.UNFINISHED).select_related("goal")),
        "waiting": queue_for(actor).count(),
        "own": count_to_nominate(actor),
        "concerns": list(concerns(actor, figures, yields, spent)),
        "figures": figures,
        "spending": spending,
        "spent": spent,
        "recurrence": _recurrence(measures_of(project)),
        **_charts(figures, yields),
    }
    return render(
        request, "workbench/overview.html#poll" if request.htmx else "workbench/overview.html", context
    )


@require_POST
@project_page
def start_extraction(request: PageRequest) -> HttpResponse:
    goal = start_with_a_starter(request.actor)
    messages.success(request, f"Extraction is on, and {goal.name} reads new conversations.")
    return go_to(request, "overview")


def _charts(figures: Figures, yields: dict[Goal, Yield]) -> dict[str, Any]:
    total = figures.total
    dearest = max((one.tokens_per_approval or 0 for one in yields.values()), default=0)
    stages = {
        "Conversations": figures.conversations,
        "Read by a goal": figures.conversations_read,
        "Items found": total.found,
        "Decided": total.approved + total.rejected,
        "Approved": total.approved,
    }
    return {
        "funnel": bars(stages.items()),
        "ages": bars(zip(AGES.values(), figures.ages, strict=True)),
        "yields": [
            (goal, one, share_of(one.tokens_per_approval or 0, dearest))
            for goal, one in yields.items()
            if one.read or one.found or goal.status == Goal.Status.ACTIVE
        ],
    }


def _recurrence(measures: Measures) -> dict[str, Any]:
    found = measures.recurrence
    sides = [side for side in (found["before"], found["after"]) if side]
    drawn = intervals([Estimate(rate=side["per_100"], low=side["low"], high=side["high"]) for side in sides])
    return {
        "taken_at": measures.taken_at,
        "verdict": found["verdict"],
        "summary": rates.VERDICTS[found["verdict"]],
        "compared": found["items"],
        "sides": list(zip(("Before approval", "After approval"), sides, drawn, strict=False)),
        "outcomes": found["outcomes"],
        "enough_conversations": rates.ENOUGH_CONVERSATIONS,
        "enough_repeats": rates.ENOUGH_REPEATS,
    }
