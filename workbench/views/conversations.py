"""The conversation list, and transcripts."""

import math
from collections import defaultdict
from itertools import groupby
from typing import Any
from uuid import UUID

from django.db.models import Case, Count, F, QuerySet, TextField, When
from django.db.models.functions import Left, Length
from django.http import HttpResponse
from django.shortcuts import redirect, render

from core.access import get_or_refuse
from core.errors import Invalid
from core.roles import Ability
from core.speakers import Kind, Speaker
from core.views.base import PageRequest, page_of, project_page
from extraction.queries import runs_for, why_unread
from goals.models import Goal
from goals.queries import goals_for
from knowledge.models import Evidence
from knowledge.queries import items_for
from recurrence.accounts import account_of
from traces.models import Conversation, Message
from traces.queries import conversations_for, filter_conversations, is_open_to, messages_in, open_conversation
from traces.searching import LONGEST_QUERY, search_conversations

FILTERS = ("webhook", "sender", "channel", "owner", "source")
HITS_A_PAGE = 20
MESSAGES_A_PAGE = 100
MOST_QUOTES = 30
# Characters of a message that are shown until all of it is asked for.
LONGEST_SHOWN = 5_000


@project_page
def conversation_list(request: PageRequest) -> HttpResponse:
    actor, query = request.actor, request.GET.get("q", "").strip()[:LONGEST_QUERY]
    actor.require(Ability.CONTRIBUTE)
    filters = {name: request.GET[name] for name in FILTERS if request.GET.get(name)}
    conversations = filter_conversations(conversations_for(actor), **filters)
    as_admin = "private" in request.GET
    context = {"query": query, "longest_query": LONGEST_QUERY, "filters": filters, "as_admin": as_admin}
    context |= _hits(request, conversations, query, as_admin) if query else _rows(request, conversations)
    return render(request, "workbench/conversations.html", context)


def _rows(request: PageRequest, conversations: QuerySet[Conversation]) -> dict[str, Any]:
    page = page_of(request, conversations.order_by("-created_at", "-id"))
    quoted = Evidence.objects.filter(conversation__in=page.rows).values_list("conversation")
    quotes = dict(quoted.annotate(Count("id")))
    rows = [(row, is_open_to(request.actor, row.owner_id), quotes.get(row.id, 0)) for row in page.rows]
    return {"page": page, "rows": rows}


def _hits(request: PageRequest, among: QuerySet[Conversation], query: str, as_admin: bool) -> dict[str, Any]:
    cursor = request.GET.get("cursor", "")
    try:
        results = search_conversations(request.actor, among, query, HITS_A_PAGE, cursor, as_admin=as_admin)
    except Invalid as problem:
        return {"mistake": problem.detail}
    return {"results": results, "next_cursor": str(results.cursor)}


@project_page
def conversation(request: PageRequest, id: UUID) -> HttpResponse:
    actor = request.actor
    shown = open_conversation(actor, id)
    if "message" in request.GET:
        wanted = get_or_refuse(shown.messages.all(), id=request.GET["message"])
        earlier = messages_in(shown).filter(position__lt=wanted.position).count()
        # Whole, or the words that were linked to might be folded away.
        return redirect(f"{request.path}?page={earlier // MESSAGES_A_PAGE + 1}&whole={wanted.id}")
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
    goals = goals_for(actor).exclude(status=Goal.Status.ARCHIVED)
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
        "unread": [note for goal in goals if kept and (note := why_unread(goal, shown))],
        "is_logged": not is_open_to(actor, shown.owner_id),
    }
    return render(request, "workbench/conversation.html", context)
