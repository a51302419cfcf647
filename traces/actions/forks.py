"""Keeps a purged conversation's messages out of its forks, which repeat them under another id.

A tombstone keeps sealed digests: one of how the conversation opened, then one of each message.
"""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import islice
from typing import Any

from django.db.models import QuerySet

from core import vault
from core.redaction import erased
from core.speakers import Speaker
from traces.models import OPENING_MESSAGES, Conversation, Fork, Tombstone
from traces.shapes import ParsedMessage

# Many conversations open with the same greeting, so an opening runs until the person has said this much.
OPENING_CHARACTERS = 20
# A shorter message, such as "Yes.", may well be the fork's own.
SHORTEST_COPY = 8
_DIGEST_BYTES = 8

# A speaker and a text.
Said = tuple[str, str]


def tombstone_of(conversation: Conversation) -> Tombstone:
    tombstone = Tombstone.of(conversation)
    messages = conversation.messages.order_by("position").values_list("speaker", "text")
    if openings := list(_openings(messages[: 2 * OPENING_MESSAGES])):
        digests = {_digest(text) for _, text in messages.iterator() if len(text) >= SHORTEST_COPY}
        tombstone.opening = _bucket(openings[-1])
        tombstone.sealed_digests = vault.seal(b"".join([openings[-1], *digests]))
    return tombstone


class Forks:
    """For one transaction, among one sender's tombstones."""

    def __init__(self, tombstones: QuerySet[Tombstone]) -> None:
        self._tombstones = tombstones.filter(opening__isnull=False)
        self._has_any = self._tombstones.exists()

    def copies_in(self, conversation_id: Any, messages: Sequence[object], *, is_new: bool) -> set[int]:
        """The places of the new messages that repeat those of a purged conversation that this one is a fork of."""
        if not self._has_any:
            return set()
        new = {place: message for place, message in enumerate(messages) if isinstance(message, ParsedMessage)}
        known = set() if is_new else set(self._tombstones.filter(forks__conversation=conversation_id))
        found = self._origins(list(new.values()), is_new=is_new) - known
        Fork.objects.bulk_create(Fork(conversation_id=conversation_id, tombstone=origin) for origin in found)
        purged = {digest for origin in known | found for digest in _digests_in(origin)}
        return {
            place
            for place, message in (new.items() if purged else ())
            # The text may have been erased before the purge, or after it.
            if not purged.isdisjoint(map(_digest, {message.text, erased.black_out(message.text)}))
        }

    def _origins(self, messages: list[ParsedMessage], *, is_new: bool) -> set[Tombstone]:
        named = {vault.digest(message.copied_from) for message in messages if message.copied_from}
        origins = set(self._tombstones.filter(digest__in=named))
        if is_new:
            said = [(message.speaker, message.text) for message in messages[: 2 * OPENING_MESSAGES]]
            openings = {*_openings(said), *_openings((who, erased.black_out(text)) for who, text in said)}
            alike = self._tombstones.filter(opening__in=set(map(_bucket, openings)))
            origins |= {tombstone for tombstone in alike if _digests_in(tombstone)[0] in openings}
        return origins


def _openings(messages: Iterable[Said]) -> Iterator[bytes]:
    """A digest of the first message, of the first two, and so on, until they tell the conversation from others."""
    digest, characters = b"", 0
    turns = (message for message in messages if message[0] != Speaker.SYSTEM)
    for count, (speaker, text) in enumerate(islice(turns, OPENING_MESSAGES), start=1):
        digest = _digest(digest.hex() + text)
        characters += len(text) * (speaker == Speaker.HUMAN)
        yield digest
        if count > 1 and characters >= OPENING_CHARACTERS:
            return


def _digest(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=_DIGEST_BYTES).digest()


def _bucket(opening: bytes) -> int:
    """It is not sealed, so it is too short to confirm a guess."""
    return int.from_bytes(opening[:2], signed=True)


def _digests_in(tombstone: Tombstone) -> list[bytes]:
    joined = vault.unseal(tombstone.sealed_digests)
    return [joined[at : at + _DIGEST_BYTES] for at in range(0, len(joined), _DIGEST_BYTES)]
