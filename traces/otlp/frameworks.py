"""What agent frameworks send to a model under role `user`, though no person wrote it."""

import re

from core.speakers import Kind, Speaker
from traces.shapes import ParsedMessage

OPENINGS = {
    # smolagents
    "New task:\nYou're a helpful agent named": (Speaker.AGENT, Kind.DELEGATION),
    "You are a world expert at analyzing a situation": (Speaker.SYSTEM, Kind.TEXT),
    "Now proceed and carry out this plan.": (Speaker.SYSTEM, Kind.TEXT),
    "Observation:\n": (Speaker.TOOL, Kind.TOOL_RESULT),
    "Call id: ": (Speaker.TOOL, Kind.TOOL_RESULT),
}
# Prompts around a person's request, which is the one group.
TEMPLATES = {
    # smolagents
    "New task:\n": r"New task:\n(.+)",
    # CrewAI
    "Current Task: ": r"Current Task: (.+?)\n\nThis is the expect(?:ed)? criteria for your final answer.*",
    # LlamaIndex
    "Context information is below.": r".*\nQuery: (.+)\nAnswer:\s*",
    # LangChain
    "Use the following pieces of context": r".*\nQuestion: (.+)\nHelpful Answer:\s*",
    "You are an assistant for question-answering tasks.": r".*?\nQuestion: (.+?)\s\n?Context: .*",
}
_STARTS = (*OPENINGS, *TEMPLATES)
_LONGEST_TEMPLATE = 50_000


def by_writer(message: ParsedMessage) -> list[ParsedMessage]:
    text = message.text.lstrip()
    if message.speaker is not Speaker.HUMAN or not text.startswith(_STARTS):
        return [message]
    for opening, (speaker, kind) in OPENINGS.items():
        if text.startswith(opening):
            return [ParsedMessage(speaker, text, kind)]
    pattern = next(pattern for opening, pattern in TEMPLATES.items() if text.startswith(opening))
    found = len(text) <= _LONGEST_TEMPLATE and re.fullmatch(pattern, text, re.DOTALL)
    if not found:
        return [message]
    pieces = text[: found.start(1)], found[1], text[found.end(1) :]
    writers = Speaker.SYSTEM, Speaker.HUMAN, Speaker.SYSTEM
    return [
        ParsedMessage(who, piece.strip()) for who, piece in zip(writers, pieces, strict=True) if piece.strip()
    ]
