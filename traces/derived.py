"""Names for runs that have no id of their own.

A name is a digest of the request, then one of the first answer, so it stays the same as a run grows. Different
runs may open alike, and only the store can tell: see `traces.actions.runs`.
"""

import re
from typing import Any

from core.speakers import Kind, Speaker
from traces.assembly import fingerprint
from traces.shapes import ParsedMessage

_DIGITS = 16
_NAME = re.compile(rf"(run-[0-9a-f]{{{_DIGITS}}})(?:-[0-9a-f]{{{_DIGITS}}})?")


def name(messages: list[ParsedMessage], *labels: Any, answer_label: Any = None) -> str:
    """Labels are whatever else tells one run from another and does not change during a run."""
    asked = next((count for count, one in enumerate(messages, 1) if _is_request(one)), 1)
    request = f"run-{fingerprint(labels, _told(messages[:asked]))[:_DIGITS]}"
    answer = _first_answer(messages[asked:])
    return below(request, answer_label, _told(answer)) if answer else request


def request_in(external_id: str) -> str:
    """The name that the run had before its first answer. Empty if the id is not a derived one."""
    found = _NAME.fullmatch(external_id)
    return found[1] if found else ""


def below(request: str, *values: Any) -> str:
    """One of the names of runs that open with this request."""
    return f"{request}-{fingerprint(*values)[:_DIGITS]}"


def _is_request(message: ParsedMessage) -> bool:
    return message.speaker is Speaker.HUMAN or message.kind is Kind.DELEGATION


def _first_answer(messages: list[ParsedMessage]) -> list[ParsedMessage]:
    """With the tool call that came with it."""
    for at, message in enumerate(messages):
        if message.speaker is Speaker.AGENT and not _is_request(message):
            calls = [one for one in messages[at + 1 : at + 2] if one.kind is Kind.TOOL_CALL]
            return [message, *calls] if message.kind is Kind.TEXT else [message]
    return []


def _told(messages: list[ParsedMessage]) -> list[tuple[Any, ...]]:
    return [(one.speaker, one.text, one.call_id, one.written_at) for one in messages]
