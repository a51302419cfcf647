"""The speaker that a chat message's role stands for."""

import re
from typing import Any

from core.speakers import Speaker
from traces.loose import Record, as_text, dig, first

ROLES = {
    **dict.fromkeys(["user", "human", "person", "enduser", "prompter"], Speaker.HUMAN),
    **dict.fromkeys(["customer", "client", "visitor", "guest", "caller", "requester"], Speaker.HUMAN),
    **dict.fromkeys(
        ["assistant", "ai", "model", "agent", "bot", "gpt", "chatbot", "toolcall"], Speaker.AGENT
    ),
    **dict.fromkeys(
        ["tool", "function", "ipython", "toolresponse", "toolresult", "observation"], Speaker.TOOL
    ),
    **dict.fromkeys(["system", "developer"], Speaker.SYSTEM),
}
_DECORATION = re.compile(r"^messagerole\.|^role_|message(chunk)?$|[-_\s]")


def speaker_named(role: str) -> Speaker | None:
    """Whatever the case and spacing, and also for class names such as `HumanMessage`. None if unknown."""
    return ROLES.get(role) or ROLES.get(_DECORATION.sub("", role.strip().lower()))


def speaker_of(message: Record) -> Speaker | None:
    """By the role on the wire. None if this is no chat message."""
    if role := _role_of(message):
        # In a chat between agents, each has its name as its role.
        return speaker_named(role) or (Speaker.AGENT if "role" in message else None)
    if not message.keys() & {"content", "kwargs", "data"}:
        return {"request": Speaker.HUMAN, "response": Speaker.AGENT}.get(as_text(message.get("kind")))
    name = as_text(message.get("type"))
    if name == "constructor" and isinstance(path := message.get("id"), list) and path:
        name = as_text(path[-1])
    return speaker_named(name)


def unknown_roles(messages: list[Any]) -> str:
    """Names them for a report, as in `role shopper`. Empty if every role is known."""
    roles = sorted({role for role in map(_role_of, messages) if role and not speaker_named(role)})
    return f"role{'s' * (len(roles) > 1)} {', '.join(roles)}" if roles else ""


def _role_of(message: Any) -> str:
    return as_text(first(message, "role", "from") or dig(message, "kwargs", "role"))
