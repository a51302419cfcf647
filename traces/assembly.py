"""What the format modules share in putting decoded messages together as conversations."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

from core.redaction import redact
from core.speakers import Kind, Speaker
from traces.loose import as_time
from traces.shapes import ParsedConversation, ParsedMessage

PIECE_CHARACTERS = 2_000_000
TITLE_CHARACTERS = 80


def stamped(messages: list[ParsedMessage], key: str, time: Any = None) -> list[ParsedMessage]:
    """Gives the messages of one record its time, and keys made from its key if it has one."""
    written_at = as_time(time)
    for number, message in enumerate(messages):
        message.key = f"{key}#{number}" if key and number else key
        message.written_at = written_at
    return messages


def reassigned(
    messages: list[ParsedMessage], speaker: Speaker, kind: Kind = Kind.TEXT
) -> list[ParsedMessage]:
    """For a record whose role `user` is known to be someone else, or to be a correction."""
    for message in messages:
        if message.speaker is Speaker.HUMAN:
            message.speaker, message.kind = speaker, kind
    return messages


def in_pieces(source: str, messages: Iterable[tuple[str, ParsedMessage]]) -> Iterator[ParsedConversation]:
    """Gathers (conversation id, keyed message) pairs without ever holding a long transcript whole."""
    piece, size = None, 0
    for external_id, message in messages:
        if piece is None or piece.external_id != external_id or size > PIECE_CHARACTERS:
            if piece:
                yield piece
            piece, size = ParsedConversation(external_id, source), 0
        piece.messages.append(message)
        size += len(message.text) + 200
    if piece:
        yield piece


class Namer:
    """Names the conversations of one file that have no id of their own.

    A name comes from the opening exchange, so it stays the same as the conversation grows. Records that
    continue one another, as in a log of requests, share a name. Records that open alike and then part do not.
    """

    def __init__(self) -> None:
        self._names: dict[int, str] = {}
        self._ends: set[int] = set()

    def name(self, messages: list[ParsedMessage], *labels: Any) -> str:
        """`labels` is whatever else tells one run from another and does not change during a run."""
        # Each link stands for the whole conversation up to one message.
        told = [labels, *((one.speaker, one.text, one.call_id, one.written_at) for one in messages)]
        links = list(accumulate(told, lambda link, step: hash((link, str(step))), initial=0))[1:]
        known = sum(link in self._names for link in links)
        if known == len(links):
            return self._names[links[-1]]
        if known > 1 and links[known - 1] in self._ends:
            self._ends.remove(links[known - 1])
            name = self._names[links[known - 1]]
        else:
            name = fingerprint(told[: 1 + max(known, _opening_length(messages))])
        self._names.update(dict.fromkeys(links[known:], name))
        self._ends.add(links[-1])
        return name


def _opening_length(messages: list[ParsedMessage]) -> int:
    """Up to the first answer to the first request, with the tool call that came with it."""
    asked = False
    for count, message in enumerate(messages, 1):
        if message.speaker is Speaker.HUMAN or message.kind is Kind.DELEGATION:
            asked = True
        elif asked and message.speaker is Speaker.AGENT:
            calls_next = any(following.kind is Kind.TOOL_CALL for following in messages[count : count + 1])
            return count + (message.kind is Kind.TEXT and calls_next)
    return len(messages) if asked else min(len(messages), 4)


def fingerprint(*values: Any) -> str:
    """Of the redacted values, so that an id cannot be used to guess a secret."""
    return hashlib.sha256(redact(json.dumps(values, sort_keys=True, default=str)).encode()).hexdigest()[:24]


def title_of(messages: list[ParsedMessage]) -> str:
    """The start of the first request."""
    for message in messages:
        if message.speaker is Speaker.HUMAN or message.kind is Kind.DELEGATION:
            # Redacted before it is cut: half a secret would no longer be recognised.
            words = " ".join(redact(message.text)[: TITLE_CHARACTERS * 20].split())
            if len(words) <= TITLE_CHARACTERS:
                return words
            start = words[:TITLE_CHARACTERS]
            return (start.rpartition(" ")[0] or start) + "…"
    return ""
