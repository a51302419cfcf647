"""Where a Codex turn comes from: the thread in which it was first written, and who sent its prompt."""

import re
from datetime import datetime, timedelta

from core.speakers import Kind, Speaker
from traces.assembly import reassigned
from traces.loose import Record, as_id, as_record, as_text, as_time, dig
from traces.shapes import ParsedMessage

METADATA = "internal_chat_message_metadata_passthrough"
# Codex names threads and turns by version 7 UUIDs, which start with their time and so sort by it.
_TIMED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f-]{21}")
_SCRIPTED = re.compile(r"^codex_(exec|\w*sdk)")
# A thread's first file is made as the thread starts.
_START_UP = timedelta(seconds=2)


def continues_thread(header: Record) -> bool:
    """Whether the thread has an earlier file. Codex starts another when a thread is rewound."""
    base_id = dig(header, "history_base", "thread_id")
    if base_id and (base_id == header.get("id") or not header.get("forked_from_id")):
        return True
    # A fork's first file has a base too, and a thread rewound to its start has none.
    started_at = _time_in(as_text(dig(header, "context_window", "window_id")))
    file_made_at = as_time(header.get("timestamp"))
    return bool(started_at and file_made_at and file_made_at - started_at > _START_UP)


class Origins:
    """A fork's or sub-agent's file may open with a copy of its ancestors' headers and turns, all stamped anew."""

    def __init__(self, header: Record) -> None:
        self.header = header
        # By thread id, the nearest first. An ancestor that is only named has an empty header.
        self.ancestors: dict[str, Record] = {}
        self.turn: Record = {}
        # A person may reply to an automation's run, so only the next prompt is the automation's.
        self.automated = header.get("thread_source") == "automation" and not header.get("history_base")
        # A file with a `history_base` refers to its past instead of copying it.
        if not header.get("history_base"):
            self.add_header(header)

    def add_header(self, header: Record) -> None:
        if (thread_id := as_id(header.get("id"))) != as_id(self.header.get("id")):
            self.ancestors[thread_id] = header
        inherits = header.get("subagent_history_start_ordinal") is not None
        spawned_by = header.get("parent_thread_id") or dig(
            header, "source", "subagent", "thread_spawn", "parent_thread_id"
        )
        if parent_id := as_id(header.get("forked_from_id") or (spawned_by if inherits else None)):
            self.ancestors.setdefault(parent_id, {})

    def start_turn(self, event: Record) -> None:
        self.turn = event
        if trigger := self._trigger():
            self.automated = trigger.startswith("automation")

    def attribute(self, record: Record, messages: list[ParsedMessage]) -> None:
        """Marks the record's messages if they are copies, and takes a program's prompt from the person."""
        header, item = self.header, as_record(record.get("payload"))
        turn_id = as_text(dig(item, METADATA, "turn_id") or self.turn.get("turn_id"))
        is_copy = self._is_copy(record, turn_id) if self.ancestors else False
        if is_copy is not False:
            thread_id, first_written_at = self._thread_of(turn_id), None
            if is_copy:
                header = self.ancestors[thread_id]
                first_written_at = as_time(dig(item, METADATA, "create_time")) or _time_in(turn_id)
            for message in messages:
                message.copied_from, message.written_at = thread_id, first_written_at or message.written_at
        if any(message.speaker is Speaker.HUMAN for message in messages):
            self._attribute_prompt(header, messages)

    def _attribute_prompt(self, header: Record, messages: list[ParsedMessage]) -> None:
        source, trigger = header.get("source"), self._trigger()
        is_scripted = source == "exec" or bool(_SCRIPTED.search(as_text(header.get("originator"))))
        if dig(source, "subagent") or source == "mcp":
            reassigned(messages, Speaker.AGENT, Kind.DELEGATION)
        # `codex exec` and a person can resume each other's threads, which only a turn's trigger shows.
        elif self.automated or trigger == "exec" or (is_scripted and trigger != "user"):
            reassigned(messages, Speaker.SYSTEM)
        self.automated = False

    def _trigger(self) -> str:
        return as_text(dig(self.turn, "turn_attribution", "turn_trigger"))

    def _is_copy(self, record: Record, turn_id: str) -> bool | None:
        """None where the file does not show where its copy ends."""
        own_id = as_text(self.header.get("id"))
        if dig(record, "metadata", "inherited_user_message"):
            return True
        if _TIMED_ID.fullmatch(turn_id) and _TIMED_ID.fullmatch(own_id):
            return turn_id < own_id
        ordinal, own_start = record.get("ordinal"), self.header.get("subagent_history_start_ordinal")
        if isinstance(ordinal, int) and isinstance(own_start, int):
            return ordinal < own_start
        return None

    def _thread_of(self, turn_id: str) -> str:
        """The nearest ancestor that existed when the turn began, or else the earliest."""
        older = (name for name in self.ancestors if _TIMED_ID.fullmatch(turn_id) and name < turn_id)
        return next(older, next(reversed(self.ancestors)))


def _time_in(uuid: str) -> datetime | None:
    return as_time(int(uuid[:8] + uuid[9:13], 16) / 1000) if _TIMED_ID.fullmatch(uuid) else None
