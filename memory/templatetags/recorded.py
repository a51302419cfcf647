from typing import Any

from django import template

from knowledge.models import Item, Relation
from memory.queries.items import context_of

register = template.Library()


@register.inclusion_tag("memory/recorded.html", takes_context=True)
def recorded_with(context: template.Context, item: Item) -> dict[str, Any]:
    """For the pages of lower apps: a reviewer must see all that approving an item would share or retire."""
    request = context["request"]
    recorded = context_of(request.actor, item)
    # Those pages show these two kinds themselves.
    shown_there = (Relation.Kind.CONTRADICTS, Relation.Kind.SUPERSEDES)
    links = [link for link in recorded.relations if link.kind not in shown_there]
    return {"request": request, "item": item, "recorded": recorded, "links": links}
