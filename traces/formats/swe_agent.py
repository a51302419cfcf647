"""SWE-agent's `.traj` files."""

from collections.abc import Iterator

from core.speakers import Kind, Speaker
from traces import derived
from traces.decoding import decode_message, said, tool_result
from traces.loose import Record, as_records, as_text
from traces.shapes import ParsedConversation, ParsedMessage


def recognises(record: Record) -> bool:
    if "attempts" in record:
        return any(map(recognises, as_records(record["attempts"])))
    return isinstance(record.get("trajectory"), list) and bool(record.keys() & {"history", "environment"})


def parse(records: Iterator[Record]) -> Iterator[ParsedConversation]:
    for record in records:
        for run in as_records(record.get("attempts")) or [record]:
            # `history` and `trajectory` tell the same run, but only the first has the task.
            messages = _history(as_records(run.get("history"))) or _steps(as_records(run.get("trajectory")))
            yield ParsedConversation(derived.name(messages, run.get("environment")), "swe-agent", messages)


def _history(history: list[Record]) -> list[ParsedMessage]:
    messages: list[ParsedMessage] = []
    working = False
    for entry in history:
        if entry.get("is_demo"):
            continue
        working |= entry.get("role") == "assistant"
        if working and entry.get("role") == "user":
            # Nobody types during a run: without function calling, each observation has this role.
            messages += tool_result(entry.get("content"))
        else:
            messages += decode_message(entry)
    return messages


def _steps(steps: list[Record]) -> list[ParsedMessage]:
    messages: list[ParsedMessage] = []
    for step in steps:
        messages += said(Speaker.AGENT, as_text(step.get("thought")))
        if action := as_text(step.get("action")).strip():
            messages.append(ParsedMessage(Speaker.AGENT, action, Kind.TOOL_CALL))
        messages += tool_result(step.get("observation"))
    return messages
