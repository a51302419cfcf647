"""What the review app adds to an item's page."""

from typing import Any

from django import template

from core.roles import Ability
from knowledge.models import Item
from review.cards import cards_of
from review.requests import waiting_about
from review.trail.reading import decisions_for, lines_of, with_titles

register = template.Library()

LATEST_DECISIONS = 20
MOST_REQUESTS = 10


@register.inclusion_tag("review/history.html", takes_context=True)
def history_of(context: template.Context, item: Item) -> dict[str, Any]:
    request = context["request"]
    if not request.actor.can(Ability.CONTRIBUTE):
        return {}
    decisions = list(decisions_for(request.actor, item)[: LATEST_DECISIONS + 1])
    return {
        "request": request,
        "item": item,
        "lines": lines_of(request.actor, decisions[:LATEST_DECISIONS]),
        "has_more": len(decisions) > LATEST_DECISIONS,
    }


@register.inclusion_tag("review/requests_about.html", takes_context=True)
def requests_about(context: template.Context, item: Item, back: str = "") -> dict[str, Any]:
    """`back` is where an answer leads, if not to this page."""
    request = context["request"]
    waiting = list(waiting_about(item)[:MOST_REQUESTS]) if request.actor.can(Ability.REVIEW) else []
    cards = cards_of(request.actor, waiting)
    return {"request": request, "cards": cards, "opened": item, "back": back or request.get_full_path()}


@register.simple_tag(takes_context=True)
def reason(context: template.Context, text: str) -> str:
    return with_titles(context["request"].actor, text)
