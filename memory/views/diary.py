"""The list of what agents have proposed, and what was imported."""

from typing import get_args

from django.http import HttpResponse
from django.shortcuts import render

from core.views.base import PageRequest, page_of, project_page
from knowledge.queries import items_for_agent, tagged
from memory.queries.items import Order, in_order
from memory.shapes import SKILL, ItemType


@project_page
def diary(request: PageRequest) -> HttpResponse:
    entries = items_for_agent(request.actor).filter(origin__isnull=False).exclude(tagged(SKILL))
    type, order = request.GET.get("type", ""), request.GET.get("order", "")
    entries = in_order(
        entries.filter(type=type) if type else entries, order if order in get_args(Order) else "recency"
    )
    types = [name for name in get_args(ItemType) if name != SKILL]
    context = {"page": page_of(request, entries.select_related("origin")), "types": types}
    return render(request, "memory/diary.html", context)
