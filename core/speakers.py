"""Who wrote a message, and what sort of message it is."""

from enum import StrEnum


class Speaker(StrEnum):
    """Who really wrote it, whatever role it had on the wire."""

    HUMAN = "human"
    AGENT = "agent"
    TOOL = "tool"
    # Prompts, injected text, summaries and whatever Gleanwell itself delivered. Never evidence.
    SYSTEM = "system"


class Kind(StrEnum):
    TEXT = "text"
    # A person's words on rejecting a tool call or interrupting the agent.
    CORRECTION = "correction"
    # One agent instructing another.
    DELEGATION = "delegation"
    TOOL_CALL = "tool_call"
    TOOL_RESULT = "tool_result"
    TOOL_ERROR = "tool_error"
