"""The pages on which the administrator configures models."""

from collections import defaultdict

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from core import endpoints
from core.access import require_administrator
from core.actions import endpoints as actions
from core.errors import NotFound, Unavailable
from core.models import Endpoint
from core.views.base import PageRequest, errors_on, go_to, project_page, version_seen
from goals.models import Goal
from goals.queries import goals_of_every_project
from workbench.views.model_forms import EndpointForm, KeyedEndpointForm, NewEndpointForm


@never_cache
@project_page
def model_list(request: PageRequest) -> HttpResponse:
    require_administrator(request.user)
    form = NewEndpointForm(request.POST or None)
    if form.is_valid():
        with errors_on(form):
            actions.add_endpoint(request.user, **form.cleaned_data)
            return _saved(request, form.cleaned_data["name"])
    stored = set(Endpoint.objects.values_list("name", flat=True))
    goals = _goals_by_model()
    rows = [
        {
            "name": name,
            "description": endpoints.describe(name),
            "status": endpoints.status_of(name),
            "is_stored": name in stored,
            "is_from_environment": name == endpoints.DEFAULT and not endpoints.is_embedded(name),
            "goals": goals[name],
        }
        for name in endpoints.model_names()
    ]
    return render(request, "workbench/models.html", {"form": form, "models": rows})


@never_cache
@project_page
def edit_model(request: PageRequest, name: str) -> HttpResponse:
    endpoint = _stored(request, name)
    form_class = EndpointForm if actions.stored_key_of(endpoint) == "" else KeyedEndpointForm
    initial = {field: getattr(endpoint, field) for field in ("base_url", "model", "context_tokens")}
    form = form_class(request.POST or None, initial=initial)
    if form.is_valid():
        with errors_on(form):
            actions.save_endpoint(request.user, name=name, seen=version_seen(request), **form.cleaned_data)
            return _saved(request, name)
    context = {
        "form": form,
        "endpoint": endpoint,
        "goals": _goals_by_model()[name],
    }
    return render(request, "workbench/model_form.html", context)


@project_page
def remove_model(request: PageRequest, name: str) -> HttpResponse:
    endpoint, goals = _stored(request, name), _goals_by_model()[name]
    falls_back = name == endpoints.DEFAULT
    if falls_back and settings.LLM_BASE_URL:
        # The environment's model has taken this one's place.
        goals = []
    if request.method == "POST":
        actions.delete_endpoint(request.user, name, version_seen(request))
        fate = "now use the embedded model" if falls_back else "wait until they are given another"
        messages.success(
            request, f"Removed {name}." + (f" These goals {fate}: {_names_of(goals)}." if goals else "")
        )
        return go_to(request, "models")
    context = {"endpoint": endpoint, "goals": goals, "falls_back": falls_back}
    return render(request, "workbench/model_removal.html", context)


@require_POST
@project_page
def try_model(request: PageRequest, name: str) -> HttpResponse:
    try:
        actions.try_endpoint(request.user, name)
        messages.success(request, f"The model {name} answered.")
    except Unavailable as problem:
        messages.error(request, f"The model {name} did not answer. {problem.detail}")
    return go_to(request, "models")


def _stored(request: PageRequest, name: str) -> Endpoint:
    require_administrator(request.user)
    if endpoint := Endpoint.objects.filter(name=name).first():
        return endpoint
    raise NotFound(f"No model named {name} is saved. It may have been removed: see Settings → Models.")


def _saved(request: PageRequest, name: str) -> HttpResponse:
    said = f"Saved {name}."
    if goals := _goals_by_model()[name]:
        said += f" It reads for {_names_of(goals)}, in backfills too."
    if endpoints.status_of(name).code == "untested":
        said += " Press Test to see whether it answers."
    messages.success(request, said)
    return go_to(request, "models")


def _goals_by_model() -> dict[str, list[Goal]]:
    goals = defaultdict(list)
    for goal in goals_of_every_project():
        goals[goal.current.model].append(goal)
    return goals


def _names_of(goals: list[Goal]) -> str:
    return ", ".join(f"{goal.name} in {goal.project.slug}" for goal in goals)
