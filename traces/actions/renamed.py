"""Finds a run that another version of the readers stored under another name.

A derived name is a digest of the run's opening, so it changes when the opening is read differently. The keys
of the run's first messages are the source's own, or digests too, and some of those stay the same.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from core.speakers import Kind, Speaker
from traces import derived, keys, rereading
from traces.actions.corrections import compare
from traces.actions.writer import Draft, Writer, load_messages
from traces.models import OPENING_MESSAGES, Message
from traces.shapes import ParsedConversation, ParsedMessage

_RUNS_COMPARED = 5
# A key that many runs share, such as that of a greeting, says little.
_HOLDERS_COUNTED = 200
# What `traces.assembly.fingerprint` makes of a first message, as for OpenHands.
_FINGERPRINT = re.compile(r"[0-9a-f]{24}")


class FormerNames:
    """For one transaction. Adds to `drafts` the conversations that it looks at."""

    def __init__(self, writer: Writer, drafts: dict[str, Draft], batch: Iterable[ParsedConversation]) -> None:
        self._writer, self._drafts = writer, drafts
        self._holders: dict[str, list[tuple[str, str, int]]] = defaultdict(list)
        openings = [
            key
            for conversation in batch
            if drafts[conversation.external_id].is_new or derived.request_in(conversation.external_id)
            for key in _opening_keys(conversation)
        ]
        found = Message.objects.filter(
            key__in=set(openings), position__lt=OPENING_MESSAGES, conversation__in=writer.conversations
        ).values_list("key", "conversation__external_id", "conversation__source", "reader_version")
        for key, name, source, version in found:
            if derived.request_in(name) or _FINGERPRINT.fullmatch(name):
                self._holders[key].append((name, source, version))

    def find(self, conversation: ParsedConversation) -> Draft | None:
        for name in self._candidates(conversation):
            if name not in self._drafts:
                self._drafts.update(self._writer.open([name]))
                load_messages([self._drafts[name]])
            if _is_another_reading(self._drafts[name], conversation):
                return self._drafts[name]
        return None

    def _candidates(self, conversation: ParsedConversation) -> list[str]:
        scores: dict[str, float] = defaultdict(float)
        for key in _opening_keys(conversation) if self._holders else ():
            holders = self._holders.get(key, [])
            for name, source, version in holders[:_HOLDERS_COUNTED]:
                # A conversation with an id of its own had a derived one only if its format was not known.
                if derived.request_in(name):
                    is_new_format = conversation.source not in (source, "api")
                    may_be = is_new_format or bool(derived.request_in(conversation.external_id))
                else:
                    may_be = source == conversation.source and _is_fingerprinted(conversation)
                if may_be and version != conversation.messages[0].reader_version:
                    scores[name] += 1 / len(holders)
        best = sorted(scores, key=scores.__getitem__, reverse=True)[:_RUNS_COMPARED]
        return [*best, conversation.former_id] if conversation.former_id else best


def _is_fingerprinted(conversation: ParsedConversation) -> bool:
    """A sender's own id may look the same, so the messages must also have the keys and times of a transcript."""
    return bool(_FINGERPRINT.fullmatch(conversation.external_id)) and all(
        message.key and message.written_at for message in conversation.messages[:OPENING_MESSAGES]
    )


def _opening_keys(conversation: ParsedConversation) -> Iterator[str]:
    opening = conversation.messages[:OPENING_MESSAGES]
    if _is_fingerprinted(conversation):
        yield from (message.key for message in opening)
    for message in opening:
        for digest in rereading.digests_of(message):
            yield from keys.numbered([digest])


def _is_another_reading(draft: Draft, conversation: ParsedConversation) -> bool:
    """One of the two readings must lie wholly within the other, or they are runs that only open alike."""
    comparison = compare(draft, conversation, live=False)
    if not comparison.paired:
        return False
    shared = enumerate(conversation.messages[: max(comparison.paired)])
    if comparison.new_format and any(
        at not in comparison.paired and _is_said(message) for at, message in shared
    ):
        return False
    return comparison.stored.keys() == comparison.pairs.keys() or len(comparison.paired) == len(
        conversation.messages
    )


def _is_said(message: ParsedMessage) -> bool:
    return message.speaker is Speaker.HUMAN or (
        message.speaker is Speaker.AGENT and message.kind is Kind.TEXT
    )
