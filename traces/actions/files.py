"""Stores a file of any known format, for uploads and webhooks."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO
from uuid import UUID

from core.errors import Invalid, Problem, TooLarge
from traces import formats
from traces.actions.sources import Sender, note_messages, note_unknown
from traces.actions.store import store_conversations
from traces.drift import UnknownRecords
from traces.records import SIDE_FILE
from traces.shapes import ParsedConversation


@dataclass
class Imported:
    # How many messages each conversation gained.
    added: dict[UUID, int] = field(default_factory=dict)
    # How many stored messages changed.
    corrected: int = 0
    # How many conversations were left out because they had been purged.
    purged: int = 0
    # Why the file, or the rest of it, could not be read.
    problem: Problem | None = None
    unknown: UnknownRecords = field(default_factory=UnknownRecords)

    # Why the file need not be read.
    skipped: str = ""

    @property
    def messages(self) -> int:
        return sum(self.added.values())


def import_file(sender: Sender, stream: BinaryIO, request_id: str = "") -> Imported:
    """What can be read of a damaged file is stored."""
    imported = Imported()

    def readable() -> Iterator[ParsedConversation]:
        try:
            yield from formats.read(stream, imported.unknown)
        except (Invalid, TooLarge) as problem:
            if problem.code == SIDE_FILE:
                imported.skipped = problem.detail
            else:
                imported.problem = problem

    results = store_conversations(
        sender.project,
        sender.owner,
        readable(),
        live=bool(sender.webhook),
        sender=sender,
        request_id=request_id,
    )
    for stored in results:
        imported.corrected += stored.corrected
        if stored.purged:
            imported.purged += 1
        else:
            imported.added[stored.id] = imported.added.get(stored.id, 0) + stored.added
    if imported.added or not imported.problem:
        note_messages(sender, imported.messages)
    note_unknown(sender, imported.unknown)
    return imported
