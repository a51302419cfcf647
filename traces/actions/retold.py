"""A session that comes both as a transcript and as its agent's log events. The transcript knows more, and wins."""

import re
from datetime import timedelta

from core.speakers import Kind, Speaker
from traces.actions.books import Book
from traces.actions.writer import Draft, Revised, delete_unreferenced
from traces.models import Journal, Message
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
    known = {message.key for message in draft.messages}
    new = [one for one in transcript.messages if one.key not in known and not _EVENT_KEY.fullmatch(one.key)]
    times = [one.written_at for one in new if one.written_at]
    if not times or not any(map(_EVENT_KEY.fullmatch, known)):
        return False
    period = min(times) - APART, max(times) + APART
    stored = Message.objects.filter(conversation=draft.id, written_at__range=period).order_by("position")
    revised, spare = {}, []
    for event in (one for one in stored if one.key in known and _EVENT_KEY.fullmatch(one.key)):
        if twin := _take_twin(event, new):
            revised[event.key] = Revised(event.id, twin.key, twin)
        elif event.kind == Kind.TOOL_CALL or event.speaker == Speaker.TOOL:
            # Events shorten what tools were given and gave, so these seldom match.
            spare.append(event.id)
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
    text = event.text.strip()
    for at, message in enumerate(messages):
        if message.speaker == event.speaker and message.text.strip() == text:
            return messages.pop(at)
    return None
