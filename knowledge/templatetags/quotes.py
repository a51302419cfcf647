"""Showing quotes in their messages, and one wording against another."""

import re
from collections.abc import Iterable

from django import template
from django.utils.html import format_html, format_html_join
from rapidfuzz.distance import Indel

from core.access import Actor
from core.roles import Ability
from knowledge import queries
from knowledge.models import Evidence, Item
from knowledge.wording import LONGEST_CONTENT

register = template.Library()

AROUND_A_QUOTE = 300
SPEAKERS = {"human": "Person", "agent": "Agent", "tool": "Tool", "system": "System"}


@register.filter
def speaker_name(speaker: str) -> str:
    return SPEAKERS[speaker]


@register.filter
def may_split(evidence: Evidence, actor: Actor) -> bool:
    return actor.can(Ability.REVIEW) or (actor.can(Ability.CONTRIBUTE) and evidence.owner_id == actor.user.id)


@register.filter
def is_source_of(evidence: Evidence, item: Item) -> bool:
    return evidence.is_source_of(item)


register.filter(queries.state_of_quotes)


@register.filter
def around(text: str, evidence: Evidence) -> str:
    """The quote, marked, with some of its message on either side."""
    start, end = evidence.start, evidence.start + len(evidence.quote)
    before, after = tail(text[:start], AROUND_A_QUOTE), head(text[end:], AROUND_A_QUOTE)
    return format_html("{}<mark>{}</mark>{}", before, head(evidence.quote, LONGEST_CONTENT), after)


@register.filter
def marked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """The whole text, with each span marked. Spans may overlap."""
    pieces, done = [], 0
    for start, end in sorted(spans):
        if end > done and start < len(text):
            pieces.append((text[done:start], text[max(start, done) : end]))
            done = end
    return format_html("{}{}", format_html_join("", "{}<mark>{}</mark>", pieces), text[done:])


@register.filter
def changed_to(old: str, new: str) -> str:
    """The new text, with the words that went and came marked."""
    before, after = (re.findall(r"[\u2e80-\u9fff]|\w+|\W", text) for text in (old, new))
    pieces: list[list[str]] = []
    # difflib takes cubic time on a text of few different words.
    for change in Indel.opcodes(before, after):
        went = "".join(before[change.src_start : change.src_end])
        came = "".join(after[change.dest_start : change.dest_end])
        # A space that two changes have in common would cut a changed phrase into confetti.
        is_kept = change.tag == "equal" and (came != " " or not pieces)
        if is_kept or not pieces:
            pieces.append(["", "", ""])
        if is_kept:
            pieces[-1][0] = came
        else:
            pieces[-1][1:] = pieces[-1][1] + went, pieces[-1][2] + came
    marks = (
        (kept, went and format_html("<del>{}</del>", went), came and format_html("<ins>{}</ins>", came))
        for kept, went, came in pieces
    )
    return format_html_join("", "{}{}{}", marks)


@register.filter
def head(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


@register.filter
def tail(text: str, length: int) -> str:
    return text if len(text) <= length else f"…{text[-length:]}"
