"""Cline's and Roo Code's `api_conversation_history.json`, and the Cline CLI's `*.messages.json`."""

import re
from collections.abc import Iterator
from datetime import datetime

from core.errors import Invalid
from core.speakers import Kind, Speaker
from traces import derived
from traces.assembly import fingerprint, reassigned
from traces.dates import read_time
from traces.decoding import output_text
from traces.formats import cline_turns
from traces.former_names import former_name
from traces.loose import Record, as_id, as_records, as_text, as_time
from traces.records import SIDE_FILE
from traces.shapes import ParsedConversation, ParsedMessage

BLOCKS = (
    "text",
    "tool_use",
    "tool_result",
    "image",
    "thinking",
    "redacted_thinking",
    "reasoning",
    "thoughtSignature",
)
TASK = re.compile(r"<task>\n.*\n</task>|<user_input mode=.*", re.DOTALL)
CLOCK = re.compile(r"^# Current Time\n(?:Current time in ISO 8601 UTC format: )?(.{1,100})", re.MULTILINE)
ZONE = re.compile(r"\([^(),]*, (UTC[^()]*)\)")


def recognises(record: Record) -> bool:
    if "sessionId" in record:
        return any(map(_is_task, as_records(record.get("messages"))[:1]))
    return _is_task(record) or _is_from_the_panel(record)


def unknown(record: Record) -> str:
    for turn in as_records(record.get("messages")) or [record]:
        if turn.get("role") not in ("user", "assistant") and turn.get("type") != "reasoning":
            return (
                "" if _is_from_the_panel(turn) else as_text(turn.get("role") or turn.get("type")) or "no role"
            )
        for block in cline_turns.blocks(turn):
            if block.get("type") not in BLOCKS:
                return as_text(block.get("type")) or "no type"
    return ""


def parse(records: Iterator[Record]) -> Iterator[ParsedConversation]:
    turns = []
    for record in records:
        if _is_from_the_panel(record):
            raise Invalid(
                "It repeats api_conversation_history.json, which is the file to import.", code=SIDE_FILE
            )
        if "messages" not in record:
            turns.append(record)
            continue
        messages = _messages(as_records(record["messages"]))
        if record.get("agent", "lead") != "lead":
            reassigned(messages, Speaker.AGENT, Kind.DELEGATION)
        yield ParsedConversation(as_id(record.get("sessionId")) or derived.name(messages), "cline", messages)
    if messages := _messages(turns):
        # Only the folder's name holds the task's id. A name from the start outlasts a restored checkpoint.
        started = turns[0].get("ts") or _clock(turns[0])
        name = f"cline-{fingerprint(started, messages[0].text)}" if started else derived.name(messages)
        yield ParsedConversation(name, "cline", messages, former_id=former_name(turns))


def _is_task(turn: Record) -> bool:
    texts = [as_text(block.get("text")) for block in cline_turns.blocks(turn)]
    if turn.get("role") != "user" or not texts:
        return False
    if isinstance(turn.get("content"), list) and TASK.fullmatch(texts[0]):
        return True
    return any(cline_turns.ENVIRONMENT in text for text in texts) and any(
        tag in text for text in texts for tag in ("<task>", "<user_message>")
    )


def _is_from_the_panel(record: Record) -> bool:
    """A record of `ui_messages.json`."""
    return "ts" in record and record.get("type") in ("say", "ask") and record["type"] in record


def _messages(turns: list[Record]) -> list[ParsedMessage]:
    messages: list[ParsedMessage] = []
    tools: dict[str, str] = {}
    time: datetime | None = None
    for turn in turns:
        time = as_time(turn.get("ts")) or read_time(ZONE.sub(r"\1", _clock(turn))) or time
        decoded = cline_turns.decode(turn, tools)
        for message in decoded:
            message.written_at = time
        messages += decoded
    return messages


def _clock(turn: Record) -> str:
    """The time that the environment details give, as the person's computer spells it."""
    text = output_text([block for block in cline_turns.blocks(turn) if block.get("type") == "text"])
    _, found, details = text.rpartition(cline_turns.ENVIRONMENT)
    clock = CLOCK.search(details) if found else None
    return clock[1] if clock else ""
