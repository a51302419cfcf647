"""One's own items, before anyone else sees them."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render

from core.roles import Ability
from core.views.base import PageRequest, page_of, project_page, version_seen
from knowledge.models import Item, Tier
from knowledge.queries import evidence_for
from review.actions.editing import change_item
from review.actions.nominating import nominate
from review.queries import items_to_nominate
from review.queue.listing import counts_for

ITEMS_A_PAGE = 25


@project_page
def my_items(request: PageRequest) -> HttpResponse:
    actor = request.actor
    actor.require(Ability.CONTRIBUTE)
    if request.method == "POST":
        _offer_or_archive(request, request.POST.getlist("item"))
        return redirect(request.path)
    page = page_of(request, items_to_nominate(actor), ITEMS_A_PAGE)
    quotes = evidence_for(actor, page.rows, as_admin=False)
    rows = [(item, quotes[item.id]) for item in page.rows]
    context = {"page": page, "rows": rows, "tab": "mine", "counts": counts_for(actor)}
    return render(request, "review/my_items.html", context)


@transaction.atomic
def _offer_or_archive(request: PageRequest, item_ids: list[str]) -> None:
    if not item_ids:
        messages.error(request, "Tick the items first.")
    elif "archive" in request.POST:
        for item_id in item_ids:
            change_item(
                request.actor, item_id, status=Item.Status.ARCHIVED, version=version_seen(request, item_id)
            )
        messages.success(request, f"Archived {len(item_ids)}. They are under Knowledge, to restore.")
    else:
        for item_id in item_ids:
            nominate(request.actor, item_id, Tier.TEAM, version_seen(request, item_id))
        messages.success(request, f"Nominated {len(item_ids)} for review.")
