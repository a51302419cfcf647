"""Turns transcript files into redacted requests of a few megabytes, and sends them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from http import HTTPStatus
from itertools import pairwise
from pathlib import Path
from typing import Any

from core.errors import Invalid, Problem
from gleanwell.cli.client import Client
from traces import formats, keys, limits
from traces.assembly import starts_record
from traces.cleaning import clean, clean_id, clean_key
from traces.drift import UnknownRecords
from traces.formats.claude_code import sub_agents_beside
from traces.shapes import READER_VERSION, ParsedConversation, ParsedMessage

BATCH_CHARACTERS = 3_000_000
# What a message's other fields take. It also keeps a batch under the limit on messages.
MESSAGE_OVERHEAD = 200
# Statuses that refuse one file's content. After others, such as 401, the next file would fare no better.
ABOUT_CONTENT = (400, 413, 422)

Batch = list[ParsedConversation]


def read_file(path: Path, unknown: UnknownRecords | None = None) -> Iterator[ParsedConversation]:
    try:
        with path.open("rb") as stream:
            echoed = sub_agents_beside(path)
            for conversation in formats.read(stream, unknown):
                conversation.messages = [
                    one for one in conversation.messages if not one.key.startswith(echoed)
                ]
                if conversation.messages:
                    yield conversation
    except OSError as error:
        raise Invalid(
            f"Cannot read it: {error.strerror or 'it is not a regular file'}.", code="unreadable"
        ) from None


def batches(conversations: Iterable[ParsedConversation]) -> Iterator[Batch]:
    """Redacted. If the file turns out damaged, what was read of it comes out before the error does."""
    batch: Batch = []
    size = 0
    try:
        for conversation in conversations:
            for part in _parts(conversation):
                batch.append(clean(part))
                size += sum(map(_size, part.messages))
                if size >= BATCH_CHARACTERS or len(batch) == limits.CONVERSATIONS_A_REQUEST:
                    yield batch
                    batch, size = [], 0
    except Problem:
        if batch:
            yield batch
        raise
    if batch:
        yield batch


def send(client: Client, batch: Batch, *, live: bool = False) -> list[dict[str, Any]]:
    """The server's `{id, added}` for each conversation."""
    body = {"conversations": list(map(as_sent, batch)), "live": live, "reader_version": READER_VERSION}
    return list(client.post("imports", body)["conversations"])


def only_missing(client: Client, conversations: Iterable[ParsedConversation]) -> Iterator[ParsedConversation]:
    """Without the records that the server has."""
    for conversation in conversations:
        keys.assign(conversation.messages)
        for message in conversation.messages:
            message.key = clean_key(message.key)
        missing = set(map(keys.record_of, _missing_keys(client, conversation)))
        missing |= {keys.record_of(message.key) for message in conversation.messages if message.revised}
        records = [keys.record_of(message.key) for message in conversation.messages]
        # The stored record after a missing one shows the server where the missing one belongs.
        wanted = missing | {following for record, following in pairwise(records) if record in missing}
        conversation.messages = [
            message
            for message, record in zip(conversation.messages, records, strict=True)
            if record in wanted
        ]
        if conversation.messages:
            yield conversation


def send_unknown(client: Client, unknown: UnknownRecords) -> None:
    """For the sources page."""
    if unknown:
        client.post("imports", {"conversations": [], "unknown_records": unknown.as_json()})


def as_sent(conversation: ParsedConversation) -> dict[str, Any]:
    return {
        "external_id": conversation.external_id,
        "former_id": conversation.former_id,
        "source": conversation.source,
        "title": conversation.title,
        "messages": [
            {
                "key": message.key,
                "speaker": message.speaker,
                "kind": message.kind,
                "text": message.text,
                "written_at": message.written_at and message.written_at.isoformat(),
                "trace_id": message.trace_id,
                "span_id": message.span_id,
                "copied_from": message.copied_from,
            }
            for message in conversation.messages
        ],
    }


def _missing_keys(client: Client, conversation: ParsedConversation) -> Iterator[str]:
    about = {"external_id": clean_id(conversation.external_id), "reader_version": READER_VERSION}
    for start in range(0, len(conversation.messages), limits.MESSAGES_A_REQUEST):
        asked = [message.key for message in conversation.messages[start : start + limits.MESSAGES_A_REQUEST]]
        try:
            yield from client.post("imports/missing", {**about, "keys": asked})["keys"]
        except Problem as problem:
            # An older server cannot say, and skips what it has.
            if problem.status != HTTPStatus.NOT_FOUND:
                raise
            yield from asked


def _parts(conversation: ParsedConversation) -> Iterator[ParsedConversation]:
    # The server can match keyless messages with those it has only when it sees them all at once.
    if sum(map(_size, conversation.messages)) > BATCH_CHARACTERS:
        keys.assign(conversation.messages)
    part, size = replace(conversation, messages=[]), 0
    for message in conversation.messages:
        if size >= BATCH_CHARACTERS and (starts_record(message) or size >= 2 * BATCH_CHARACTERS):
            yield part
            part, size = replace(conversation, messages=[]), 0
        part.messages.append(message)
        size += _size(message)
    yield part


def _size(message: ParsedMessage) -> int:
    return len(message.text) + MESSAGE_OVERHEAD
