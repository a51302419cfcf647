"""Finds Gleanwell's own words in a trace, so that an echo never counts as evidence."""

import re

from core import marks
from core.speakers import Kind, Speaker
from traces.shapes import ParsedMessage

_FOLDER = re.compile(r"[/\\]+".join(map(re.escape, marks.KNOWLEDGE_FOLDER.split("/"))))
_GAP = r"[\"',\s]{1,8}"
# The commands that print items' words, or the quotes behind them.
_COMMAND = re.compile(
    rf"gleanwell(\.exe)?{_GAP}(knowledge{_GAP}find|maintenance|provenance|briefs|trials"
    rf"|packs{_GAP}(create|diff|provenance|refresh|show|test))\b"
)
# Agents put the MCP server's name before the tool's, or use the tool's name alone.
_MCP_TOOL = re.compile(r"\S{0,200}?(gleanwell|search_knowledge)", re.IGNORECASE)
# Codex calls MCP tools from a script.
_SCRIPTED_MCP_TOOL = re.compile(r"\btools(\.|\[[\"'])mcp__\w{0,100}gleanwell")


def screen(messages: list[ParsedMessage], fetches: set[str] | None = None) -> list[ParsedMessage]:
    """The messages, with what Gleanwell delivered given to `system`. Empty for Gleanwell's own model call.

    For a conversation read in pieces, pass the same `fetches` each time: it collects the ids of the tool
    calls that fetched knowledge.
    """
    if is_own_call(messages):
        return []
    fetches = set() if fetches is None else fetches
    # For sources that give no call ids: whether a call since the last result fetched knowledge.
    fetching = answered = False
    for message in messages:
        if message.kind is Kind.TOOL_CALL:
            fetch = _fetches_knowledge(message.text)
            fetching, answered = fetch or (fetching and not answered), False
            if fetch and message.call_id:
                fetches.add(message.call_id)
        elif message.speaker is Speaker.TOOL:
            answered = True
            if message.call_id in fetches if message.call_id else fetching:
                message.speaker = Speaker.SYSTEM
        if marks.DELIVERED in message.text:
            message.speaker = Speaker.SYSTEM
    return messages


def is_own_call(messages: list[ParsedMessage]) -> bool:
    """For a model that has no system role, the mark opens the first user message."""
    return any(message.text.lstrip().startswith(marks.OWN_CALL) for message in messages[:1])


def _fetches_knowledge(call: str) -> bool:
    patterns = _FOLDER, _COMMAND, _SCRIPTED_MCP_TOOL
    return bool(_MCP_TOOL.match(call)) or (
        "gleanwell" in call and any(pattern.search(call) for pattern in patterns)
    )
