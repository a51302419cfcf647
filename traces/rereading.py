"""Pairs two readings of one transcript, made by different versions of the readers.

A later reader may give a message another speaker, cut it into pieces, join pieces, or keep only part of its text.
"""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import groupby, islice

from core.marks import BLACK
from core.redaction import REDACTED, redact_secrets
from core.speakers import Kind, Speaker
from traces import keys
from traces.shapes import ParsedMessage

# By a stored message's place, the indexes of the sent messages that stand for it.
Pairs = dict[int, list[int]]
Messages = Mapping[int, ParsedMessage]

# Readers lay out tool calls and results in their own ways, so these need share only most of their words.
_SHARED_BY_TOOLS = 0.7
_MOST_COMPARISONS = 250_000
# A piece is looked for in a partly purged text by so many of its first characters, at so many places.
_OPENING = 100
_MOST_PLACES = 10_000
_WORD = re.compile(r"\w+")
_NO_WORD = re.compile(rf"{re.escape(REDACTED)}|\\[nrt]")
_TAG = re.compile(r"</?[\w-]+(?: [^<>]{0,500})?>")


def pair(
    known_keys: Sequence[str],
    stored: Messages,
    sent: Sequence[ParsedMessage],
    *,
    live: bool,
    new_format: bool,
) -> Pairs:
    """`stored` holds, by place, the messages of the other reading. Those with no counterpart are left out.

    With `new_format`, they were read as plain chat, so they hold markup that the format's own reader drops.
    """
    pairs = _by_record(stored, sent)
    anchors = _anchors(known_keys, sent)
    for at, place in anchors.items():
        if place in stored and keys.is_digest(known_keys[place]):
            pairs[place] = [at]
    taken = {*anchors, *(at for indexes in pairs.values() for at in indexes)}
    old = {place: message for place, message in stored.items() if place not in pairs}
    new = {at: message for at, message in enumerate(sent) if at not in taken}
    if any(message.key and not keys.is_digest(message.key) for message in sent):
        for same_old, same_new in _by_time(old, new):
            pairs |= _by_text(same_old, same_new, is_same_spot=True, may_shorten=True)
        # Two messages with keys of their own are the same only if their records or their times are.
        old = {place: message for place, message in old.items() if keys.is_digest(message.key)}
    for gap_old, gap_new in _gaps(anchors, {place: old[place] for place in old.keys() - pairs.keys()}, new):
        is_same_spot = new_format or (bool(anchors) and len(gap_old) <= len(gap_new) + 2)
        pairs |= _by_text(gap_old, gap_new, is_same_spot=is_same_spot, may_shorten=is_same_spot and not live)
    if new_format and pairs:
        between = range(min(pairs), max(pairs))
        return {place: [] for place in stored if place in between} | pairs
    return pairs


def digests_of(message: ParsedMessage) -> list[str]:
    """What its digest would be under each speaker, its own first."""
    speakers = sorted(Speaker, key=lambda speaker: speaker != message.speaker)
    return [keys.digest(speaker, message.text) for speaker in speakers]


def is_erased(text: str) -> bool:
    """By expiry, or in part by a purge."""
    return not text or BLACK in text


def without_erased(text: str, stored_text: str) -> str:
    """A new reading's text, without what was erased from the stored text that it replaces."""
    if not is_erased(stored_text) or text in stored_text:
        return text
    if not stored_text:
        return ""
    opening = "".join(f"[{re.escape(character)}{BLACK}]" for character in text[:_OPENING])
    for found in islice(re.finditer(f"(?={opening})", stored_text), _MOST_PLACES):
        part = stored_text[found.start() : found.start() + len(text)]
        if len(part) == len(text) and all(old in (new, BLACK) for old, new in zip(part, text, strict=True)):
            return part
    # The text is laid out anew, so any of it may be what was purged.
    return BLACK * len(text)


def _by_record(stored: Messages, sent: Sequence[ParsedMessage]) -> Pairs:
    pieces = defaultdict(list)
    for at, message in enumerate(sent):
        if message.key and not keys.is_digest(message.key):
            pieces[keys.record_of(message.key)].append(at)
    pairs = {}
    for place, old in stored.items():
        indexes = pieces.get(keys.record_of(old.key), [])
        related = [at for at in indexes if _is_related(old, sent[at])]
        # Two files of one conversation may use a key for different messages.
        is_same_record = indexes and (
            is_erased(old.text) or sent[indexes[0]].written_at in (None, old.written_at)
        )
        if is_same_record and old.reader_version != sent[indexes[0]].reader_version:
            pairs[place] = indexes
        elif related:
            pairs[place] = related
    return pairs


def _anchors(known_keys: Sequence[str], sent: Sequence[ParsedMessage]) -> dict[int, int]:
    """The places of the sent messages that are stored with the same text, or under their own key."""
    place_of = {key: place for place, key in enumerate(known_keys) if not keys.is_digest(key)}
    anchors = {at: place_of[message.key] for at, message in enumerate(sent) if message.key in place_of}
    if len(place_of) == len(known_keys):
        return anchors
    known = [keys.digest_in(key) for key in known_keys]
    present = set(known)
    digests = [next((name for name in digests_of(message) if name in present), "") for message in sent]
    blocks = SequenceMatcher(None, known, digests).get_matching_blocks()
    return {at + step: place + step for place, at, size in blocks for step in range(size)} | anchors


def _by_time(old: Messages, new: Messages) -> Iterator[tuple[Messages, Messages]]:
    return _meetings(
        {place: message.written_at for place, message in old.items()},
        {at: message.written_at for at, message in new.items() if message.written_at},
        old,
        new,
    )


def _gaps(anchors: dict[int, int], old: Messages, new: Messages) -> Iterator[tuple[Messages, Messages]]:
    """The messages of each reading that stand between the same two anchors."""
    places, indexes = sorted(anchors.values()), sorted(anchors)
    return _meetings(
        {place: bisect(places, place) for place in old}, {at: bisect(indexes, at) for at in new}, old, new
    )


def _meetings(
    old_spots: Mapping[int, Hashable], new_spots: Mapping[int, Hashable], old: Messages, new: Messages
) -> Iterator[tuple[Messages, Messages]]:
    spots: dict[Hashable, tuple[dict[int, ParsedMessage], dict[int, ParsedMessage]]] = defaultdict(
        lambda: ({}, {})
    )
    for place, spot in sorted(old_spots.items()):
        spots[spot][0][place] = old[place]
    for at, spot in new_spots.items():
        spots[spot][1][at] = new[at]
    return (sides for sides in spots.values() if all(sides))


def _by_text(old: Messages, new: Messages, *, is_same_spot: bool, may_shorten: bool) -> Pairs:
    """Unless `may_shorten`, the new messages must hold all of an old one's words, so that nothing is lost."""
    if len(old) * len(new) > _MOST_COMPARISONS:
        return {}
    pairs, left = {}, dict(new)
    for place, message in old.items():
        if (same := next((at for at in left if left[at].text == message.text), None)) is not None:
            pairs[place] = [same]
            del left[same]
    old_turns, new_turns = _turns(old), _turns(new)
    for place in old.keys() - pairs.keys():
        if is_erased(old[place].text):
            found = [at for at in left if is_same_spot and new_turns[at] == old_turns[place]]
        else:
            found = [at for at in left if _is_related(old[place], left[at])]
            kept = set().union(*(_words(left[at].text) for at in found))
            # A secret that only today's rules catch is no loss.
            if (
                found
                and not may_shorten
                and not _words(_TAG.sub(" ", redact_secrets(old[place].text))) <= kept
            ):
                found = []
        if found:
            pairs[place] = found
    return pairs


def _turns(messages: Messages) -> dict[int, tuple[bool, int]]:
    """For each message, whether it is the agent's, and in which of that side's turns it stands."""
    runs = groupby(messages, lambda index: messages[index].speaker == Speaker.AGENT)
    return {index: (is_agent, number // 2) for number, (is_agent, run) in enumerate(runs) for index in run}


def _is_related(stored: ParsedMessage, sent: ParsedMessage) -> bool:
    earlier, later = sorted((stored, sent), key=lambda message: message.reader_version)
    before, after = _words(earlier.text), _words(later.text)
    if not (before and after):
        return bool(later.text) and later.text in earlier.text
    share = 1 if later.kind in (Kind.TEXT, Kind.CORRECTION, Kind.DELEGATION) else _SHARED_BY_TOOLS
    may_grow = earlier.speaker != later.speaker or REDACTED in earlier.text
    return len(before & after) >= share * len(after) or (may_grow and before <= after)


@lru_cache(maxsize=1024)
def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(_NO_WORD.sub(" ", text)))
