"""The list of resources, a resource's page, and adding one."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import pluralize

from core.errors import Invalid
from core.roles import Ability
from core.views.base import PageRequest, errors_on, go_to, page_of, project_page, version_seen
from knowledge.trust import trust_of
from memory import uris
from memory.actions.resources import forget_snapshots, save_resources, set_max_age, stop_tracking
from memory.forms import MaxAgeForm, ResourceForm
from memory.queries import resources
from memory.shapes import ERROR, LONGEST_AGE_DAYS

_LONGEST_QUERY = 1000


@project_page
def resource_list(request: PageRequest) -> HttpResponse:
    page = page_of(request, resources.resources_for(request.actor, request.GET.get("q", "")[:_LONGEST_QUERY]))
    return render(
        request, "memory/resources.html", {"page": page, "rows": resources.as_seen(request.actor, page.rows)}
    )


@project_page
def new_resource(request: PageRequest) -> HttpResponse:
    request.actor.require(Ability.CONTRIBUTE)
    form = ResourceForm(request.POST or None, request.FILES or None, initial={"uri": request.GET.get("uri")})
    if form.is_valid():
        given = form.cleaned_data
        entry = {name: given[name] or None for name in ("uri", "description", "refresh")}
        with errors_on(form):
            # The person chose the text themselves, so it is taken for a file too, as from a checkout.
            [result] = save_resources(
                request.actor, [entry | uris.sighting_of(given["content"])], repository=""
            )
            if result.status == ERROR:
                raise Invalid(result.detail)
            changed = "It differs from what was last seen." if result.status == "changed" else ""
            messages.success(request, " ".join(filter(None, ["Snapshot saved.", changed, result.detail])))
            return go_to(request, "resource", result.id)
    return render(request, "memory/new_resource.html", {"form": form})


@project_page
def resource(request: PageRequest, id: UUID) -> HttpResponse:
    actor = request.actor
    seen = resources.get_resource(actor, id=id)
    if request.method == "POST":
        return _change(request, id)
    page = page_of(request, resources.dependents_of(actor, seen.resource))
    trust = trust_of(page.rows)
    forgettable = resources.snapshots_to_forget(actor, seen.resource)
    context = {
        "seen": seen,
        "page": page,
        "rows": [(item, trust[item.id]) for item in page.rows],
        "may_forget": forgettable.exclude(text="").exists(),
        "may_stop": not page.rows and forgettable.exists(),
    }
    return render(request, "memory/resource.html", context)


def _change(request: PageRequest, id: UUID) -> HttpResponse:
    actor = request.actor
    if "stop" in request.POST:
        is_gone = stop_tracking(actor, id)
        messages.success(
            request, "It is no longer tracked." if is_gone else "You no longer track it. Others still do."
        )
        return go_to(request, "resources")
    if "forget" in request.POST:
        count = forget_snapshots(actor, id)
        messages.success(
            request, f"Forgot {count:,} snapshot{pluralize(count)}. The resource is still tracked."
        )
    elif (form := MaxAgeForm(request.POST)).is_valid():
        days = form.cleaned_data["days"]
        set_max_age(actor, id, days, version_seen(request))
        messages.success(request, f"It is overdue after {days:,} day{pluralize(days)} without a check.")
    else:
        raise Invalid(f"Give a whole number of days, from 1 to {LONGEST_AGE_DAYS:,}.")
    return go_to(request, "resource", id)
