"""Finds the few messages worth a small model's closer look.

Given a whole conversation, a small model writes an item for whatever it sees first. It can, though, say what
kind of message a single one is, and that takes it one word.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from core.llm.chat import Chat
from core.llm.failures import BadOutput
from core.speakers import Kind, Speaker
from extraction.pipeline import examples
from extraction.pipeline.markup import defuse, tag_of
from extraction.pipeline.quotes import is_trivial
from extraction.pipeline.reading import FAILURE_PART, is_prose, pieces
from extraction.pipeline.schemas import object_of
from extraction.pipeline.shapes import Aim, Excerpt, Window
from extraction.pipeline.windows import ending_of

LASTING = ("rule", "preference", "decision", "fact")
PASSING = ("task", "question", "report")
SOURCES = ("agent", "errors", "tools")
REPLY_TOKENS = 60

SCREENING = """\
You read one message from a conversation with an AI agent and say what kind of message it is.
Worth remembering: rule (how things should always be done), preference (how the person likes things done), \
decision (a lasting choice), fact (something learned about how things work).
Only for now: task (a one-off instruction or go-ahead), question, report (status or an error).
People often put a rule or preference inside a question or a task. If any part of the message is worth \
remembering, choose that kind."""

FOCUSING = """\
A goal says what to keep from conversations with an AI agent. Say where most of that is.
statements: the person's own rules, preferences, decisions and facts
task: what the person asks to have done
question: the person's questions
report: the person's complaints and reports of problems
agent: what the agent explains or promises to the person
errors: commands and tools that failed
tools: the data that tools returned"""


@dataclass(frozen=True)
class Focus:
    """Where a goal's items can be, beyond the lasting things that people say."""

    kinds: frozenset[str]
    sources: frozenset[str]


def focus_of(aim: Aim, chat: Chat) -> Focus:
    place = chat.ask(
        FOCUSING,
        f"Goal: {_quoted(aim.instruction)}",
        schema=object_of(mostly_in={"enum": ["statements", *PASSING, *SOURCES]}),
        max_tokens=REPLY_TOKENS,
        parse=lambda reply: str(reply.get("mostly_in")),
        examples=examples.FOCUSING,
    )
    return Focus(
        kinds=frozenset([*LASTING, place] if place in PASSING else LASTING),
        sources=frozenset(SOURCES if aim.whole else [place]),
    )


def messages_in(excerpts: Sequence[Excerpt], focus: Focus, size: int) -> Iterator[Window]:
    """One window for each message in focus, or for each piece of a long one."""
    seen = set()
    for index, excerpt in enumerate(excerpts):
        turn = excerpt.turn
        if not turn.new or (turn.speaker != Speaker.HUMAN and _source(excerpt) not in focus.sources):
            continue
        if turn.kind == Kind.TOOL_ERROR and excerpt.size <= size:
            if excerpt.start == 0:
                yield _failure(excerpts, index)
            continue
        lead_in = excerpts[index - 1] if index else None
        for piece in pieces(excerpt, size):
            if piece.text not in seen and not is_trivial(piece.text):
                seen.add(piece.text)
                yield Window([piece], lead_in and ending_of(lead_in))
            lead_in = piece


def screen(window: Window, focus: Focus, chat: Chat) -> Window | None:
    """The lead-in is left out: it doubles the reading, and the verdict is about this message alone."""
    kind = chat.ask(
        SCREENING,
        "\n".join(f"{tag_of(part.turn).title()}: {_quoted(part.text)}" for part in window.excerpts),
        schema=object_of(kind={"enum": [*LASTING, *PASSING]}),
        max_tokens=REPLY_TOKENS,
        parse=_kind,
        examples=examples.SCREENING,
    )
    is_person = window.excerpts[0].turn.speaker == Speaker.HUMAN
    return replace(window, kind=kind) if kind in (focus.kinds if is_person else LASTING) else None


def _source(excerpt: Excerpt) -> str:
    if excerpt.turn.kind == Kind.TOOL_ERROR:
        return "errors"
    return "agent" if is_prose(excerpt.turn) else "tools"


def _failure(excerpts: Sequence[Excerpt], index: int) -> Window:
    """An error with the agent's next step, which often explains it."""
    error = excerpts[index]
    following = excerpts[index + 1 : index + 4]
    parts = [error, *(part for part in following if part.turn is error.turn)]
    step = [part for part in following if part.turn.speaker == Speaker.AGENT][:1]
    parts += [next(pieces(part, FAILURE_PART)) for part in step]
    return Window(parts, next(pieces(excerpts[index - 1], FAILURE_PART)) if index else None)


def _quoted(text: str) -> str:
    return json.dumps(defuse(text.strip()), ensure_ascii=False)


def _kind(reply: dict[str, Any]) -> str:
    if (kind := reply.get("kind")) not in (*LASTING, *PASSING):
        raise BadOutput("The model's reply is JSON, but names no kind of message.")
    return str(kind)
