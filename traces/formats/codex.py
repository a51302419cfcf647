"""Codex's rollout files, with or without the envelope that later versions put around each line.

A rollout interleaves two logs: what the model saw (`response_item`) and what the screen showed (`event_msg`).
Messages come from the first. The second tells who wrote them and how commands ended.
"""

import re
from collections.abc import Iterator
from itertools import chain

from core.speakers import Kind, Speaker
from traces.assembly import fingerprint, in_pieces, reassigned, stamped
from traces.decoding import said
from traces.formats import codex_items
from traces.formats.codex_commands import Scripts
from traces.formats.codex_origins import Origins, continues_thread
from traces.loose import Record, as_id, as_record, as_records, as_text, as_time, dig
from traces.shapes import ParsedConversation, ParsedMessage

SOURCE = "codex"
ENVELOPES = ("session_meta", "response_item", "event_msg", "turn_context")
OTHER_LINES = """
    compacted world_state token_usage_record retained_context security_risk_score dynamic_tools_updated
    id_allocation inter_agent_communication inter_agent_communication_metadata
""".split()  # noqa: SIM905
SHOWN = {"user_message": Speaker.HUMAN, "agent_message": Speaker.AGENT}
REJECTIONS = ("exec command rejected by user", "patch rejected by user", "aborted by user")
_KEY = re.compile(r"(\d+/)?(\d{1,12})\b")


def recognises(record: Record) -> bool:
    return (record.get("type") in ENVELOPES and "payload" in record) or _is_early_header(record)


def parse(records: Iterator[Record]) -> Iterator[ParsedConversation]:
    lines = enumerate(records)
    # A damaged line is an empty record, which names no thread.
    first_number, opening = next(((number, record) for number, record in lines if record), (0, {}))
    is_header = opening.get("type") == "session_meta" or _is_early_header(opening)
    header = as_record(opening.get("payload", opening)) if is_header else {}
    thread_id = as_id(header.get("id")) or fingerprint(opening)
    # A message's key is its line's number. In a thread's later files, the file's time stands before it.
    made_at = as_time(opening.get("timestamp")) if continues_thread(header) else None
    key_prefix = f"{made_at:%Y%m%d%H%M%S%f}/" if made_at else ""
    messages = _Rollout(header, key_prefix).read(chain([(first_number, opening)], lines))
    return in_pieces(SOURCE, ((thread_id, message) for message in messages))


def unknown(record: Record) -> str:
    """Any event is known: events repeat the model's log, so a new sort of event hides no message."""
    kind = as_text(record.get("type"))
    if kind == "response_item" or (kind and "payload" not in record):
        item_type = as_text(as_record(record.get("payload", record)).get("type"))
        return "" if item_type in codex_items.TYPES else f"response_item/{item_type}"
    return "" if not kind or kind in (*ENVELOPES, *OTHER_LINES) else kind


def line_in(key: str) -> tuple[str, int]:
    """The file and the line that a message's key names. Files sort by their time. The line is -1 for no such key."""
    found = _KEY.match(key)
    return (found[1] or "", int(found[2])) if found else ("", -1)


class _Rollout:
    def __init__(self, header: Record, key_prefix: str) -> None:
        self.origins, self.scripts, self.key_prefix = Origins(header), Scripts(), key_prefix
        # By call id, the tools whose output is still to come.
        self.awaited: dict[str, str] = {}
        # Commands wait for that output, as results are paired with calls by their order.
        self.commands: list[ParsedMessage] = []
        # The agent's latest item and what has followed it. Later lines may show that a program wrote them.
        self.held: list[ParsedMessage] = []
        # The held prompts, each with its item's texts, and the prompts that the screen showed meanwhile.
        self.prompts: list[tuple[list[str], list[ParsedMessage]]] = []
        self.shown_prompts: list[str] = []
        # The screen's messages count only in a file that lacks the model's log.
        self.shown: list[ParsedMessage] | None = []
        self.interrupted = False
        self.last_prompt = ""

    def read(self, lines: Iterator[tuple[int, Record]]) -> Iterator[ParsedMessage]:
        for number, record in lines:
            kind, key = record.get("type"), f"{self.key_prefix}{number}"
            item = as_record(record.get("payload", record))
            if kind == "event_msg":
                if item.get("type") == "task_started":
                    yield from self._release()
                self._event(record, item, key)
            elif kind == "session_meta":
                self.origins.add_header(item)
            elif kind == "compacted":
                self._mark_summary(as_text(item.get("message")))
            elif kind == "response_item" or "payload" not in record:
                yield from self._item(record, item, key)
            if not self.awaited:
                self.held += self.commands
                self.commands = []
        yield from self._release()
        yield from self.shown or []

    def _item(self, record: Record, item: Record, key: str) -> Iterator[ParsedMessage]:
        call_id = as_id(item.get("call_id"))
        if codex_items.is_output(item):
            messages = codex_items.decode_output(item, self.awaited.pop(call_id, None))
            commands = self._stamped(record, self.scripts.finish(call_id, item.get("output")), f"{key}+")
            # A copy lacks the events that tell how its commands ended, and they ran only in the original.
            self.commands += [command for command in commands if not command.copied_from]
            self.interrupted |= as_text(item.get("output")).startswith(REJECTIONS)
        else:
            messages = codex_items.decode_item(item)
            if any(
                message.speaker is Speaker.AGENT and message.kind is not Kind.DELEGATION
                for message in messages
            ):
                yield from self._release()
                self.interrupted = False
            if call_id and messages:
                self.awaited[call_id] = messages[0].text.partition("\n")[0]
                self.scripts.start(call_id, item)
            if dig(record, "metadata", "compaction_output"):
                for message in messages:
                    message.speaker = Speaker.SYSTEM
        if messages:
            self.shown = None
            self.held += self._stamped(record, messages, key)
            if item.get("role") == "user":
                self._add_prompt(item, messages)

    def _event(self, record: Record, event: Record, key: str) -> None:
        kind, item = as_text(event.get("type")), as_record(event.get("item"))
        if kind == "task_started":
            self.origins.start_turn(event)
            self.awaited.clear()
        elif kind == "turn_aborted":
            self.interrupted |= event.get("reason") == "interrupted"
            self.awaited.clear()
        elif kind == "exec_command_end" or item.get("type") == "CommandExecution":
            self.commands += self._stamped(record, self.scripts.logged(item or event), key)
        elif item.get("type") == "UserMessage":
            self.shown_prompts += _texts(item)
        elif kind in SHOWN:
            text = as_text(event.get("message"))
            self.shown_prompts += [text.strip()] if kind == "user_message" else []
            if self.shown is not None:
                self.shown += self._stamped(record, said(SHOWN[kind], text), key)

    def _stamped(self, record: Record, messages: list[ParsedMessage], key: str) -> list[ParsedMessage]:
        self.origins.attribute(record, stamped(messages, key, record.get("timestamp")))
        return messages

    def _add_prompt(self, item: Record, messages: list[ParsedMessage]) -> None:
        typed = [message for message in messages if message.speaker is Speaker.HUMAN]
        words = "\n".join(message.text for message in typed)
        # The same prompt sent again corrects nothing.
        if self.interrupted and words != self.last_prompt:
            reassigned(typed, Speaker.HUMAN, Kind.CORRECTION)
        self.prompts.append((_texts(item), typed))
        if typed:
            self.interrupted, self.last_prompt = False, words

    def _mark_summary(self, summary: str) -> None:
        """The model writes a compaction's summary as an ordinary reply, which Codex then repeats."""
        lines = f"\n{summary.strip()}"
        for message in self.held:
            if message.speaker is Speaker.AGENT and lines.endswith(f"\n{message.text.strip()}"):
                message.speaker = Speaker.SYSTEM

    def _release(self) -> list[ParsedMessage]:
        """The screen shows what a person sent, and not what Codex put beside it."""
        shown = set(self.shown_prompts)
        # Where the two logs word a prompt differently, neither tells anything about the other.
        if shown and shown <= {text for texts, _ in self.prompts for text in texts}:
            for texts, typed in self.prompts:
                if shown.isdisjoint(texts):
                    reassigned(typed, Speaker.SYSTEM)
        released, self.held, self.prompts, self.shown_prompts = self.held, [], [], []
        return released


def _texts(item: Record) -> list[str]:
    return [text for part in as_records(item.get("content")) if (text := as_text(part.get("text")).strip())]


def _is_early_header(record: Record) -> bool:
    return {"id", "timestamp"} <= record.keys() <= {"id", "timestamp", "instructions", "git"}
