"""The pages for what agents record."""

from typing import get_args
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from core.errors import Invalid
from core.views.base import ROWS_A_PAGE, Page, PageRequest, go_to, page_of, project_page
from knowledge.queries import items_for_agent, tagged
from knowledge.trust import trust_of
from memory.actions import tags
from memory.actions.commands import forget_command
from memory.actions.resources import forget_resource, save_resources
from memory.queries import resources
from memory.queries.commands import commands_for, search_commands
from memory.queries.items import Order, in_order
from memory.queries.skills import skills_for
from memory.queries.tags import tags_for
from memory.shapes import ERROR, SKILL, ItemType
from memory.skill_files import description_of

_LONGEST_QUERY = 1000


@project_page
def diary(request: PageRequest) -> HttpResponse:
    entries = items_for_agent(request.actor).filter(origin__isnull=False).exclude(tagged(SKILL))
    type, order = request.GET.get("type", ""), request.GET.get("order", "")
    entries = in_order(
        entries.filter(type=type) if type else entries, order if order in get_args(Order) else "recency"
    )
    types = [one for one in get_args(ItemType) if one != SKILL]
    context = {"page": page_of(request, entries.select_related("origin")), "types": types}
    return render(request, "memory/diary.html", context)


@project_page
def skill_list(request: PageRequest) -> HttpResponse:
    page = page_of(request, skills_for(request.actor))
    trust = trust_of(page.rows)
    rows = [
        (item, description_of(item.claim.title, item.claim.content), trust[item.id]) for item in page.rows
    ]
    return render(request, "memory/skills.html", {"page": page, "rows": rows})


@project_page
def resource_list(request: PageRequest) -> HttpResponse:
    page = page_of(request, resources.resources_for(request.actor, request.GET.get("q", "")[:_LONGEST_QUERY]))
    return render(
        request, "memory/resources.html", {"page": page, "rows": resources.as_seen(request.actor, page.rows)}
    )


@project_page
def resource(request: PageRequest, id: UUID) -> HttpResponse:
    seen = resources.get_resource(request.actor, id=id)
    if "forget" in request.POST:
        forget_resource(request.actor, id)
        return go_to(request, "resources")
    if request.method == "POST":
        [result] = save_resources(
            request.actor, [{"uri": seen.resource.uri, "max_age_days": request.POST.get("days")}]
        )
        if result.status == ERROR:
            raise Invalid(result.detail)
        messages.success(request, "Saved.")
        return go_to(request, "resource", id)
    page = page_of(request, resources.dependents_of(request.actor, seen.resource))
    trust = trust_of(page.rows)
    context = {"seen": seen, "page": page, "rows": [(item, trust[item.id]) for item in page.rows]}
    return render(request, "memory/resource.html", context)


@project_page
def command_list(request: PageRequest) -> HttpResponse:
    if request.method == "POST":
        forget_command(request.actor, request.POST.get("forget"))
        return go_to(request, "commands")
    query, outcome = request.GET.get("q", "")[:_LONGEST_QUERY], request.GET.get("outcome", "")
    if query:
        page = Page(search_commands(request.actor, query, outcome, ROWS_A_PAGE), None, None)
    else:
        page = page_of(request, commands_for(request.actor, outcome))
    return render(request, "memory/commands.html", {"page": page})


@project_page
def tag_list(request: PageRequest) -> HttpResponse:
    actor, form = request.actor, request.POST
    if request.method != "POST":
        found = tags_for(actor, order=request.GET.get("order", ""))
        return render(request, "memory/tags.html", {"tags": found})
    if "prune" in form:
        messages.success(request, f"Pruned: {', '.join(tags.prune_tags(actor)) or 'nothing'}.")
    elif "to" in form:
        done = tags.rename_tag(actor, form.get("name", ""), form["to"])
        counts = {"Retagged": done.changed, "Waiting for review": done.pending, "Left as they are": done.left}
        said = [f"{label}: {count:,}." for label, count in counts.items() if count]
        messages.success(request, " ".join(said) or "No item has that tag.")
    else:
        tags.describe_tag(actor, form.get("name", ""), form.get("description", ""))
    return go_to(request, "tags")
