"""Turns what the model proposed into findings, with a confidence that rests on what code can check."""

from collections.abc import Sequence
from textwrap import shorten

from core.redaction import redact
from core.speakers import Kind, Speaker
from extraction.pipeline import quotes
from extraction.pipeline.shapes import Dropped, Excerpt, Finding, Proposal, Turn, Window
from extraction.pipeline.terms import share_in, weight

LONGEST_TITLE = 100

BY_SPEAKER = {Speaker.HUMAN: 0.5, Speaker.AGENT: 0.12, Speaker.TOOL: 0.05}
BY_KIND = {"rule": 0.12, "decision": 0.12, "preference": 0.08, "fact": 0.08}
PRINCIPLE = 0.08
CORRECTION = 0.05
GROUNDED = 0.05
SUBSTANTIAL = 0.12
QUESTION = -0.1
SUBSTANTIAL_LENGTH = 80


def check(proposal: Proposal, window: Window, turns: Sequence[Turn]) -> Finding | Dropped:
    title, content = redact(proposal.title), redact(proposal.content)

    def dropped(reason: str) -> Dropped:
        return Dropped(title[:LONGEST_TITLE], redact(proposal.quote)[: quotes.LONGEST_QUOTE], reason)

    if proposal.objection:
        return dropped(proposal.objection)
    if not content:
        return dropped("It has no content.")
    if quotes.is_trivial(proposal.quote):
        return dropped("The quote is too short to show anything.")
    found = quotes.locate(proposal.quote, quotes.candidates(turns, window.excerpts))
    if not found or found.turn.speaker != Speaker.HUMAN:
        if quotes.locate(proposal.quote, [turn for turn in turns if turn.speaker == Speaker.SYSTEM]):
            return dropped("The words come from a system prompt or from delivered knowledge.")
        if quotes.locate(proposal.quote, [turn for turn in turns if not turn.new]):
            return dropped("The words come from a message that was read earlier.")
    if not found:
        return dropped("The quote is not in the conversation.")
    return Finding(
        title=title
        or shorten(content, LONGEST_TITLE, placeholder="…").removeprefix("…")
        or content[:LONGEST_TITLE],
        content=content,
        turn_id=found.turn.id,
        speaker=found.turn.speaker,
        quote=found.text,
        start=found.start,
        correction=found.turn.kind == Kind.CORRECTION,
        confidence=_confidence(found, content, window),
    )


def _confidence(quote: Excerpt, content: str, window: Window) -> float:
    """A model's own figure is the same every time, so it is not asked for one."""
    score = (
        BY_SPEAKER[quote.turn.speaker]
        + BY_KIND.get(window.kind, 0)
        + PRINCIPLE * window.is_principle
        + CORRECTION * (quote.turn.kind == Kind.CORRECTION)
        + GROUNDED * share_in(content, quote.text)
        + SUBSTANTIAL * min(weight(quote.text) / SUBSTANTIAL_LENGTH, 1)
        + QUESTION * quote.text.rstrip().endswith(("?", "？"))
    )
    return round(max(score, 0.01), 2)
