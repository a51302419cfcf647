"""The admin log. An entry stores an id, and the page looks up the title, so that a purge leaves nothing here."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from core.access import Actor
from core.roles import Ability
from core.views.base import PageRequest, page_of, project_page
from knowledge.queries import items_for
from traces.queries import conversations_for, is_open_to

ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(frozen=True)
class Subject:
    label: str
    url: str = ""


@project_page
def admin_log(request: PageRequest) -> HttpResponse:
    actor = request.actor
    actor.require(Ability.ADMINISTER)
    page = page_of(request, actor.project.audit_events.select_related("user").order_by("-created_at"))
    known = _subjects(actor, {event.subject for event in page.rows})
    rows = [
        (event, known.get(event.subject) or _as_written(event.action, event.subject)) for event in page.rows
    ]
    return render(request, "workbench/audit.html", {"page": page, "rows": rows})


def _subjects(actor: Actor, written: Iterable[str]) -> dict[str, Subject]:
    """Another person's private title is left out: reading it would itself have to be logged."""
    project, ids = actor.project, [subject for subject in written if ID.fullmatch(subject)]
    found = {}

    def add(row_id: object, label: str, page: str) -> None:
        found[str(row_id)] = Subject(label, reverse(page, args=[project.slug, row_id]))

    for conversation in conversations_for(actor).filter(id__in=ids).select_related("owner"):
        if is_open_to(actor, conversation.owner_id) or not conversation.owner:
            label = conversation.title or "A conversation"
        else:
            label = f"{conversation.owner.username}'s conversation of {conversation.created_at:%d %b %Y, %H:%M} UTC"
        add(conversation.id, label, "conversation")
    for item_id in items_for(actor).filter(id__in=ids).values_list("id", flat=True):
        add(item_id, "A private item", "item")
    for item in items_for(actor, as_admin=False).filter(id__in=ids).select_related("claim"):
        add(item.id, item.claim.title, "item")
    for brief in project.briefs.filter(id__in=ids, is_private=False).exclude(name=""):
        add(brief.id, brief.name, "brief")
    for key in project.keys.filter(address__in=written).select_related("user"):
        found[key.address] = Subject(f"A key of {key.label}", reverse("keys", args=[project.slug]))
    return found


def _as_written(action: str, subject: str) -> Subject:
    if action == "changed policy":
        return Subject(subject.replace("_", " "))
    if action == "retired key":
        return Subject("A key of the commons")
    return Subject(ID.sub("(no longer stored)", subject))
