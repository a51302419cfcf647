"""A conversation with its journal, while a request changes them."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from uuid import UUID

from cachetools import LRUCache

from traces import keys
from traces.actions import rows
from traces.actions.writer import Draft, Writer
from traces.models import Journal, Message
from traces.otlp.rebuild import Rebuild
from traces.otlp.steps import Step, unpack

WARM_STEPS = 50_000

# Recent rebuilds, which go on from where they stopped as long as the stored journal is still theirs.
_warm: LRUCache[UUID, tuple[bytes, Rebuild]] = LRUCache(WARM_STEPS, lambda kept: len(kept[1].steps))
_warm_lock = threading.Lock()


@dataclass(eq=False)
class Book:
    draft: Draft
    # The text of the messages that have just arrived, by ref.
    texts: dict[str, str]
    journal: bytes = b""
    has_journal: bool = False
    rebuild: Rebuild = field(default_factory=Rebuild)
    arriving: list[Step] = field(default_factory=list)
    # The traces whose stored steps have moved to another conversation.
    departed: set[str] = field(default_factory=set)
    # The conversations that it has taken steps from.
    donors: list["Book"] = field(default_factory=list)
    # Stored messages that its steps no longer account for.
    spare: list[Message] = field(default_factory=list)
    is_renamed: bool = False
    _stored_texts: dict[str, str] | None = None

    @property
    def steps(self) -> list[Step]:
        return [step for step in self.rebuild.steps if step.trace_id not in self.departed] + self.arriving

    def text_of(self, ref: str) -> str | None:
        """None if it has been deleted."""
        if ref in self.texts:
            return self.texts[ref]
        if self._stored_texts is None:
            stored = Message.objects.filter(conversation__in=[one.draft.id for one in (self, *self.donors)])
            self._stored_texts = {
                keys.digest_in(key): text for key, text in stored.values_list("key", "text")
            }
        return self._stored_texts.get(ref)

    def take(self, steps: list[Step], donor: "Book") -> None:
        traces = {step.trace_id for step in steps}
        donor.departed |= traces
        donor.arriving = [step for step in donor.arriving if step.trace_id not in traces]
        self.arriving += steps
        self.donors += [donor, *donor.donors]
        self.draft.source = self.draft.source or "otlp"
        self._stored_texts = None


def open_books(writer: Writer, external_ids: Iterable[str], texts: dict[str, str]) -> dict[str, Book]:
    books = {name: Book(draft, texts) for name, draft in writer.open(external_ids).items()}
    stored = {book.draft.id: book for book in books.values() if not book.draft.is_new}
    for conversation_id, journal in Journal.objects.filter(pk__in=stored).values_list("pk", "steps"):
        book = stored[conversation_id]
        book.journal, book.has_journal = bytes(journal), True
        with _warm_lock:
            kept = _warm.pop(conversation_id, None)
        if kept and kept[0] == book.journal:
            book.rebuild = kept[1]
        else:
            book.rebuild.start(unpack(book.journal), book.text_of)
    return books


def save_journals(books: list[Book]) -> None:
    rows.update(Journal, ["steps"], [(one.journal, one.draft.id) for one in books if one.has_journal])
    new = [(one.journal, one.draft.id) for one in books if not one.has_journal]
    rows.insert(Journal, ["steps", "conversation"], new)


def keep_warm(books: Iterable[Book]) -> None:
    with _warm_lock:
        for book in books:
            if 0 < len(book.rebuild.steps) <= WARM_STEPS:
                _warm[book.draft.id] = book.journal, book.rebuild
