"""Copilot Chat in VS Code: an exported chat, or a file in `chatSessions`, which may be a log of patches."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from core.speakers import Kind, Speaker
from traces import derived
from traces.assembly import reassigned, stamped
from traces.decoding import said
from traces.formats import copilot_chat_replies as replies
from traces.loose import Record, as_id, as_record, as_records, as_text, dig
from traces.shapes import ParsedConversation, ParsedMessage

SNAPSHOT, SET, PUSH, DELETE = range(4)
CANCELLED = 2
RANDOM_ID = re.compile(r"request_[0-9a-f-]{36}")


def recognises(record: Record) -> bool:
    session = as_record(record.get("v")) if record.get("kind") == SNAPSHOT else record
    return isinstance(session.get("requests"), list) and (
        "responderUsername" in session
        or {"sessionId", "creationDate"} <= session.keys()
        or any(
            _typed(turn) and isinstance(turn.get("response"), list)
            for turn in as_records(session["requests"])
        )
    )


def unknown(record: Record) -> str:
    kind = record.get("kind", SNAPSHOT)
    if kind not in (SNAPSHOT, SET, PUSH, DELETE):
        return f"patch of kind {as_id(kind)}"
    value, path = record.get("v", record), record.get("k")
    field = path[-1] if isinstance(path, list) and path else None
    requests = as_records(value if field == "requests" else dig(value, "requests"))
    responses = [value] if field == "response" else [request.get("response") for request in requests]
    return next(filter(None, map(replies.unknown_part, responses)), "")


def parse(records: Iterator[Record]) -> Iterator[ParsedConversation]:
    for session in _sessions(records):
        requests = as_records(session.get("requests"))
        messages = list(_messages(requests, session.get("creationDate")))
        # An export has no session id. The first request's id names the export and the session's file alike.
        first_id = as_text(requests[0].get("requestId")) if requests else ""
        external_id = first_id if RANDOM_ID.fullmatch(first_id) else as_id(session.get("sessionId"))
        title = as_text(session.get("customTitle"))
        yield ParsedConversation(external_id or derived.name(messages), "copilot-chat", messages, title)


def _sessions(records: Iterator[Record]) -> Iterator[Record]:
    session: Record = {}
    for record in records:
        if recognises(record):
            yield session
            session = record if "requests" in record else record["v"]
        else:
            # A patch finds no place if a damaged line came before it, which is reported.
            with suppress(LookupError, TypeError, ValueError):
                _apply(record, session)
    yield session


def _apply(patch: Record, session: Record) -> None:
    *path, name = patch["k"]
    holder: Any = session
    for step in path:
        holder = holder[step]
    if patch["kind"] in (SET, DELETE):
        holder[name] = patch.get("v")
    elif patch["kind"] == PUSH and isinstance(holder, dict):
        items = holder[name] = holder.get(name) or []
        items[patch.get("i", len(items)) :] = as_records(patch.get("v"))


def _messages(requests: list[Record], time: Any) -> Iterator[ParsedMessage]:
    cancelled = False
    for number, request in enumerate(requests):
        key = as_id(request.get("requestId")) or str(number)
        time = request.get("timestamp") or time
        prompt = said(Speaker.HUMAN, _typed(request))
        # A button such as Continue sends a prompt, and so does a command that ends in the background.
        if any(map(request.get, ("confirmation", "isSystemInitiated", "hiddenFromTranscript"))):
            reassigned(prompt, Speaker.SYSTEM)
        elif cancelled:
            reassigned(prompt, Speaker.HUMAN, Kind.CORRECTION)
        cancelled = bool(request.get("isCanceled")) or dig(request, "modelState", "value") == CANCELLED
        yield from stamped(prompt, key, time)
        for place, messages in replies.decode(request, is_last=number == len(requests) - 1):
            yield from stamped(messages, f"{key}/{place}", time)


def _typed(request: Record) -> str:
    message = request.get("message")
    parts = (as_text(part.get("text")) for part in as_records(dig(message, "parts")))
    return as_text(dig(message, "text") or message) or "".join(parts)
