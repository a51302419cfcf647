"""Tells a message that is sent again from one that is said again, for messages that come without keys.

Some senders send the whole history each time, and some only its new turns. A message's mark is whatever else
identifies it: its id, its time, or the id of the request that brought it. Senders of histories often make
these anew for each request, so a mark decides only where the messages do not look like a history.
"""

from collections.abc import Sequence
from itertools import islice, pairwise
from typing import Protocol

from core.speakers import Speaker
from traces import history, keys
from traces.shapes import ParsedMessage

Places = list[int | None]

_ID, _TIME, _REQUEST = "i", "t", "r"


class Known(Protocol):
    @property
    def key(self) -> str: ...
    @property
    def speaker(self) -> str: ...
    @property
    def mark(self) -> str: ...


def mark_of(message: ParsedMessage, request_id: str) -> str:
    """The first letter says what the mark was made from."""
    time = message.trace_id or (message.written_at and str(message.written_at.timestamp()))
    for basis, value in ((_ID, message.source_id), (_TIME, time), (_REQUEST, request_id)):
        if value:
            return basis + keys.digest(basis, ascii(value))
    return ""


def match(stored: Sequence[Known], sent: list[ParsedMessage], digests: list[str], *, live: bool) -> Places:
    """For each sent message, the place of the stored one that it repeats, or None if it is new."""
    known, known_marks = (
        [keys.digest_in(message.key) for message in stored],
        [message.mark for message in stored],
    )
    prompts = history.count_prompts(sent)
    aligned = history.align(known, digests, prompts)
    turn, places = sent[prompts:], aligned[prompts:]
    if not turn or _is_history(stored, digests[prompts:], places):
        return aligned
    requests = [message for message in turn if message.speaker is Speaker.HUMAN]
    if live and len(requests) <= 1 and not _has_neighbours(places):
        places = _as_a_whole(known, digests[prompts:])
    if _marks_tell_apart(turn, requests, places, known_marks):
        marked = {
            pair: place for place, pair in reversed(list(enumerate(zip(known, known_marks, strict=True))))
        }
        places = [
            marked.get((digest, message.mark), None if _differ(known_marks, place, message.mark) else place)
            for message, digest, place in zip(turn, digests[prompts:], places, strict=True)
        ]
    return aligned[:prompts] + places


def _is_history(stored: Sequence[Known], digests: list[str], places: Places) -> bool:
    """It is longer than one exchange, and opens as the conversation does."""
    said = (keys.digest_in(message.key) for message in stored if message.speaker != Speaker.SYSTEM)
    opening = list(islice(said, 2))
    return len(digests) > 2 and opening[:1] == digests[:1] and (len(opening) == 1 or places[1] is not None)


def _has_neighbours(places: Places) -> bool:
    return any(place is not None and following == place + 1 for place, following in pairwise(places))


def _as_a_whole(known: list[str], turn: list[str]) -> Places:
    """One turn is a repeat where all of it is stored, or its start ends what is stored. Otherwise it is new."""
    for start in reversed(range(len(known))):
        if known[start] == turn[0] and (stretch := known[start : start + len(turn)]) == turn[: len(stretch)]:
            return [*range(start, start + len(stretch)), *[None] * (len(turn) - len(stretch))]
    return [None] * len(turn)


def _marks_tell_apart(
    turn: list[ParsedMessage], requests: list[ParsedMessage], places: Places, known_marks: list[str]
) -> bool:
    if len({message.mark for message in requests}) < len(requests):
        return False
    if len({message.mark for message in turn}) > 1:
        return True
    # One mark for all is the request's. A request that overlaps what is stored and goes on is a history.
    return None not in places and not (turn[0].mark.startswith(_REQUEST) and turn[0].mark in known_marks)


def _differ(known_marks: Sequence[str], place: int | None, mark: str) -> bool:
    if place is None or not mark:
        return False
    return mark.startswith(_REQUEST) or known_marks[place].startswith(mark[0])
