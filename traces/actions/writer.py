"""The only code that adds rows to conversations. Its callers decide what is new and where it goes."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID, uuid4

from django.db import connection, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from core import erasures
from core.errors import TooLarge
from core.locks import take_turn
from core.marks import BLACK
from core.models import Project, User
from core.redaction import erased
from core.vault import digest
from traces import limits
from traces.actions import rows
from traces.actions.forks import Forks
from traces.models import Conversation, Delivery, Message, Tombstone
from traces.shapes import READER_VERSION, ParsedMessage

_PLACEMENT = ("conversation", "position", "key", "speaker", "kind", "written_at", "trace_id", "span_id")
_CONTENT = ("text", "undated", "backfill_only", "copied_from", "reader_version", "mark")
_SUMMARY = ("external_id", "webhook", "title", "message_count", "started_at", "last_message_at")
_ORIGIN = ("project", "owner", "source", "created_at", "channel", "sender")
_ARRIVAL = ("updated_at", "settling")
# A webhook's delivery is recorded this soon after the conversation that it brought.
_DELIVERED_WITHIN = timedelta(seconds=10)
PURGED_TEXT = BLACK * 12
# Not empty, as the next upload would fill that from the first request again.
PURGED_TITLE = "Partly purged"

# SQLite has one writer, and makes the others sleep and ask again. Threads that queue here lose no time.
_sqlite_turn = threading.Lock()


class Held(NamedTuple):
    """A stored message."""

    id: int
    key: str
    position: int
    speaker: str = ""
    reader_version: int = READER_VERSION
    mark: str = ""


class Revised(NamedTuple):
    """A stored message that later spans have told more about. Its text stays."""

    id: int
    key: str
    message: ParsedMessage

    @property
    def speaker(self) -> str:
        return self.message.speaker

    @property
    def mark(self) -> str:
        return self.message.mark


@dataclass(slots=True)
class Draft:
    """A conversation being written: its stored messages and its new ones, in order."""

    id: UUID
    external_id: str
    title: str = ""
    started_at: datetime | None = None
    last_message_at: datetime | None = None
    stored_count: int = 0
    source: str = ""
    # The service that its spans name, which stands for the writer's sender.
    service: str = ""
    is_new: bool = False
    # Nothing may be stored under its name again.
    is_purged: bool = False
    # How many stored messages come before `messages` and stay as they are.
    skipped: int = 0
    messages: Sequence[Held | Revised | ParsedMessage] = field(default_factory=list)

    @property
    def held(self) -> list[Held]:
        return [one for one in self.messages if isinstance(one, Held)]


class Writer:
    def __init__(self, project: Project, owner: User | None, webhook: str = "") -> None:
        self.project, self.owner, self.webhook = project, owner, webhook
        self._is_senders = Q(project=project, owner=owner) & (Q(webhook=webhook) | Q(webhook=None))
        self.now = timezone.now()
        # Recorded with each new conversation.
        self.channel = self.sender = ""

    @property
    def conversations(self) -> QuerySet[Conversation]:
        return Conversation.objects.filter(self._is_senders)

    def open(self, external_ids: Iterable[str]) -> dict[str, Draft]:
        """A draft for each id, whether or not it is stored yet."""
        drafts = {name: Draft(uuid4(), name, is_new=True) for name in external_ids}
        found = self.conversations.filter(external_id__in=drafts)
        names = "id", "external_id", "title", "started_at", "last_message_at", "message_count", "source"
        for webhook, created_at, *row in found.values_list("webhook", "created_at", *names):
            if webhook is not None or (drafts[row[1]].is_new and self._may_have_sent(created_at)):
                drafts[row[1]] = Draft(*row)
        new = {digest(name): name for name, draft in drafts.items() if draft.is_new}
        purged = Tombstone.objects.filter(self._is_senders, digest__in=new)
        for conversation_id, hashed in purged.values_list("id", "digest") if new else ():
            drafts[new[hashed]] = Draft(conversation_id, new[hashed], is_new=True, is_purged=True)
        return drafts

    def _may_have_sent(self, created_at: datetime) -> bool:
        """For a conversation that was stored before its webhook was recorded with it."""
        if not self.webhook:
            return True
        period = created_at, created_at + _DELIVERED_WITHIN
        deliveries = Delivery.objects.filter(webhook__project=self.project, created_at__range=period)
        if sender := deliveries.order_by("created_at").values_list("webhook__name", flat=True).first():
            return sender == self.webhook
        return self.project.webhooks.filter(name=self.webhook, created_at__lte=created_at).exists()

    def save(self, drafts: Iterable[Draft], *, is_news: bool = True) -> None:
        """New messages must be redacted and have keys. Only news sets off extraction, and puts off expiry."""
        created, changed, added, revised, moved = [], [], [], [], []
        owner_id = self.owner.pk if self.owner else None
        columns, arrival = (_SUMMARY + _ARRIVAL, (self.now, True)) if is_news else (_SUMMARY, ())
        forks = Forks(Tombstone.objects.filter(self._is_senders))
        for draft in drafts:
            copies = forks.copies_in(draft.id, draft.messages, is_new=draft.is_new)
            count = draft.skipped + len(draft.messages)
            if count > limits.MESSAGES_A_CONVERSATION:
                raise TooLarge(f"A conversation may have {limits.MESSAGES_A_CONVERSATION:,} messages.")
            times = [time for time in (draft.started_at, draft.last_message_at) if time]
            for position, one in enumerate(draft.messages, draft.skipped):
                if isinstance(one, Held):
                    moved += [(position, one.id)] if one.position != position else []
                    continue
                message = one.message if isinstance(one, Revised) else one
                times.append(time := min(message.written_at or self.now, self.now))
                said = message.key, str(message.speaker), str(message.kind)
                placement = draft.id, position, *said, time, message.trace_id, message.span_id
                if isinstance(one, Revised):
                    revised.append((*placement, one.id))
                else:
                    undated = message.undated or not message.written_at
                    origin = message.backfill_only, message.copied_from, message.reader_version, message.mark
                    is_copy = position - draft.skipped in copies
                    text = PURGED_TEXT if is_copy else erased.black_out(message.text)
                    if text != message.text:
                        draft.title = erased.black_out_cut(draft.title, erased.found_in([message.text]))
                    added.append((*placement, text, undated, *origin))
            period = min(times, default=self.now), max(times, default=self.now)
            title = PURGED_TITLE if copies else erased.black_out(draft.title)
            summary = draft.external_id, self.webhook, title, count, *period, *arrival, draft.id
            if draft.is_new:
                sender = self.channel, draft.service or self.sender
                created.append((*summary, self.project.pk, owner_id, draft.source, self.now, *sender))
            else:
                changed.append(summary)
        rows.update(Conversation, columns, changed)
        rows.insert(Conversation, (*columns, "id", *_ORIGIN), created)
        rows.insert(Message, _PLACEMENT + _CONTENT, added)
        rows.update(Message, _PLACEMENT, revised)
        rows.update(Message, ["position"], moved)


@contextmanager
def writing(project: Project, owner: User | None, webhook: str = "") -> Iterator[Writer]:
    """A transaction in which nobody else adds to the project's conversations."""
    is_sqlite = connection.vendor == "sqlite"
    with (
        _sqlite_turn if is_sqlite and not connection.in_atomic_block else nullcontext(),
        transaction.atomic(),
        erasures.following(),
    ):
        take_turn(f"traces {project.pk}")
        erasures.follow_latest(project)
        yield Writer(project, owner, webhook)


def wait_for_uploads() -> None:
    """An upload under way may hold lower message ids than one that has ended. After this, they can be read."""
    if connection.vendor != "sqlite":
        for project in Project.objects.all():
            with writing(project, None):
                pass


def load_messages(drafts: Iterable[Draft]) -> None:
    stored = {draft.id: draft for draft in drafts if not draft.is_new}
    found: dict[UUID, list[Held]] = {conversation_id: [] for conversation_id in stored}
    messages = Message.objects.filter(conversation__in=stored).order_by("conversation", "position")
    for conversation_id, *row in messages.values_list("conversation", *Held._fields):
        found[conversation_id].append(Held(*row))
    for conversation_id, draft in stored.items():
        draft.messages = found[conversation_id]


def delete_unreferenced(ids: list[int]) -> set[str]:
    """Deletes the messages that nothing points at, such as evidence, and gives their keys."""
    messages = Message.objects.filter(id__in=ids)
    for relation in Message._meta.related_objects:
        name = relation.field.name
        pointing = relation.field.model._default_manager.filter(**{f"{name}__in": ids})
        messages = messages.exclude(id__in=pointing.values(name))
    keys = set(messages.values_list("key", flat=True))
    messages.delete()
    return keys
