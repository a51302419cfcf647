"""The conversation list, and transcripts."""

import math
from collections import defaultdict
from itertools import groupby
from uuid import UUID

from django.db.models import Case, Count, F, TextField, When
from django.db.models.functions import Left, Length
from django.http import HttpResponse
from django.shortcuts import redirect, render

from core.access import get_or_refuse
from core.roles import Ability
from core.speakers import Kind, Speaker
from core.views.base import PageRequest, page_of, project_page
from extraction.queries import runs_for, why_unread
from goals.models import Goal
from goals.queries import goals_for
from knowledge.models import Evidence
from knowledge.queries import items_for
from recurrence.accounts import account_of
from traces.models import Message
from traces.queries import conversations_for, is_open_to, messages_in, open_conversation

MESSAGES_A_PAGE = 100
MOST_QUOTES = 30
# Characters of a message that are shown until all of it is asked for.
LONGEST_SHOWN = 5_000


@project_page
def conversation_list(request: PageRequest) -> HttpResponse:
    actor = request.actor
    actor.require(Ability.CONTRIBUTE)
    page = page_of(request, conversations_for(actor).order_by("-created_at", "-id"))
    quoted = Evidence.objects.filter(conversation__in=page.rows).values_list("conversation")
    quotes = dict(quoted.annotate(Count("id")))
    rows = [(one, is_open_to(actor, one.owner_id), quotes.get(one.id, 0)) for one in page.rows]
    return render(request, "workbench/conversations.html", {"page": page, "rows": rows})


@project_page
def conversation(request: PageRequest, id: UUID) -> HttpResponse:
    actor = request.actor
    shown = open_conversation(actor, id)
    if "message" in request.GET:
        wanted = get_or_refuse(shown.messages.all(), id=request.GET["message"])
        earlier = messages_in(shown).filter(position__lt=wanted.position).count()
        uncut = f"&whole={wanted.id}" if len(wanted.text) > LONGEST_SHOWN else ""
        return redirect(f"{request.path}?page={earlier // MESSAGES_A_PAGE + 1}{uncut}")
    asked = request.GET.get("whole", "")
    whole_id = int(asked) if asked.isdecimal() and len(asked) < 19 else 0
    page = page_of(request, messages_in(shown).defer("text"), MESSAGES_A_PAGE)
    cut = Message.objects.filter(id__in=[message.id for message in page.rows]).values(
        "id",
        start=Case(
            When(id=whole_id, then=F("text")), default=Left("text", LONGEST_SHOWN), output_field=TextField()
        ),
        length=Length("text"),
    )
    texts = {text["id"]: text for text in cut}
    quotes = list(shown.evidence.order_by("message", "start")[:MOST_QUOTES])
    spans = defaultdict(list)
    for one in shown.evidence.filter(message__in=page.rows).only("message", "conversation", "start", "quote"):
        spans[one.message_id].append((one.start, one.start + len(one.quote)))

    def is_folded(message: Message) -> bool:
        is_prose = message.speaker != Speaker.SYSTEM and message.kind in (Kind.TEXT, Kind.CORRECTION)
        return not (is_prose or spans[message.id] or message.id == whole_id)

    items = items_for(actor).in_bulk([one.item_id for one in quotes])
    runs = list(runs_for(actor).filter(conversation=shown)[:20])
    idle_goals = (
        goals_for(actor).exclude(status=Goal.Status.ARCHIVED).exclude(id__in=[run.goal_id for run in runs])
    )
    kept = messages_in(shown).count() if shown.expired_at else shown.message_count
    context = {
        "conversation": shown,
        "page": page,
        "stretches": [
            (folded, [(message, texts.get(message.id), spans[message.id]) for message in turns])
            for folded, turns in groupby(page.rows, is_folded)
        ],
        "quotes": [(one, items.get(one.item_id)) for one in quotes],
        "first": ((page.previous or 0) * MESSAGES_A_PAGE) + 1,
        "last": ((page.previous or 0) * MESSAGES_A_PAGE) + len(page.rows),
        "last_page": math.ceil(kept / MESSAGES_A_PAGE),
        "account": account_of(actor, shown),
        "runs": runs,
        "unread": [(goal, why_unread(goal, shown)) for goal in idle_goals if kept],
        "is_logged": not is_open_to(actor, shown.owner_id),
    }
    return render(request, "workbench/conversation.html", context)
