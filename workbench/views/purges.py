"""Each purge shows what it would remove and what it would leave, and waits for a yes."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import pluralize
from django.utils.text import get_text_list

from core.roles import Ability
from core.views.base import PageRequest, go_to, project_page, version_seen
from workbench.purge import actions, plans
from workbench.purge.plans import Purge


@project_page
def conversation(request: PageRequest, id: UUID) -> HttpResponse:
    leaves = "the same words in other conversations, items and commands"
    if request.method == "POST":
        purge = actions.purge_conversation(request.actor, id, version_seen(request))
        return _done(request, purge, leaves, "conversations")
    context = {
        "what": "this conversation",
        "leaves": leaves,
        "purge": plans.plan_conversation(request.actor, id),
    }
    return render(request, "workbench/purge.html", context)


@project_page
def item(request: PageRequest, id: UUID) -> HttpResponse:
    leaves = "the rest of the item's conversations, the commands run in them, and other items that mention the same"
    if request.method == "POST":
        return _done(
            request, actions.purge_item(request.actor, id, version_seen(request)), leaves, "knowledge"
        )
    context = {"what": "this item", "leaves": leaves, "purge": plans.plan_item(request.actor, id)}
    return render(request, "workbench/purge.html", context)


@project_page
def person(request: PageRequest, id: int) -> HttpResponse:
    actor, leaves = (
        request.actor,
        "the same words in other people's conversations, and in the items that stay",
    )
    if request.method == "POST":
        keep_approved = not request.POST.get("approved")
        purge = actions.purge_person(actor, id, keep_approved=keep_approved, version=version_seen(request))
        return _done(request, purge, leaves, "members")
    context = {
        "what": f"what {plans.get_former_member(actor, id).username} sent",
        "leaves": leaves,
        "purge": plans.plan_person(actor, id, keep_approved=True),
        "whole": plans.plan_person(actor, id, keep_approved=False),
    }
    return render(request, "workbench/purge.html", context)


def _done(request: PageRequest, purge: Purge, leaves: str, page: str) -> HttpResponse:
    """With no title, which may be the very text that had to go."""
    counts = {
        "conversation": len(purge.conversations),
        "approved item": purge.approved,
        "unapproved item": len(purge.items) - purge.approved,
        "quote": len(purge.quotes),
    }
    gone = get_text_list(
        [f"{count:,} {noun}{pluralize(count)}" for noun, count in counts.items() if count], "and"
    )
    step = "use" if request.actor.can(Ability.ADMINISTER) else "ask an admin to use"
    messages.success(
        request,
        f"Purged {gone or 'what was left'}. This leaves {leaves}."
        f" To take a secret out everywhere, {step} Settings → Erase text.",
    )
    return go_to(request, page)
