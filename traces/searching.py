"""Finding conversations by their words.

It reads the messages themselves, for a limited time. An index would be a second copy of private text,
which every upload must write and every purge must clear.
"""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import reduce
from itertools import accumulate
from operator import add
from typing import NamedTuple
from uuid import UUID

from django.db.models import Case, Q, QuerySet, When

from core.access import Actor
from core.errors import Invalid
from core.speakers import Speaker
from traces.models import Conversation, Message
from traces.queries import is_open_to, log_admin_reading, log_admin_search, open_to

SECONDS = 0.7
MOST_WORDS, LONGEST_QUERY = 10, 500
# One statement reads about this much, and the clock is checked between statements.
CONVERSATIONS_AT_ONCE, MESSAGES_AT_ONCE = 500, 4000
AROUND_A_WORD = 120
_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)


class Cursor(NamedTuple):
    """How far a search has read: up to `position` in this conversation, or with 0 to its end."""

    created_at: datetime
    id: UUID
    position: int = 0

    def __str__(self) -> str:
        return f"{(self.created_at - _EPOCH) // _MICROSECOND}.{self.id.hex}.{self.position}"

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        if not (parts := re.fullmatch(r"([0-9]{1,17})\.([0-9a-f]{32})\.([0-9]{1,9})", text)):
            raise Invalid("That link to more results is damaged. Search again from the start.")
        return cls(_EPOCH + int(parts[1]) * _MICROSECOND, UUID(parts[2]), int(parts[3]))


class Unread(NamedTuple):
    created_at: datetime
    id: UUID
    message_count: int


@dataclass(frozen=True)
class Passage:
    message_id: int
    speaker: str
    text: str
    # Where the words stand in `text`.
    spans: list[tuple[int, int]]


@dataclass(frozen=True)
class Hit:
    conversation: Conversation
    # None if only its title or external id holds the words.
    passage: Passage | None


@dataclass
class Results:
    hits: list[Hit] = field(default_factory=list)
    # None once the oldest conversation has been read.
    cursor: Cursor | None = None


def search_conversations(
    actor: Actor,
    among: QuerySet[Conversation],
    query: str,
    limit: int,
    cursor: str = "",
    *,
    as_admin: bool = False,
) -> Results:
    """Those `among` that hold every word, the newest first. Other people's are read only `as_admin`."""
    words, results = _words_of(query), Results(cursor=Cursor.parse(cursor) if cursor else None)
    if as_admin:
        log_admin_search(actor)
    else:
        among = among.filter(open_to(actor))
    deadline, may_go_on = time.monotonic() + SECONDS, True
    while (unread := _unread(among, results.cursor)) and may_go_on:
        _read_on(results, unread, words, limit)
        may_go_on = len(results.hits) < limit and time.monotonic() < deadline
    if not unread:
        results.cursor = None
    found = (hit.conversation for hit in results.hits)
    log_admin_reading(actor, [other.id for other in found if not is_open_to(actor, other.owner_id)])
    return results


def _words_of(query: str) -> list[str]:
    """Words in double quotes count as one. The longest come first, as they rule out most."""
    words = {(quoted or bare).strip() for quoted, bare in re.findall(r'"([^"]+)"|(\S+)', query)} - {""}
    if not 0 < len(words) <= MOST_WORDS:
        raise Invalid(f"Search for 1 to {MOST_WORDS} words. Words in double quotes count as one.")
    return sorted(words, key=lambda word: (-len(word), word))


def _unread(among: QuerySet[Conversation], cursor: Cursor | None) -> list[Unread]:
    """The next conversations, as many as one statement should read."""
    if cursor:
        done = Q(id__gt=cursor.id) if cursor.position else Q(id__gte=cursor.id)
        among = among.filter(created_at__lte=cursor.created_at).exclude(done, created_at=cursor.created_at)
    newest = among.order_by("-created_at", "-id").values_list(*Unread._fields)[:CONVERSATIONS_AT_ONCE]
    rows = list(map(Unread._make, newest))
    totals = accumulate(row.message_count for row in rows)
    return [row for row, total in zip(rows, totals, strict=True) if total <= MESSAGES_AT_ONCE] or rows[:1]


def _read_on(results: Results, unread: list[Unread], words: Sequence[str], limit: int) -> None:
    last, cursor, messages = unread[-1], results.cursor, Message.objects.all()
    results.cursor = Cursor(last.created_at, last.id)
    if last.message_count > MESSAGES_AT_ONCE:
        start = cursor.position if cursor and cursor.id == last.id else 0
        end = start + MESSAGES_AT_ONCE
        messages = messages.filter(position__gte=start, position__lt=end)
        results.cursor = results.cursor._replace(position=end if end < last.message_count else 0)
    ids = [row.id for row in unread]
    fitting = Conversation.objects.filter(id__in=ids).select_related("owner")
    for word in words:
        # Given a correlated subquery here, PostgreSQL reads every message on the server for each statement.
        is_said = Q(id__in=messages.filter(_holds("text", word), conversation__in=ids).values("conversation"))
        fitting = fitting.filter(_holds("title", word) | _holds("external_id", word) | is_said)
    for conversation in fitting.order_by("-created_at", "-id")[: limit - len(results.hits)]:
        results.hits.append(Hit(conversation, _passage(messages.filter(conversation=conversation), words)))
        if len(results.hits) == limit or conversation.id == last.id:
            results.cursor = Cursor(conversation.created_at, conversation.id)


def _holds(column: str, word: str) -> Q:
    # SQLite's LIKE ignores the case of ASCII letters only.
    if any(not letter.isascii() and letter.lower() != letter.upper() for letter in word):
        return Q(**{f"{column}__iregex": re.escape(word)})
    return Q(**{f"{column}__icontains": word})


def _passage(messages: QuerySet[Message], words: Sequence[str]) -> Passage | None:
    """From the message with most of the words: a person's before another's, and then the first."""
    count = reduce(add, (Case(When(_holds("text", word), then=1), default=0) for word in words))
    by_person = Case(When(speaker=Speaker.HUMAN, then=0), default=1)
    best = messages.alias(count=count).filter(count__gt=0).order_by("-count", by_person, "position")
    if not (message := best.only("speaker", "text").first()):
        return None
    patterns = [re.compile(re.escape(word), re.IGNORECASE) for word in words]
    first = next(filter(None, (pattern.search(message.text) for pattern in patterns)), None)
    start, end = first.span() if first else (0, 0)
    start, end = max(0, start - AROUND_A_WORD), end + AROUND_A_WORD
    text = "…" * (start > 0) + " ".join(message.text[start:end].split()) + "…" * (end < len(message.text))
    spans = [found.span() for pattern in patterns for found in pattern.finditer(text)]
    return Passage(message.id, message.speaker, text, spans)
