"""A Codex thread may lie in several files, which Codex may rewrite. Its messages' times show where each belongs."""

from collections import defaultdict
from datetime import datetime

from traces.actions import rows
from traces.actions.writer import Draft, Held, Revised
from traces.formats.codex import SOURCE, line_in
from traces.models import Message
from traces.shapes import ParsedConversation, ParsedMessage


def follow_moved_lines(draft: Draft, rollout: ParsedConversation) -> None:
    """Gives stored messages their present keys. A key is a line's number, which `codex migrate-rollouts` changes."""
    sent = [message for message in rollout.messages if message.written_at]
    if rollout.source != SOURCE or not sent or not _has_reached(draft, sent[0].key):
        return
    stored = Message.objects.filter(conversation=draft.id).order_by("position")
    times = dict(stored.values_list("key", "written_at"))
    if all(times.get(message.key) == message.written_at for message in sent):
        return
    new_keys = _new_keys(list(stored.only("key", "written_at", "text")), sent)
    rows.update(Message, ["key"], [(key, message_id) for message_id, key in new_keys.items()])
    draft.messages = [
        message._replace(key=new_keys.get(message.id, message.key)) if isinstance(message, Held) else message
        for message in draft.messages
    ]


def place_by_time(draft: Draft, rollout: ParsedConversation, places: list[int | None]) -> None:
    """Moves the messages that were just appended to before those of any later file."""
    count = next((count for count, place in enumerate(reversed(places)) if place is not None), len(places))
    if rollout.source != SOURCE or not 0 < count < len(draft.messages):
        return
    earlier, appended = draft.messages[:-count], draft.messages[-count:]
    latest = max(filter(None, map(_time_sent, appended)), default=None)
    if not latest or (draft.last_message_at and latest >= draft.last_message_at):
        return
    stored_later = Message.objects.filter(conversation=draft.id, written_at__gt=latest, undated=False)
    later_keys = set(stored_later.values_list("key", flat=True))
    place = len(earlier)
    while place and (
        earlier[place - 1].key in later_keys or (_time_sent(earlier[place - 1]) or latest) > latest
    ):
        place -= 1
    draft.messages = [*earlier[:place], *appended, *earlier[place:]]
    if place == 0:
        draft.title = rollout.title or draft.title


def _has_reached(draft: Draft, key: str) -> bool:
    """Whether the stored lines of the key's file go as far. If not, the sent ones are simply the next."""
    file, number = line_in(key)
    lines = (line_in(message.key) for message in draft.messages)
    return any(other_file == file and other_number >= number for other_file, other_number in lines)


def _new_keys(stored: list[Message], sent: list[ParsedMessage]) -> dict[int, str]:
    """By id, for the stored messages whose keys must change."""
    sent_by_key = {message.key: message for message in sent}
    in_place = {row.key for row in stored if row.key in sent_by_key and sent_by_key[row.key].text == row.text}
    moved_keys: dict[tuple[datetime | None, str], list[str]] = defaultdict(list)
    for message in sent:
        if message.key not in in_place:
            moved_keys[message.written_at, message.text].append(message.key)
    others = [row for row in stored if row.key not in in_place]
    new_keys = {row.id: keys.pop(0) for row in others if (keys := moved_keys[row.written_at, row.text])}
    taken = set(new_keys.values())
    for row in others:
        message = sent_by_key.get(row.key)
        # A copy's time is not its line's, so it may differ from an earlier reading's.
        is_another = message and not message.copied_from and message.written_at != row.written_at
        if row.id not in new_keys and (row.key in taken or is_another):
            new_keys[row.id] = f"moved-{row.id}"
    return new_keys


def _time_sent(message: Held | Revised | ParsedMessage) -> datetime | None:
    return message.written_at if isinstance(message, ParsedMessage) else None
