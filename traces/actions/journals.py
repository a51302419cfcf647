"""Brings conversations' stored messages in line with their steps."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

from traces import keys
from traces.actions.books import Book, keep_warm, save_journals
from traces.actions.writer import Held, Revised, Writer
from traces.assembly import title_of
from traces.models import Conversation, Message
from traces.otlp.entries import Placed
from traces.otlp.rebuild import Rebuild
from traces.otlp.routing import Move
from traces.otlp.steps import DELEGATION, HUMAN, pack
from traces.shapes import ParsedMessage

_REVISABLE = "key", "speaker", "kind", "written_at", "trace_id", "span_id"


def move_steps(books: dict[str, Book], move: Move) -> set[str]:
    """The ids of the traces whose steps moved."""
    source, target = books[move.source], books[move.target]
    moving = [step for step in source.steps if move.trace_id in ("", step.trace_id)]
    if moving and not move.trace_id and target.draft.is_new and not target.steps:
        books[move.source], books[move.target] = target, source
        source.draft.external_id, target.draft.external_id = move.target, move.source
        source.is_renamed = True
    elif moving:
        target.take(moving, source)
    return {step.trace_id for step in moving}


def save_books(writer: Writer, books: Collection[Book]) -> None:
    # Donors first, so that their spare messages can be taken over.
    changed = [book for book in sorted(books, key=lambda book: len(book.donors)) if _plan(book, writer.now)]
    writer.save(book.draft for book in changed if book.draft.messages or book.is_renamed or book.departed)
    save_journals(changed)
    if any(book.donors or book.spare or book.departed for book in changed):
        _tidy(changed)
    keep_warm(books)


def _plan(book: Book, now: datetime) -> bool:
    """Fills the draft and the journal. Whether there is anything to write."""
    draft, before = book.draft, book.rebuild
    unseen = before.unseen(book.arriving)
    if not (unseen or book.departed or book.is_renamed):
        return False
    is_all_its_own = before.length == draft.stored_count
    line, placed = pack(unseen, before.steps), None
    if is_all_its_own and not book.departed and not book.donors:
        placed = before.extend(unseen, book.text_of)
    if placed is not None:
        book.journal += line
        draft.skipped = draft.stored_count
        draft.messages = [new for one in placed if (new := _new(book, one))]
    else:
        steps, book.rebuild = book.steps, Rebuild()
        placed = book.rebuild.start(steps, book.text_of)
        book.journal = pack(book.rebuild.steps)
        _revise(book, placed, before.keys(), now)
        draft.title = "" if is_all_its_own else draft.title
    if not draft.title and (
        request := next((one for one in placed if one.voice in (HUMAN, DELEGATION)), None)
    ):
        draft.title = title_of([request.with_text(book.text_of(request.ref) or "")])
    return bool(draft.messages) or not draft.is_new


def _revise(book: Book, placed: list[Placed], own_keys: set[str], now: datetime) -> None:
    stored = Message.objects.filter(conversation=book.draft.id).defer("text").order_by("position")
    unmatched = {message.key: message for message in stored}
    newest = max((message.id for message in unmatched.values()), default=0)
    messages: list[Held | Revised | ParsedMessage] = []
    for one in placed:
        if found := unmatched.pop(one.key, None) or _take_over(book, one.ref, newest):
            messages.append(_revised(found, one, book.draft.id, now))
        elif new := _new(book, one):
            messages.append(new)
    book.spare = [message for key, message in unmatched.items() if key in own_keys]
    # What came another way, such as by import, stays.
    others = [Held(one.id, key, one.position) for key, one in unmatched.items() if key not in own_keys]
    book.draft.messages = [*others, *messages]


def _new(book: Book, one: Placed) -> ParsedMessage | None:
    text = book.text_of(one.ref)
    return None if text is None else one.with_text(text)


def _revised(stored: Message, one: Placed, conversation_id: UUID, now: datetime) -> Held | Revised:
    message = one.with_text("")
    if not message.written_at or message.written_at > now:
        message.written_at = stored.written_at
    is_same = all(getattr(stored, name) == getattr(message, name) for name in _REVISABLE)
    if is_same and stored.conversation_id == conversation_id:
        return Held(stored.id, stored.key, stored.position)
    return Revised(stored.id, message.key, message)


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
        for message in Message.objects.filter(id__in=pointing.values(name)).defer("text"):
            if kept := _twin(message, books, spare) if message.id in spare else message:
                changes = {name: kept.id, **dict.fromkeys(beside, kept.conversation_id)}
                model._default_manager.filter(**{name: message.id}).update(**changes)
    Message.objects.filter(id__in=spare).only("id").delete()
    emptied = [book.draft.id for book in books if not book.rebuild.steps and not book.draft.messages]
    Conversation.objects.filter(id__in=emptied).delete()


def _twin(message: Message, books: list[Book], spare: Collection[int]) -> Message | None:
    home = message.conversation_id
    heirs = [book.draft.id for book in books if any(one.draft.id == home for one in (book, *book.donors))]
    twins = Message.objects.filter(conversation__in=heirs, key__startswith=keys.digest_in(message.key))
    return twins.exclude(id__in=spare).order_by("position").last()
