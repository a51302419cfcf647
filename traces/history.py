"""Merges histories that repeat one another, as every call to a chat model repeats the turns before it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

from core.speakers import Speaker
from traces.shapes import ParsedMessage

T = TypeVar("T")

# Places tried for a message that was said many times: this many at each end.
_CANDIDATES = 8
_LOOK_AHEAD = 200


def merge(histories: Iterable[list[ParsedMessage]]) -> list[ParsedMessage]:
    """One conversation from its histories, oldest first. A repeated message stays as it first appeared."""
    merged: list[ParsedMessage] = []
    for history in histories:
        known, sent = ([(one.speaker, one.text.strip()) for one in side] for side in (merged, history))
        merged = weave(merged, history, align(known, sent, count_prompts(history)))
    return merged


def count_prompts(messages: Sequence[ParsedMessage]) -> int:
    """How many system messages open a history."""
    return next((n for n, one in enumerate(messages) if one.speaker is not Speaker.SYSTEM), len(messages))


def align(known: Sequence[Hashable], sent: Sequence[Hashable], prompts: int = 0) -> list[int | None]:
    """For each sent message, the place of the known one that it repeats, or None if it is new.

    `sent` may be the whole history, a window on it, or a history that was edited. Equal words alone do not
    make a repeat, as people do say "yes" twice: a neighbour must repeat as well. The first `prompts`
    messages are instructions, which come with every window and so say nothing about where it starts.
    """
    shared = shared_length(known, sent)
    found: list[int | None] = list(range(shared))
    if shared in (len(known), len(sent)):
        return found + [None] * (len(sent) - shared)
    places = defaultdict(list)
    for place, message in enumerate(known):
        places[message].append(place)
    found += [next(iter(places[prompt]), None) for prompt in sent[shared:prompts]]
    cursor = shared
    for at in range(len(found), len(sent)):
        follows = at > prompts and found[-1] is not None
        if follows and cursor < len(known) and known[cursor] == sent[at]:
            found.append(cursor)
            cursor += 1
            continue
        ahead = places[sent[at]][bisect_left(places[sent[at]], cursor) :]
        candidates = ahead if len(ahead) <= 2 * _CANDIDATES else ahead[:_CANDIDATES] + ahead[-_CANDIDATES:]
        best = max(candidates, key=lambda place: _fit(known, place, sent, at, cursor), default=None)
        if best is not None and (follows or _is_supported(known, best, sent, at, cursor, prompts)):
            found.append(best)
            cursor = best + 1
        else:
            found.append(None)
    # An edited history that was merged before lies in `known` with its old wording in between.
    if None in found[prompts:] and (found[-1] is not None or known[-1] == sent[-1]):
        again = _scattered(known, sent[prompts:])
        return found[:prompts] + again if again else found
    return found


def weave(known: Sequence[T], sent: Sequence[T], places: Sequence[int | None]) -> list[T]:
    """`known`, with each new message before the next repeated one, or else at the end."""
    before: dict[int, list[T]] = defaultdict(list)
    new: list[T] = []
    for message, place in zip(sent, places, strict=True):
        if place is None:
            new.append(message)
        elif new:
            before[place] += new
            new = []
    if not before:
        return [*known, *new]
    return [one for place, message in enumerate(known) for one in (*before.get(place, ()), message)] + new


def shared_length(ours: Sequence[Hashable], theirs: Sequence[Hashable]) -> int:
    """How many messages agree from the start."""
    shortest = min(len(ours), len(theirs))
    if ours[:shortest] == theirs[:shortest]:
        return shortest
    return next((at for at in range(shortest) if ours[at] != theirs[at]), shortest)


def _scattered(known: Sequence[Hashable], sent: Sequence[Hashable]) -> list[int | None]:
    """The latest places at which all of `sent` stands in order, or none."""
    earlier = iter(range(len(known) - 1, -1, -1))
    places = [
        next((place for place in earlier if known[place] == message), None) for message in reversed(sent)
    ]
    return [] if None in places else places[::-1]


def _fit(
    known: Sequence[Hashable], place: int, sent: Sequence[Hashable], at: int, cursor: int
) -> tuple[bool, int, bool, int]:
    """Best is where the rest of `known` repeats, and then where the most of it does."""
    run = shared_length(known[place : place + _LOOK_AHEAD], sent[at : at + _LOOK_AHEAD])
    return run > 1 and place + run == len(known), run, place == cursor, place


def _is_supported(
    known: Sequence[Hashable], place: int, sent: Sequence[Hashable], at: int, cursor: int, prompts: int
) -> bool:
    """For a message whose predecessor is no repeat."""
    if place == len(known) - 1 or at == len(sent) - 1 == prompts or place == at <= prompts:
        return True
    # An edited message stands where its first wording stood.
    if at > prompts and place == cursor + 1:
        return True
    return at + 1 < len(sent) and sent[at + 1] in known[place + 1 : place + _LOOK_AHEAD]
