"""Short ways to write a conversation, and a model's reply to it."""

from core.speakers import Kind, Speaker
from extraction.pipeline.shapes import Aim, Turn

AIM = Aim("Keep conventions about deployment.")
ROLES = {
    "system": (Speaker.SYSTEM, Kind.TEXT),
    "person": (Speaker.HUMAN, Kind.TEXT),
    "correction": (Speaker.HUMAN, Kind.CORRECTION),
    "agent": (Speaker.AGENT, Kind.TEXT),
    "parent": (Speaker.AGENT, Kind.DELEGATION),
    "call": (Speaker.AGENT, Kind.TOOL_CALL),
    "tool": (Speaker.TOOL, Kind.TOOL_RESULT),
    "error": (Speaker.TOOL, Kind.TOOL_ERROR),
}


def talk(*lines, read_before=0):
    """Each line is "role: text"."""
    parts = (line.split(": ", 1) for line in lines)
    return [Turn(id, *ROLES[role], text, new=id >= read_before) for id, (role, text) in enumerate(parts)]


def item(quote, content=None, title="A title"):
    return {"quote": quote, "content": content or f"Lesson: {quote}", "title": title}


def items(*quotes):
    return {"items": [item(quote) for quote in quotes]}


def question(request):
    return request["messages"][-1]["content"]
