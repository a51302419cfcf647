"""A session that comes both as a transcript and as its agent's log events. The transcript knows more, and wins."""

import re
from datetime import datetime, timedelta

from core.speakers import Kind, Speaker
from traces import keys
from traces.actions.books import Book
from traces.actions.writer import Draft, Revised, delete_unreferenced
from traces.models import Journal, Message
from traces.otlp.contents import digest
from traces.otlp.events import AGENTS
from traces.otlp.steps import VOICES, Role, Step
from traces.shapes import ParsedConversation, ParsedMessage

# An agent logs an event and writes the transcript's line at about the same time.
APART = timedelta(seconds=2)

_EVENT_KEY = re.compile(rf"[{''.join(VOICES)}][0-9a-f]{{16}}:\d+")


def absorb_events(draft: Draft, transcript: ParsedConversation) -> bool:
    """Stored events become the transcript's messages that repeat them, and keep their ids. Whether any did."""
    if transcript.source not in AGENTS.values():
        return False
    # Now, as a key may be made from text that is about to be left out.
    if draft.messages and any(message.key for message in transcript.messages):
        keys.assign(transcript.messages)
    known = {message.key for message in draft.messages}
    new = [one for one in transcript.messages if one.key not in known and not _EVENT_KEY.fullmatch(one.key)]
    times = [one.written_at for one in new if one.written_at]
    if not times or not any(map(_EVENT_KEY.fullmatch, known)):
        return False
    period = min(times) - APART, max(times) + APART
    stored = Message.objects.filter(conversation=draft.id, written_at__range=period).order_by("position")
    revised, spare, expired_tools = {}, [], []
    for event in (one for one in stored if one.key in known and _EVENT_KEY.fullmatch(one.key)):
        if twin := _take_twin(event, new):
            revised[event.key] = Revised(event.id, twin.key, twin)
        elif _is_tool_use(event):
            # Events shorten what tools were given and gave, so these seldom match.
            spare.append(event.id)
            expired_tools += [] if event.text else [event.written_at]
    if expired_tools:
        _expire_tool_use(new, until=max(expired_tools) + APART)
    dropped = delete_unreferenced(spare)
    if revised or dropped:
        draft.messages = [revised.get(one.key, one) for one in draft.messages if one.key not in dropped]
        # It would bring the events back.
        Journal.objects.filter(conversation=draft.id).delete()
    return bool(revised or dropped)


def untold(book: Book, steps: list[Step]) -> list[Step]:
    """Without the events of the time that a stored transcript covers."""
    if book.draft.stored_count == book.rebuild.length or all(step.role != Role.EVENT for step in steps):
        return steps
    stored = Message.objects.filter(conversation=book.draft.id, conversation__source__in=AGENTS.values())
    times = (time for key, time in stored.values_list("key", "written_at") if not _EVENT_KEY.fullmatch(key))
    latest = max(times, default=None)
    covered = (latest + APART).timestamp() * 10**9 if latest else 0
    return [step for step in steps if step.role != Role.EVENT or not 0 < step.start <= covered]


def _take_twin(event: Message, messages: list[ParsedMessage]) -> ParsedMessage | None:
    text, named = event.text.strip(), keys.digest_in(event.key)[1:]
    for at, message in enumerate(messages):
        # Of an expired event only the digest in its key is left.
        if message.speaker == event.speaker and (
            message.text.strip() == text if text else digest(message) == named
        ):
            return messages.pop(at)
    return None


def _is_tool_use(message: Message | ParsedMessage) -> bool:
    return message.kind == Kind.TOOL_CALL or message.speaker == Speaker.TOOL


def _expire_tool_use(messages: list[ParsedMessage], *, until: datetime) -> None:
    """What takes the place of expired events must not bring their text back."""
    for message in messages:
        if _is_tool_use(message) and message.written_at and message.written_at <= until:
            message.text = ""
