"""Showing quotes in their messages."""

from collections.abc import Iterable

from django import template
from django.utils.html import format_html, format_html_join

from knowledge.models import Evidence

register = template.Library()

AROUND_A_QUOTE = 400
SPEAKERS = {"human": "Person", "agent": "Agent", "tool": "Tool", "system": "System"}


@register.filter
def speaker_name(speaker: str) -> str:
    return SPEAKERS[speaker]


@register.filter
def around(text: str, evidence: Evidence) -> str:
    """The quote, marked, with some of its message on either side."""
    start, end = evidence.start, evidence.start + len(evidence.quote)
    before, after = tail(text[:start], AROUND_A_QUOTE), head(text[end:], AROUND_A_QUOTE)
    return format_html("{}<mark>{}</mark>{}", before, evidence.quote, after)


@register.filter
def marked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """The whole text, with each span marked. Spans may overlap."""
    pieces, done = [], 0
    for start, end in sorted(spans):
        if end > done:
            pieces.append((text[done:start], text[max(start, done) : end]))
            done = end
    return format_html("{}{}", format_html_join("", "{}<mark>{}</mark>", pieces), text[done:])


@register.filter
def head(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


@register.filter
def tail(text: str, length: int) -> str:
    return text if len(text) <= length else f"…{text[-length:]}"
