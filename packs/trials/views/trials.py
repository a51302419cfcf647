"""The list of trials, starting one, and a trial's page."""

from itertools import groupby, zip_longest
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django_htmx.http import HttpResponseClientRefresh
from rest_framework.renderers import JSONRenderer

from core import vault
from core.errors import Invalid
from core.roles import Ability
from core.views.base import PageRequest, errors_on, go_to, page_from, page_of, project_page
from core.views.downloads import download
from packs.queries import get_pack, packs_to_compare
from packs.trials import queries
from packs.trials.actions import trials
from packs.trials.api.trials import TrialSerializer
from packs.trials.asking import FEWEST_WORDS, MOST_WORDS, USUAL_WORDS
from packs.trials.briefs import MOST_BRIEFS
from packs.trials.models import Task, Trial
from packs.trials.scoring import FEWEST_PAIRS
from packs.trials.verifying import faults_in
from packs.trials.views.briefs import drafting_progress, model_field

TRIALS_A_PAGE = 20
_SIDES: list[str] = [Task.Side.WITHOUT, Task.Side.PREDECESSOR, Task.Side.WITH]


class TrialForm(forms.Form):
    model = model_field(help_text="It answers each brief, with the pack and without.")
    judge = model_field(help_text="It applies the rubrics, and is not told which side an answer is from.")
    answer_words = forms.IntegerField(
        min_value=FEWEST_WORDS, max_value=MOST_WORDS, initial=USUAL_WORDS, label="Longest answer, in words"
    )
    against = forms.ChoiceField(required=False, label="Give the same briefs to another pack")
    outside = forms.BooleanField(
        required=False, label="Leave the answering to outside agents, through the API"
    )
    reuse = forms.BooleanField(required=False, initial=True, label="Reuse earlier answers to the same inputs")


@project_page
def trial_list(request: PageRequest) -> HttpResponse:
    page = page_of(request, queries.trials_for(request.actor), TRIALS_A_PAGE)
    return render(request, "trials/trials.html", {"page": page})


@project_page
def new_trial(request: PageRequest, id: UUID) -> HttpResponse:
    actor = request.actor
    actor.require(Ability.CONTRIBUTE)
    pack = get_pack(actor, id)
    drafting = drafting_progress(queries.drafts_for(actor).filter(item__in=pack.entries.values("item")))
    if request.htmx:
        context = {"pack": pack, **drafting}
        return (
            render(request, "trials/drafting.html", context)
            if drafting["waiting"]
            else HttpResponseClientRefresh()
        )
    offered = list(queries.briefs_about(actor, pack)[:MOST_BRIEFS])
    form = TrialForm(request.POST or None, initial={"against": pack.supersedes_id})
    if others := packs_to_compare(actor, pack):
        choices = [(other.id, f"{other.name[:40]}, {other.created_at:%d %b %H:%M}") for other in others]
        form.fields["against"].choices = [("", "None"), *choices]  # type: ignore[attr-defined]
    else:
        del form.fields["against"]
    picked = [one.id for one in offered if not request.POST or str(one.id) in request.POST.getlist("brief")]
    context = {"pack": pack, "form": form, "offered": offered, "picked": picked, **drafting}
    if form.is_valid():
        options = dict(form.cleaned_data)
        against = options.pop("against", "") or None
        order = trials.Order(id, picked, against=against, **options)
        with errors_on(form):
            if not picked:
                raise Invalid("Choose some briefs.")
            # A form that was changed after its estimate gets a new estimate.
            if request.POST.get("start") == (estimated := vault.digest(repr(order))):
                return go_to(request, "trial", trials.start_trial(actor, order)[0].id)
            context |= {"plan": trials.plan_trial(actor, order), "estimated": estimated}
    context |= {"readable": queries.readable(actor, offered), "fewest": FEWEST_PAIRS}
    return render(request, "trials/new.html", context)


@project_page
def trial(request: PageRequest, id: UUID) -> HttpResponse:
    actor = request.actor
    if request.method == "POST":
        if "retry" in request.POST:
            trials.retry_trial(actor, id)
            messages.success(request, "The tasks with no score are being tried again.")
        elif trials.cancel_trial(actor, id).signature:
            messages.success(request, "The trial has stopped. Its signed result stands.")
        else:
            messages.success(request, "Trial cancelled. You can go on with it later.")
        return go_to(request, "trial", id)
    shown = queries.get_trial(actor, id)
    progress = queries.progress_of(shown)
    context = {"trial": shown, "progress": progress, "total": sum(progress.values())}
    if request.htmx:
        is_running = shown.status == Trial.Status.RUNNING
        return (
            render(request, "trials/trial.html#progress", context)
            if is_running
            else HttpResponseClientRefresh()
        )

    def briefs_with_tasks(start: int, end: int) -> list[Any]:
        tasks = queries.tasks_for(actor).filter(trial=shown, position__gt=start, position__lte=end)
        rows = (
            sorted(row, key=lambda one: _SIDES.index(one.side))
            for _, row in groupby(tasks, lambda one: one.position)
        )
        return [(row[0].brief, [(task, _marked(task)) for task in row]) for row in rows]

    page = page_from(request, briefs_with_tasks)
    context |= {
        "page": page,
        "readable": queries.readable(actor, [brief for brief, _ in page.rows]),
        "faults": faults_in(shown),
        "may_change": queries.may_change(actor, shown),
    }
    return render(request, "trials/trial.html", context)


@project_page
def result(request: PageRequest, id: UUID) -> HttpResponse:
    """The trial with its signed result, as the API gives it."""
    shown = TrialSerializer(queries.get_trial(request.actor, id)).data
    return download(f"trial-{id}.json", JSONRenderer().render(shown), "application/json")


def _marked(task: Task) -> list[tuple[Any, bool | None]]:
    """Each check and line of rubric, with its mark if it has one yet."""
    lines = [*task.brief.checks, *task.brief.rubric]
    return list(zip_longest(lines, task.marks[: len(lines)]))
