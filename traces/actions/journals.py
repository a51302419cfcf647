"""Brings conversations' stored messages in line with their steps."""

import marshal
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import blake2b
from uuid import UUID

from traces import keys
from traces.actions import rows
from traces.actions.writer import Draft, Held, Revised, Writer
from traces.assembly import title_of
from traces.models import Conversation, Journal, Message
from traces.otlp.entries import Placed
from traces.otlp.rebuild import rebuild
from traces.otlp.routing import Move
from traces.otlp.steps import DELEGATION, HUMAN, Step, pack, unpack
from traces.shapes import ParsedMessage


@dataclass(eq=False)
class Book:
    """A conversation with its journal."""

    draft: Draft
    stored_steps: list[Step] = field(default_factory=list)
    length: int = 0
    checksum: int = 0
    steps: list[Step] = field(default_factory=list)
    # The conversations that it has taken steps from.
    donors: list["Book"] = field(default_factory=list)
    # Stored messages that its steps no longer account for.
    spare: list[Message] = field(default_factory=list)
    stored_texts: dict[str, str] | None = None

    def add(self, steps: Iterable[Step]) -> None:
        known = {step.identity for step in self.steps}
        self.steps = self.steps + list({s.identity: s for s in steps if s.identity not in known}.values())


class Books:
    def __init__(self, writer: Writer, external_ids: Iterable[str], texts: dict[str, str]) -> None:
        """`texts` holds the messages that have just arrived, by ref."""
        self._writer, self._texts = writer, texts
        self.named = {name: Book(draft) for name, draft in writer.open(external_ids).items()}
        stored = {book.draft.id: book for book in self.named.values() if not book.draft.is_new}
        journals = Journal.objects.filter(conversation__in=stored)
        for key, steps, length, checksum in journals.values_list("pk", "steps", "length", "checksum"):
            book = stored[key]
            book.steps = book.stored_steps = unpack(steps)
            book.length, book.checksum = length, checksum
        self._renamed: set[Book] = set()

    def move(self, move: Move) -> set[str]:
        """The ids of the traces whose steps moved."""
        source, target = self.named[move.source], self.named[move.target]
        moving = [step for step in source.steps if move.trace_id in ("", step.trace_id)]
        if moving and not move.trace_id and target.draft.is_new and not target.steps:
            self.named[move.source], self.named[move.target] = target, source
            source.draft.external_id, target.draft.external_id = move.target, move.source
            self._renamed.add(source)
        elif moving:
            source.steps = [step for step in source.steps if move.trace_id not in ("", step.trace_id)]
            target.add(moving)
            target.donors += [source, *source.donors]
            target.draft.source = target.draft.source or "otlp"
        return {step.trace_id for step in moving}

    def save(self) -> dict[str, int]:
        """How many messages each conversation gained."""
        changed = [
            book for book in self.named.values() if book.steps != book.stored_steps or book in self._renamed
        ]
        # Donors first, so that their spare messages can be taken over.
        changed.sort(key=lambda book: len(book.donors))
        drafts = [book.draft for book in changed if self._plan(book) or book in self._renamed]
        self._writer.save(draft for draft in drafts if draft.skipped or draft.messages or not draft.is_new)
        self._save_journals(changed)
        if any(book.donors or book.spare for book in changed):
            _tidy(changed)
        return {one.external_id: sum(isinstance(m, ParsedMessage) for m in one.messages) for one in drafts}

    def _plan(self, book: Book) -> bool:
        """Fills the draft. Whether it differs from what is stored."""
        draft = book.draft
        placed = rebuild(book.steps, lambda ref: self._text_of(book, ref))
        is_append = book.length == draft.stored_count and not book.donors
        is_append &= not book.length or _checksum(placed[: book.length]) == book.checksum
        request = next((one for one in placed if one.voice in (HUMAN, DELEGATION)), None)
        if is_append:
            draft.skipped = book.length
            draft.messages = [new for one in placed[book.length :] if (new := self._new(book, one))]
        else:
            self._revise(book, placed)
        if request and (not draft.title or (not is_append and book.length == draft.stored_count)):
            draft.title = title_of([request.with_text(self._text_of(book, request.ref) or "")])
        book.length, book.checksum = len(placed), _checksum(placed)
        return bool(draft.messages) or not is_append

    def _revise(self, book: Book, placed: list[Placed]) -> None:
        stored = Message.objects.filter(conversation=book.draft.id).defer("text").order_by("position")
        unmatched = {message.key: message for message in stored}
        newest = max((message.id for message in unmatched.values()), default=0)
        messages: list[Held | Revised | ParsedMessage] = []
        for one in placed:
            if found := unmatched.pop(one.key, None) or _take_over(book, one.ref, newest):
                messages.append(self._revised(found, one, book.draft.id))
            elif new := self._new(book, one):
                messages.append(new)
        own = {one.key for one in rebuild(book.stored_steps, lambda ref: None)} if unmatched else set()
        book.spare = [message for key, message in unmatched.items() if key in own]
        # What came another way, such as by import, stays.
        others = [Held(one.id, key, one.position) for key, one in unmatched.items() if key not in own]
        book.draft.messages = [*others, *messages]

    def _revised(self, stored: Message, one: Placed, conversation_id: UUID) -> Held | Revised:
        message = one.with_text("")
        if not message.written_at or message.written_at > self._writer.now:
            message.written_at = stored.written_at
        names = "key", "speaker", "kind", "written_at", "trace_id", "span_id"
        if stored.conversation_id == conversation_id and all(
            getattr(stored, n) == getattr(message, n) for n in names
        ):
            return Held(stored.id, stored.key, stored.position)
        return Revised(stored.id, message.key, message)

    def _new(self, book: Book, one: Placed) -> ParsedMessage | None:
        """None if its text has been deleted since."""
        text = self._text_of(book, one.ref)
        return None if text is None else one.with_text(text)

    def _text_of(self, book: Book, ref: str) -> str | None:
        if ref in self._texts:
            return self._texts[ref]
        if book.stored_texts is None:
            stored = Message.objects.filter(conversation__in=[one.draft.id for one in (book, *book.donors)])
            book.stored_texts = {keys.digest_in(key): text for key, text in stored.values_list("key", "text")}
        return book.stored_texts.get(ref)

    def _save_journals(self, books: list[Book]) -> None:
        new, known = [], []
        for book in books:
            if book.draft.skipped or book.draft.messages or not book.draft.is_new:
                row = pack(book.steps), book.length, book.checksum, book.draft.id
                if book.stored_steps and not book.steps:
                    Journal.objects.filter(pk=book.draft.id).delete()
                elif book.stored_steps:
                    known.append(row)
                elif book.steps:
                    new.append(row)
        rows.insert(Journal, ["steps", "length", "checksum", "conversation"], new)
        rows.update(Journal, ["steps", "length", "checksum"], known)


def _take_over(book: Book, ref: str, newest: int) -> Message | None:
    """A donor's row, if it can keep its id: within a conversation, ids grow in order of arrival."""
    for donor in book.donors:
        for message in donor.spare:
            if message.id > newest and message.key.startswith(ref):
                donor.spare.remove(message)
                return message
    return None


def _tidy(books: list[Book]) -> None:
    """Deletes what turned out to be a repeat. Whatever pointed at it now points at the message it repeats."""
    spare = {message.id: message for book in books for message in book.spare}
    moved = [
        one.id for book in books if book.donors for one in book.draft.messages if isinstance(one, Revised)
    ]
    for relation in Message._meta.related_objects:
        model, name = relation.field.model, relation.field.name
        pointing = model._default_manager.filter(**{f"{name}__in": [*spare, *moved]})
        beside = [field.name for field in model._meta.fields if field.related_model is Conversation]
        for message_id in set(pointing.values_list(name, flat=True)):
            kept = (
                _twin(spare[message_id], books, spare)
                if message_id in spare
                else Message.objects.get(id=message_id)
            )
            if kept:
                changes = {name: kept.id, **dict.fromkeys(beside, kept.conversation_id)}
                model._default_manager.filter(**{name: message_id}).update(**changes)
    Message.objects.filter(id__in=spare).only("id").delete()
    emptied = [book.draft.id for book in books if not book.steps and not book.draft.messages]
    Conversation.objects.filter(id__in=emptied).delete()


def _twin(message: Message, books: list[Book], spare: dict[int, Message]) -> Message | None:
    heirs = [
        b.draft.id for b in books if any(one.draft.id == message.conversation_id for one in (b, *b.donors))
    ]
    twins = Message.objects.filter(conversation__in=heirs, key__startswith=keys.digest_in(message.key))
    return twins.exclude(id__in=spare).order_by("position").last()


def _checksum(placed: list[Placed]) -> int:
    return int.from_bytes(blake2b(marshal.dumps(list(map(tuple, placed)), 2), digest_size=7).digest())
