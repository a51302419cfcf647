from itertools import accumulate
from typing import Any

from django import template

from knowledge.models import Claim, Item, Relation
from memory.front_matter import split
from memory.models import Attachment
from memory.queries.items import context_of

register = template.Library()

CHARACTERS_A_PAGE = 300_000


@register.inclusion_tag("memory/recorded.html", takes_context=True)
def recorded_with(context: template.Context, item: Item, hide_merges: bool) -> dict[str, Any]:
    """For the pages of lower apps: a reviewer must see all that approving an item would share or retire."""
    request = context["request"]
    recorded = context_of(request.actor, item)
    # Those pages show these kinds themselves.
    shown_there = [Relation.Kind.CONTRADICTS, Relation.Kind.SUPERSEDES]
    if hide_merges:
        shown_there.append(Relation.Kind.DUPLICATES)
    links = [link for link in recorded.relations if link.kind not in shown_there]
    asked = request.GET.get("attachments", "")
    start = int(asked) if asked.isdecimal() and len(asked) < 9 else 0
    rest = recorded.attachments[start:]
    count = sum(size <= CHARACTERS_A_PAGE for size in accumulate(map(_size, rest))) or 1
    return {
        "request": request,
        "item": item,
        "recorded": recorded,
        "links": links,
        "attachments": rest[:count],
        "more": len(rest[count:]),
        "next": start + count,
    }


def _size(attachment: Attachment) -> int:
    if command := attachment.command:
        return len(command.command) + len(command.output)
    return len(attachment.snapshot.text) if attachment.snapshot else 0


@register.inclusion_tag("memory/skill_settings.html")
def skill_settings(item: Item, claim: Claim) -> dict[str, Any]:
    """What installing this wording would tell an agent, as an install reads it and not as it was typed."""
    front, _ = split(claim.content if item.type == "procedural" else "")
    others = dict(front.fields)
    tools = others.pop("allowed-tools", "").partition(":")[2].strip()
    return {"tools": tools, "has_hooks": "hooks" in others, "others": "".join(others.values()).strip()}
