"""Has a small model put one screened message into words that stand alone.

Code picks the quote. A small model copies slowly and with slips, and there is only the one message to quote.
"""

import re
from typing import Any

from core.llm.chat import Chat
from core.llm.failures import BadOutput
from extraction.pipeline import examples
from extraction.pipeline.proposing import proposals_in, question_about
from extraction.pipeline.schemas import object_of
from extraction.pipeline.shapes import Aim, Proposal, Window
from extraction.pipeline.terms import share_in, terms

REPLY_TOKENS = 300
QUOTE_CHARS = 300
# With fewer of its terms from the conversation, the wording has drifted into another language or subject.
LEAST_GROUNDED = 0.25

INSTRUCTIONS = """\
Write down what the last message teaches, for someone who has not seen the conversation. <earlier> only helps \
you to understand it.
language: the language that the last message is written in.
content: one sentence in that language, close to the message's own words. Give a reason only if it does.
title: two to five words.
on_topic: false if the <goal> is about something else, or if it is like a <rejected> item."""

_TEXT = {"type": "string"}
_SENTENCE_END = re.compile(r"(?<=[.!?]\s)|(?<=[。！？\n])")


def word(window: Window, aim: Aim, chat: Chat) -> list[Proposal]:
    written, on_topic = chat.ask(
        INSTRUCTIONS,
        question_about(window, aim),
        # Having named the language, it keeps to it.
        schema=object_of(language=_TEXT, content=_TEXT, title=_TEXT, on_topic={"type": "boolean"}),
        max_tokens=REPLY_TOKENS,
        parse=_parse,
        examples=examples.WORDING,
    )
    quote = _best_quote(window, written.content)
    objection = "" if on_topic else "The model judged it to be outside the goal."
    shown = " ".join(part.text for part in (window.lead_in, *window.excerpts) if part)
    if share_in(written.content, shown) < LEAST_GROUNDED or not share_in(written.content, quote):
        # The speaker's own words are at least true.
        return [Proposal("", quote, quote, objection)]
    return [Proposal(written.title, written.content, quote, objection)]


def _best_quote(window: Window, content: str) -> str:
    """The run of sentences with the most of the content's terms; of those, the first and longest."""
    wanted = terms(content)
    runs = []
    for excerpt in window.excerpts:
        sentences = _SENTENCE_END.split(excerpt.text)
        for first, run in enumerate(sentences):
            for sentence in sentences[first + 1 :]:
                if len(run + sentence) > QUOTE_CHARS:
                    break
                run += sentence
            runs.append(run.strip())
    return max(runs, key=lambda run: len(wanted & terms(run)))


def _parse(reply: dict[str, Any]) -> tuple[Proposal, bool]:
    (written,) = proposals_in({"items": [reply]})
    if not written.content:
        raise BadOutput("The model's reply is JSON, but has no content.")
    return written, reply.get("on_topic") is not False
