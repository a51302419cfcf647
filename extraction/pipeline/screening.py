"""Finds the few messages worth a small model's closer look.

Given a whole conversation, a small model writes an item for whatever it sees first. It can, though, say what
kind of message a single one is, and that takes it one word.
"""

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
from extraction.pipeline.terms import weight
from extraction.pipeline.windows import ending_of

LASTING = ("rule", "preference", "decision", "fact")
PASSING = ("task", "question", "report")
SOURCES = ("agent", "errors", "tools")
REPLY_TOKENS = 30
# A shorter message is mostly a go-ahead, even where it sounds like a decision or a fact.
SHORT = 60
# A longer message makes sense alone, and a small model would only mix the turn before into it.
STANDS_ALONE = 160
LEAD_IN = 200

KINDS = """\
You read what {writer} and say what kind of message it is.
Goal: {goal}
Kinds: rule (how things are always done here), preference (how the person likes things done), decision (a \
lasting choice), fact (something learned about how things work), task (a one-off instruction), question, \
report (status or an error). If any part of the message is a rule, preference, decision or fact, choose that."""

PRINCIPLES = """\
You read what a person wrote to an AI agent. Say whether it states or implies a general principle that would \
hold in other tasks too, or only concerns the task at hand.
Answer one of: principle, decision, fact, task, question, report."""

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
    """Where a goal's items can be: in which kinds of message from people, and in which other sources."""

    kinds: frozenset[str]
    sources: frozenset[str]


def focus_of(aim: Aim, chat: Chat) -> Focus:
    goal = _said("Goal", aim.instruction)
    place = _choice(chat, FOCUSING, goal, "mostly_in", ["statements", *PASSING, *SOURCES], examples.FOCUSING)
    kinds = [*LASTING, place] if place in PASSING else list(LASTING)
    # A goal about what the agent explains has no use for the person's own tastes and circumstances.
    return Focus(
        frozenset(["rule"] if place == "agent" else kinds), frozenset(SOURCES if aim.whole else [place])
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
                yield Window(
                    [piece], ending_of(lead_in, LEAD_IN) if lead_in and piece.size < STANDS_ALONE else None
                )
            lead_in = piece


def screen(window: Window, aim: Aim, focus: Focus, chat: Chat) -> Window | None:
    """The lead-in is left out: it would double the reading, and the verdict is about this message alone."""
    message = "\n".join(_said(tag_of(part.turn).title(), part.text) for part in window.excerpts)
    is_person = window.excerpts[0].turn.speaker == Speaker.HUMAN
    writer = "a person wrote to an AI agent" if is_person else "an AI agent or its tool wrote"
    task = KINDS.format(writer=writer, goal=defuse(" ".join(aim.instruction.split())))
    shown = examples.KINDS if is_person else examples.KINDS_FROM_OTHERS
    kind = _choice(chat, task, message, "kind", [*LASTING, *PASSING], shown)
    if not is_person:
        return replace(window, kind=kind) if kind in LASTING else None
    is_short = weight(window.excerpts[0].text) < SHORT
    if is_short and kind not in focus.kinds:
        return None
    # Asked for its kind, the model goes by a message's form, and misses a rule put as a question.
    answers = ["principle", "decision", "fact", *PASSING]
    is_principle = _choice(chat, PRINCIPLES, message, "contains", answers, examples.PRINCIPLES) == "principle"
    is_wanted = kind in focus.kinds and not (is_short and kind in ("decision", "fact"))
    return replace(window, kind=kind, is_principle=is_principle) if is_wanted or is_principle else None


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


def _said(speaker: str, text: str) -> str:
    return examples.said(speaker, defuse(text.strip()))


def _choice(
    chat: Chat, task: str, question: str, field: str, options: list[str], shown: Sequence[tuple[str, str]]
) -> str:
    def parse(reply: dict[str, Any]) -> str:
        if reply.get(field) not in options:
            raise BadOutput("The model's reply is JSON, but not one of the answers it was offered.")
        return str(reply[field])

    schema = object_of(**{field: {"enum": options}})
    return chat.ask(task, question, schema=schema, max_tokens=REPLY_TOKENS, parse=parse, examples=shown)
