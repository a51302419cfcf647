"""A session that comes both as a transcript and as its agent's log events. The transcript knows more, and wins.

Events from the same sender share the transcript's conversation. Events from an ingest token never enter a
member's conversation: they wait in one that has no owner, until the member's transcript covers them.
"""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import TypeVar

from django.db.models import Q

from core.access import nominates_automatically
from core.speakers import Kind, Speaker
from core.times import within
from core.vault import digest as vault_digest
from traces import keys
from traces.actions.books import Book
from traces.actions.writer import Draft, Revised, Writer, delete_unreferenced, load_messages
from traces.models import Conversation, Journal, Message, Tombstone
from traces.otlp.agent_events import AGENTS
from traces.otlp.contents import digest
from traces.otlp.steps import VOICES, Role, Step, pack, unpack
from traces.shapes import ParsedConversation, ParsedMessage

# An agent logs an event and writes the transcript's line at about the same time.
APART = timedelta(seconds=2)

_EVENT_KEY = re.compile(rf"[{''.join(VOICES)}][0-9a-f]{{16}}:\d+")

Line = TypeVar("Line", Message, ParsedMessage)


def absorb_events(draft: Draft, transcript: ParsedConversation) -> bool:
    """Stored events become the transcript's messages that repeat them, and keep their ids. Whether any did."""
    if transcript.source not in AGENTS.values():
        return False
    # Now, as a key may be made from text that is about to be left out.
    if draft.messages and any(message.key for message in transcript.messages):
        keys.assign(transcript.messages)
    known = {message.key for message in draft.messages}
    new = [line for line in transcript.messages if line.key not in known and not _is_event(line.key)]
    end = max((line.written_at for line in new if line.written_at), default=None)
    if not end or not any(map(_is_event, known)):
        return False
    stored = Message.objects.filter(conversation=draft.id, written_at__lte=end + APART).order_by("position")
    events = [message for message in stored if message.key in known and _is_event(message.key)]
    twins, spare = _pair(events, new, end)
    if expired := [event.written_at for event in spare if _is_tool_use(event) and not event.text]:
        _expire_tool_use(new, until=max(expired) + APART)
    revised = {event.key: Revised(event.id, twin.key, twin) for event, twin in twins.items()}
    dropped = delete_unreferenced([event.id for event in spare])
    if revised or dropped:
        draft.messages = [revised.get(held.key, held) for held in draft.messages if held.key not in dropped]
        _forget_events(draft, [*twins, *spare])
    return bool(revised or dropped)


def replace_unowned_events(writer: Writer, batch: Iterable[ParsedConversation]) -> None:
    """Deletes the ingest token's events that a member's transcripts cover. Call it once they are saved."""
    sessions = {transcript.external_id for transcript in batch if transcript.source in AGENTS.values()}
    if not writer.owner or not sessions:
        return
    unowned = Writer(writer.project, None)
    for copy in unowned.conversations.filter(external_id__in=sessions):
        if transcript := writer.conversations.filter(external_id=copy.external_id).first():
            _replace(unowned, copy, transcript)


def untold(writer: Writer, book: Book, steps: list[Step]) -> list[Step]:
    """Without the events of the time that a stored transcript covers."""
    has_only_events = book.draft.stored_count == book.rebuild.length
    if all(step.role != Role.EVENT for step in steps) or (writer.owner and has_only_events):
        return steps
    session, holders = book.draft.external_id, Q(pk__in=[] if has_only_events else [book.draft.id])
    if not writer.owner:
        if Tombstone.objects.filter(project=writer.project, digest=vault_digest(session)).exists():
            return []
        holders |= Q(project=writer.project, external_id=session, owner__isnull=False)
    transcripts = Conversation.objects.filter(holders, source__in=AGENTS.values())
    stored = Message.objects.filter(conversation__in=transcripts).values_list("key", "written_at")
    end = max((time for key, time in stored if not _is_event(key)), default=None)
    covered = _nanoseconds(end + APART) if end else 0
    return [step for step in steps if step.role != Role.EVENT or not 0 < step.start <= covered]


def _replace(unowned: Writer, copy: Conversation, transcript: Conversation) -> None:
    recent = transcript.messages.filter(written_at__gte=within(APART, copy.started_at)[0]).order_by(
        "position"
    )
    lines = [message for message in recent if not _is_event(message.key)]
    if not lines:
        return
    end = max(line.written_at for line in lines)
    stored = copy.messages.filter(written_at__lte=end + APART).order_by("position")
    twins, spare = _pair([message for message in stored if _is_event(message.key)], lines, end)
    # Knowing a session's id must not be enough to delete what was said in it.
    if not twins and copy.created_at < transcript.created_at and not all(map(_is_tool_use, spare)):
        return
    _hand_over_quotes(twins, transcript)
    # A quote that the transcript lacks keeps its event.
    covered = Message.objects.filter(id__in=[event.id for event in (*twins, *spare)], evidence=None)
    if not covered.delete()[0]:
        return
    [draft] = unowned.open([copy.external_id]).values()
    load_messages([draft])
    if draft.messages:
        unowned.save([draft])
        _forget_events(draft, [*twins, *spare])
    else:
        copy.delete()


def _hand_over_quotes(twins: dict[Message, Message], transcript: Conversation) -> None:
    # Reviewers read the turns around a nominated quote, so the link to its message takes the owner's consent.
    may_link = nominates_automatically(transcript.project, transcript.owner_id)
    for event in Message.objects.filter(id__in=[event.id for event in twins], evidence__isnull=False):
        message = twins[event] if may_link else None
        event.evidence.update(message=message, conversation=transcript, owner=transcript.owner_id)


def _pair(
    events: list[Message], lines: Sequence[Line], end: datetime
) -> tuple[dict[Message, Line], list[Message]]:
    """The transcript's line for each event that has one, and the other events that the transcript covers."""
    unpaired, twins, spare = list(lines), {}, []
    for event in events:
        if twin := _take_twin(event, unpaired):
            twins[event] = twin
        # Events shorten tool use, and word slash commands their own way.
        elif _is_tool_use(event) or event.written_at <= end:
            spare.append(event)
    return twins, spare


def _take_twin(event: Message, lines: list[Line]) -> Line | None:
    """The speakers may differ, as only the transcript may say that a script wrote a prompt."""
    text, named = event.text.strip(), keys.digest_in(event.key)[1:]
    for at, line in enumerate(lines):
        # Of an expired event only the digest in its key is left.
        if _is_tool_use(line) == _is_tool_use(event) and (
            line.text.strip() == text
            if text
            else digest(ParsedMessage(Speaker(line.speaker), line.text)) == named
        ):
            return lines.pop(at)
    return None


def _forget_events(draft: Draft, gone: list[Message]) -> None:
    """Takes them out of the journal, or the next rebuild would store them again. Later events stay in it."""
    until = max(event.written_at for event in gone)
    for journal in Journal.objects.filter(conversation=draft.id):
        steps = [step for step in unpack(bytes(journal.steps)) if step.start > _nanoseconds(until) + 999]
        journal.steps = pack(steps)
        journal.save()
    # A rebuild numbers equal messages from the start of the journal.
    later = Message.objects.filter(conversation=draft.id, written_at__gt=until).order_by("position")
    events = [message for message in later.only("key") if _is_event(message.key)]
    for event, key in zip(events, keys.numbered(keys.digest_in(event.key) for event in events), strict=True):
        if key != event.key:
            Message.objects.filter(id=event.id).update(key=key)


def _nanoseconds(time: datetime) -> int:
    return round(time.timestamp() * 10**6) * 1000


def _is_event(key: str) -> bool:
    return bool(_EVENT_KEY.fullmatch(key))


def _is_tool_use(message: Message | ParsedMessage) -> bool:
    return message.kind == Kind.TOOL_CALL or message.speaker == Speaker.TOOL


def _expire_tool_use(messages: list[ParsedMessage], *, until: datetime) -> None:
    """What takes the place of expired events must not bring their text back."""
    for message in messages:
        if _is_tool_use(message) and message.written_at and message.written_at <= until:
            message.text = ""
