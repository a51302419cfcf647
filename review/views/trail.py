"""The trail of decisions."""

from django.http import HttpResponse
from django.shortcuts import render

from core.views.base import PageRequest, page_of, project_page
from knowledge.queries import get_item
from review.queue.listing import counts_for
from review.trail.reading import decisions_for, lines_of


@project_page
def trail(request: PageRequest) -> HttpResponse:
    actor = request.actor
    item = get_item(actor, request.GET["item"]) if "item" in request.GET else None
    page = page_of(request, decisions_for(actor, item))
    context = {"page": page, "lines": lines_of(actor, page.rows), "item": item}
    return render(request, "review/trail.html", context | {"tab": "trail", "counts": counts_for(actor)})
