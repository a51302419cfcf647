"""Each purge shows what it would remove, and waits for a yes."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from core.views.base import PageRequest, go_to, project_page
from workbench.purge import actions, plans


@project_page
def conversation(request: PageRequest, id: UUID) -> HttpResponse:
    if request.method == "POST":
        actions.purge_conversation(request.actor, id)
        return _done(request, "conversations")
    context = {"what": "this conversation", "purge": plans.plan_conversation(request.actor, id)}
    return render(request, "workbench/purge.html", context)


@project_page
def item(request: PageRequest, id: UUID) -> HttpResponse:
    if request.method == "POST":
        actions.purge_item(request.actor, id)
        return _done(request, "knowledge")
    context = {"what": "this item", "purge": plans.plan_item(request.actor, id)}
    return render(request, "workbench/purge.html", context)


@project_page
def person(request: PageRequest, id: int) -> HttpResponse:
    actor = request.actor
    if request.method == "POST":
        actions.purge_person(actor, id, keep_approved=not request.POST.get("approved"))
        return _done(request, "members")
    context = {
        "what": f"what {plans.get_former_member(actor, id).username} sent",
        "purge": plans.plan_person(actor, id, keep_approved=True),
        "whole": plans.plan_person(actor, id, keep_approved=False),
    }
    return render(request, "workbench/purge.html", context)


def _done(request: PageRequest, page: str) -> HttpResponse:
    messages.success(request, "Purged.")
    return go_to(request, page)
