"""What the format modules share in putting decoded messages together as conversations."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import Any

from core.redaction import redact_secrets
from core.speakers import Kind, Speaker
from traces.decoding import output_text, tool_result
from traces.keys import record_of
from traces.loose import as_id, as_time, first
from traces.shapes import ParsedConversation, ParsedMessage

PIECE_CHARACTERS = 2_000_000
DERIVED_TITLE_LENGTH = 80


def stamped(messages: list[ParsedMessage], key: str, time: Any = None) -> list[ParsedMessage]:
    """Gives the messages of one record its time, and keys made from its key if it has one."""
    written_at = as_time(time)
    for number, message in enumerate(messages):
        message.key = f"{key}#{number}" if key and number else key
        message.written_at = written_at
    return messages


def identified(messages: list[ParsedMessage], record: Any) -> list[ParsedMessage]:
    """For a chat message, whose id some senders make anew each time."""
    for message in messages:
        message.source_id = as_id(first(record, "id", "message_id"))
    return messages


def reassigned(
    messages: list[ParsedMessage], speaker: Speaker, kind: Kind = Kind.TEXT
) -> list[ParsedMessage]:
    """For a record whose role `user` is known to be someone else, or to be a correction."""
    for message in messages:
        if message.speaker is Speaker.HUMAN:
            message.speaker, message.kind = speaker, kind
    return messages


def starts_record(message: ParsedMessage) -> bool:
    """A long conversation is cut only there, as a correction needs a record's pieces together."""
    return record_of(message.key) == message.key


def command_result(
    output: Any, exit_code: Any, call_id: Any = "", *, failed: bool = False
) -> list[ParsedMessage]:
    """For a format that keeps a command's exit code apart. Command history reads it from the text."""
    if not isinstance(exit_code, int):
        return tool_result(output, call_id, failed=failed)
    text = f"Exit code: {exit_code}\n{output_text(output)}".rstrip()
    return tool_result(text, call_id, failed=failed or exit_code != 0)


def results_after_calls(conversation: ParsedConversation) -> ParsedConversation:
    """Parallel calls finish in any order, and a stored result is paired with its call by order alone."""
    calls: dict[str, list[ParsedMessage]] = {}
    groups = []
    for message in conversation.messages:
        if message.speaker is Speaker.TOOL and message.call_id in calls:
            calls.pop(message.call_id).append(message)
            continue
        groups.append([message])
        if message.kind is Kind.TOOL_CALL and message.call_id:
            calls[message.call_id] = groups[-1]
    conversation.messages = [message for group in groups for message in group]
    return conversation


def branch_to(last: str, parents: dict[str, str]) -> list[str]:
    """The ids in a tree of messages that lead to `last`, from the root."""
    branch: dict[str, None] = {}
    while last in parents and last not in branch:
        branch[last] = None
        last = parents[last]
    return list(reversed(branch))


def in_pieces(source: str, messages: Iterable[tuple[str, ParsedMessage]]) -> Iterator[ParsedConversation]:
    """Gathers (conversation id, keyed message) pairs without ever holding a long transcript whole."""
    piece, size = None, 0
    for external_id, message in messages:
        if (
            piece is None
            or piece.external_id != external_id
            or (size > PIECE_CHARACTERS and starts_record(message))
        ):
            if piece:
                yield piece
            piece, size = ParsedConversation(external_id, source), 0
        piece.messages.append(message)
        size += len(message.text) + 200
    if piece:
        yield piece


def fingerprint(*values: Any) -> str:
    """Of the redacted values, so that an id cannot be used to guess a secret."""
    return hashlib.sha256(
        redact_secrets(json.dumps(values, sort_keys=True, default=str)).encode()
    ).hexdigest()[:24]


def title_of(messages: list[ParsedMessage]) -> str:
    """The start of the first request."""
    for message in messages:
        if message.speaker is Speaker.HUMAN or message.kind is Kind.DELEGATION:
            # Redacted before it is cut: half a secret would no longer be recognised.
            words = " ".join(redact_secrets(message.text)[: DERIVED_TITLE_LENGTH * 20].split())
            if len(words) <= DERIVED_TITLE_LENGTH:
                return words
            start = words[:DERIVED_TITLE_LENGTH]
            return (start.rpartition(" ")[0] or start) + "…"
    return ""
