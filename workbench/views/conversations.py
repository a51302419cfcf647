"""The conversation list, and transcripts."""

from collections import defaultdict
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render

from core.access import get_or_refuse
from core.roles import Ability
from core.speakers import Kind, Speaker
from core.views.base import PageRequest, page_of, project_page
from extraction.queries import runs_for, why_unread
from goals.models import Goal
from goals.queries import goals_for
from traces.queries import conversations_for, is_open_to, open_conversation

MESSAGES_A_PAGE = 200
LONGEST_FOLDED = 20_000


@project_page
def conversation_list(request: PageRequest) -> HttpResponse:
    actor = request.actor
    actor.require(Ability.CONTRIBUTE)
    page = page_of(request, conversations_for(actor).order_by("-created_at", "-id"))
    rows = [(one, is_open_to(actor, one.owner_id)) for one in page.rows]
    return render(request, "workbench/conversations.html", {"page": page, "rows": rows})


@project_page
def conversation(request: PageRequest, id: UUID) -> HttpResponse:
    actor = request.actor
    shown = open_conversation(actor, id)
    if "message" in request.GET:
        position = get_or_refuse(shown.messages.all(), id=request.GET["message"]).position
        earlier = shown.messages.filter(position__lt=position).count()
        return redirect(f"{request.path}?page={earlier // MESSAGES_A_PAGE + 1}")
    page = page_of(request, shown.messages.order_by("position"), MESSAGES_A_PAGE)
    quoted = defaultdict(list)
    for message_id, start, quote in shown.evidence.values_list("message", "start", "quote"):
        quoted[message_id].append((start, start + len(quote)))
    turns = []
    for message in page.rows:
        is_prose = message.speaker != Speaker.SYSTEM and message.kind in (Kind.TEXT, Kind.CORRECTION)
        turns.append((message, quoted[message.id], not (is_prose or quoted[message.id])))
    runs = list(runs_for(actor).filter(conversation=shown)[:20])
    idle_goals = (
        goals_for(actor).exclude(status=Goal.Status.ARCHIVED).exclude(id__in=[run.goal_id for run in runs])
    )
    context = {
        "conversation": shown,
        "page": page,
        "turns": turns,
        "longest_folded": LONGEST_FOLDED,
        "runs": runs,
        "unread": [(goal, why_unread(goal, shown)) for goal in idle_goals],
        "is_logged": not is_open_to(actor, shown.owner_id),
    }
    return render(request, "workbench/conversation.html", context)
