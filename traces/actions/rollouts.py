"""A Codex thread may lie in several files, and Codex may rewrite them with other line numbers."""

from collections import defaultdict
from datetime import datetime

from traces.actions import rows
from traces.actions.writer import Draft, Held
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


def order_by_file(draft: Draft, rollout: ParsedConversation) -> None:
    """Puts a thread's files in order, whichever came first. A message with no line stays behind its neighbour."""
    if rollout.source != SOURCE:
        return
    by_file, file = defaultdict(list), ""
    for message in draft.messages:
        named_file, number = line_in(message.key)
        file = named_file if number >= 0 else file
        by_file[file].append(message)
    draft.messages = [message for file in sorted(by_file) for message in by_file[file]]
    if len(by_file) > 1 and rollout.messages and draft.messages[0].key == rollout.messages[0].key:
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
        successor = sent_by_key.get(row.key)
        # A copy's time is not its line's, so it may differ from an earlier reading's.
        is_another = successor and not successor.copied_from and successor.written_at != row.written_at
        if row.id not in new_keys and (row.key in taken or is_another):
            new_keys[row.id] = f"moved-{row.id}"
    return new_keys
