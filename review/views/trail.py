"""The trail of decisions."""

from django.http import HttpResponse
from django.shortcuts import render

from core.views.base import PageRequest, page_of, project_page
from review.queries import promotions_for, with_verdicts
from review.queue.listing import counts_for


@project_page
def trail(request: PageRequest) -> HttpResponse:
    promotions = with_verdicts(promotions_for(request.actor)).order_by("-created_at", "id")
    return render(
        request,
        "review/trail.html",
        {"page": page_of(request, promotions), "tab": "trail", "counts": counts_for(request.actor)},
    )
