"""The buttons beside a quote: Not a repeat, Withhold and Show again."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from core.roles import Ability
from core.views.base import PageRequest, go_to, project_page, version_seen
from knowledge.models import Item
from knowledge.queries import items_for
from recurrence.actions import splitting
from review.actions.withholding import set_withheld
from review.models import Promotion
from review.queries import promotions_with

STANDINGS = {
    Item.Review.PENDING.value: "It is waiting for review.",
    Item.Review.APPROVED.value: "It is approved.",
    Item.Review.REJECTED.value: "It was rejected earlier.",
    Item.Review.UNNOMINATED.value: "It is under Review → To nominate.",
}


@require_POST
@project_page
def split_quote(request: PageRequest, id: UUID, quote_id: int) -> HttpResponse:
    _announce(request, splitting.split_quote(request.actor, id, quote_id, version_seen(request)))
    return _back(request, id)


@require_POST
@project_page
def split_item(request: PageRequest, id: UUID) -> HttpResponse:
    _announce(request, splitting.split_item(request.actor, id, version_seen(request)))
    return go_to(request, "item", id)


@require_POST
@project_page
def split_private_quotes(request: PageRequest, id: UUID) -> HttpResponse:
    outcome = request.POST.get("outcome", "")
    if count := splitting.split_private_quotes(request.actor, id, version_seen(request), outcome):
        quotes = f"{count} private quote{pluralize(count)}"
        messages.success(request, f"Split off {quotes}. Each lesson is now an item of whoever said it.")
    else:
        messages.success(request, "The private quotes have been split off already.")
    return _back(request, id)


@require_POST
@project_page
def withhold(request: PageRequest, id: UUID, quote_id: int) -> HttpResponse:
    evidence = set_withheld(request.actor, id, quote_id, withheld=request.POST.get("withheld") == "yes")
    if request.htmx:
        # Only the button changes, so that an edit in progress is not lost.
        return render(request, "parts/withhold.html", {"evidence": evidence})
    if evidence.is_withheld:
        messages.success(request, "Withheld. Only reviewers, and whoever said it, can read the quote.")
    else:
        messages.success(request, "The quote is no longer withheld.")
    return _back(request, id)


def _announce(request: PageRequest, lesson: Item) -> None:
    if _is_visible(request, lesson.id):
        standing = "It is archived." if lesson.status == Item.Status.ARCHIVED else STANDINGS[lesson.review]
        messages.success(request, f"Split off as “{lesson.claim.title}”. {standing}")
    else:
        messages.success(
            request, "Split off. The lesson is now an item of whoever said it, and is not nominated yet."
        )


def _back(request: PageRequest, item_id: UUID) -> HttpResponse:
    """To the page that the button was on, unless the split took the item out of the queue."""
    actor, place = request.actor, request.POST.get("back", "")
    if place == "queue":
        pending = promotions_with(actor, item=item_id, status=Promotion.Status.PENDING).first()
        return go_to(request, "promotion", pending.id) if pending else go_to(request, "queue")
    if place.startswith("/") and url_has_allowed_host_and_scheme(place, allowed_hosts=None):
        return redirect(place)
    if _is_visible(request, item_id):
        return go_to(request, "item", item_id)
    return go_to(request, "queue" if actor.can(Ability.REVIEW) else "knowledge")


def _is_visible(request: PageRequest, item_id: UUID) -> bool:
    return items_for(request.actor, as_admin=False).filter(id=item_id).exists()
