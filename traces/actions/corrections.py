"""Brings stored messages in line with a later reading of their transcript. An earlier reading changes nothing."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

from django.db.models import Max, Min

from core.marks import BLACK
from core.redaction import erased
from core.speakers import Kind, Speaker
from traces import keys, rereading
from traces.actions import rows
from traces.actions.writer import Draft, Held, Revised, Writer
from traces.cleaning import label
from traces.formats import chat
from traces.limits import TITLE_CHARACTERS
from traces.models import Conversation, Message
from traces.rereading import Pairs
from traces.shapes import ParsedConversation, ParsedMessage

_ORIGIN = ("key", "copied_from", "written_at", "undated", "reader_version")


@dataclass(frozen=True)
class Comparison:
    """The stored messages that another reader made, and the sent ones that stand for them."""

    # By place in the draft.
    stored: dict[int, Message]
    pairs: Pairs
    # They were read as plain chat, and their format now has a reader of its own.
    new_format: bool

    @cached_property
    def paired(self) -> set[int]:
        """Indexes in the sent messages."""
        return {at for indexes in self.pairs.values() for at in indexes}


def compare(draft: Draft, conversation: ParsedConversation, *, live: bool) -> Comparison:
    sent = conversation.messages
    stored = _read_otherwise(draft, sent)
    known = [message.key for message in draft.messages]
    parsed = {place: _parsed(row) for place, row in stored.items()}
    new_format = not live and draft.source == chat.SOURCE != conversation.source
    pairs = rereading.pair(known, parsed, sent, live=live, new_format=new_format) if stored else {}
    return Comparison(stored, pairs, new_format)


def correct(writer: Writer, draft: Draft, conversation: ParsedConversation, *, live: bool) -> int | None:
    """How many messages changed. Unless that is None, the caller saves the draft."""
    comparison = compare(draft, conversation, live=live)
    if not comparison.pairs:
        return None
    stored, sent = comparison.stored, [replace(message) for message in conversation.messages]
    keys.assign(sent)
    if any(stored[place].reader_version > sent[0].reader_version for place in comparison.pairs):
        conversation.messages = [message for at, message in enumerate(sent) if at not in comparison.paired]
        return None
    draft.title = (
        conversation.title if _is_derived(draft.title, stored) else label(draft.title, TITLE_CHARACTERS)
    )
    heirs = _heirs(comparison, sent)
    _inherit(comparison, heirs, sent)
    # A live sender's unknown message may be a new turn, which belongs at the end.
    fills_gaps = not live or any(message.key for message in conversation.messages)
    count_before = len(draft.messages)
    draft.messages = _in_new_order(draft, comparison, heirs, sent, fills_gaps=fills_gaps)
    rewritten, deleted = _rewrite(writer, heirs, sent), _delete_spare(comparison, heirs)
    draft.source = conversation.source if comparison.new_format else draft.source
    Conversation.objects.filter(id=draft.id).update(corrected=True, source=draft.source)
    period = Message.objects.filter(conversation=draft.id).aggregate(Min("written_at"), Max("written_at"))
    draft.started_at, draft.last_message_at = period.values()
    inserted = len(draft.messages) - count_before + deleted
    return rewritten + max(inserted, deleted)


def _is_derived(title: str, stored: dict[int, Message]) -> bool:
    """Compared with the stored text as it is, since both may hold a secret that earlier rules missed."""
    requests = (row for row in stored.values() if row.speaker == Speaker.HUMAN or row.kind == Kind.DELEGATION)
    words = " ".join(next((row.text for row in requests), "").split())
    return words.startswith(title[:-1]) if title.endswith("…") else words == title


def _read_otherwise(draft: Draft, sent: list[ParsedMessage]) -> dict[int, Message]:
    """By place. Only those that the sent messages may stand for, as a long conversation comes in pieces."""
    speakers = {message.key: message.speaker for message in sent}
    other = {
        place: held
        for place, held in enumerate(draft.messages if sent else ())
        if isinstance(held, Held)
        and (
            held.reader_version != sent[0].reader_version
            or speakers.get(held.key, held.speaker) != held.speaker
        )
    }
    times = [message.written_at for message in sent if message.written_at]
    found = Message.objects.filter(conversation=draft.id)
    near = (
        set(found.filter(written_at__range=(min(times), max(times))).values_list("id", flat=True))
        if other and times
        else set()
    )
    records = set(map(keys.record_of, speakers))
    wanted = {
        place: held.id
        for place, held in other.items()
        if held.id in near or keys.is_digest(held.key) or keys.record_of(held.key) in records
    }
    by_id = found.in_bulk(wanted.values())
    return {place: by_id[message_id] for place, message_id in wanted.items()}


def _parsed(row: Message) -> ParsedMessage:
    speaker, kind = Speaker(row.speaker), Kind(row.kind)
    return ParsedMessage(speaker, row.text, kind, row.key, row.written_at, reader_version=row.reader_version)


def _heirs(comparison: Comparison, sent: list[ParsedMessage]) -> dict[int, Message]:
    """By index in `sent`, the stored row that each takes over, along with whatever points at that row."""
    offers = [
        (comparison.stored[place], at)
        for place, indexes in sorted(comparison.pairs.items())
        for at in indexes
        if _may_take_over(sent[at], comparison.stored[place])
    ]
    heirs: dict[int, Message] = {}
    given = set()
    for row, at in sorted(offers, key=lambda offer: _likeness(offer[0], sent[offer[1]]), reverse=True):
        if at not in heirs and row.id not in given:
            heirs[at] = row
            given.add(row.id)
    return heirs


def _may_take_over(message: ParsedMessage, row: Message) -> bool:
    """Words that turn out to be a person's get a new row, which no extraction has marked as read."""
    return message.speaker is not Speaker.HUMAN or row.speaker == Speaker.HUMAN or row.evidence.exists()


def _likeness(row: Message, message: ParsedMessage) -> tuple[int, ...]:
    alike = (getattr(row, name) == getattr(message, name) for name in ("text", "speaker", "kind", "key"))
    return *alike, len(message.text)


def _inherit(comparison: Comparison, heirs: dict[int, Message], sent: list[ParsedMessage]) -> None:
    """Erased text stays erased, and a message with no time keeps the time at which it was first received."""
    sources = defaultdict(list)
    for place, indexes in sorted(comparison.pairs.items()):
        for at in indexes:
            sources[at].append(comparison.stored[place])
    expired_until = max(
        (at for at, found in sources.items() if not all(row.text for row in found)), default=-1
    )
    nearest = comparison.stored[min(comparison.pairs)]
    for at, message in enumerate(sent[: max(sources) + 1]):
        nearest = heirs.get(at) or next(iter(sources.get(at, ())), nearest)
        if at <= expired_until:
            message.text = ""
        elif at in sources:
            message.text = _as_erased(message.text, "\n".join(row.text for row in sources[at]))
        # Reading an old transcript better is no reason to pay for extraction.
        message.backfill_only |= nearest.reader_version < message.reader_version
        if not message.written_at or (at in heirs and not nearest.undated and keys.is_digest(message.key)):
            message.written_at, message.undated = nearest.written_at, nearest.undated


def _as_erased(text: str, stored_text: str) -> str:
    """An erased text is recognised however the message is laid out. A purged passage is known only by its place."""
    text = erased.black_out(text)
    if 0 < stored_text.count(BLACK) <= text.count(BLACK):
        return text
    return rereading.without_erased(text, stored_text)


def _in_new_order(
    draft: Draft,
    comparison: Comparison,
    heirs: dict[int, Message],
    sent: list[ParsedMessage],
    *,
    fills_gaps: bool,
) -> list[Held | Revised | ParsedMessage]:
    present = {message.key for place, message in enumerate(draft.messages) if place not in comparison.pairs}
    messages: list[Held | Revised | ParsedMessage] = []
    following = 0
    for place, held in enumerate(draft.messages):
        if place not in comparison.pairs:
            messages.append(held)
            continue
        end = max(following, max(comparison.pairs[place], default=-1) + 1)
        for at, message in enumerate(sent[following:end], following):
            if row := heirs.get(at):
                messages.append(
                    Held(row.id, message.key, row.position, message.speaker, message.reader_version, row.mark)
                )
            elif message.key not in present and (fills_gaps or at in comparison.paired):
                messages.append(message)
            present.add(message.key)
        following = end
    return messages


def _rewrite(writer: Writer, heirs: dict[int, Message], sent: list[ParsedMessage]) -> int:
    """How many rows read differently now."""
    changed, same = [], []
    for at, row in heirs.items():
        new = sent[at]
        time = new.written_at if new.written_at and new.written_at <= writer.now else row.written_at
        origin = new.key, new.copied_from, time, new.undated, new.reader_version, row.id
        if (new.speaker, new.kind, new.text) == (row.speaker, row.kind, row.text):
            same.append(origin)
        else:
            changed.append((str(new.speaker), str(new.kind), new.text, *origin))
    rows.update(Message, _ORIGIN, same)
    rows.update(Message, ("speaker", "kind", "text", *_ORIGIN), changed)
    return len(changed)


def _delete_spare(comparison: Comparison, heirs: dict[int, Message]) -> int:
    """The replaced rows that no message took over. Their quotes move to a row that stays."""
    kept = {row.id for row in heirs.values()}
    spare = [place for place in comparison.pairs if comparison.stored[place].id not in kept]
    for place in spare if heirs else ():
        row = comparison.stored[place]
        successors = [heirs[at] for at in comparison.pairs[place] if at in heirs] or heirs.values()
        row.evidence.update(message=min(successors, key=lambda heir: abs(heir.position - row.position)))
    Message.objects.filter(id__in=[comparison.stored[place].id for place in spare]).only("id").delete()
    return len(spare)
