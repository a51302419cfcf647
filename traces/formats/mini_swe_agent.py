"""mini-swe-agent's trajectories: `{info, messages}`, or a bare list of messages in early versions."""

import re
from collections.abc import Iterator

from core.speakers import Kind, Speaker
from traces import derived
from traces.assembly import reassigned, stamped
from traces.decoding import decode_message, decode_messages, output_text, said, tool_result
from traces.loose import Record, as_records, as_text, dig
from traces.shapes import ParsedConversation, ParsedMessage

PROMPT = re.compile(r"You are a helpful assistant that can interact (multiple times )?with a computer")
# In interactive mode, the harness reports what the person typed.
TYPED = re.compile(
    r"(The user added a new task|Interrupted by user"
    r"|Commands? not executed\. The user rejected your commands? with the following message): (.*)",
    re.DOTALL,
)
FAILED = re.compile(r'(?:<returncode>|\{\s*"returncode": )-?[1-9]')


def recognises(record: Record) -> bool:
    opening = next(iter(as_records(record.get("messages"))), record)
    return as_text(record.get("trajectory_format")).startswith("mini-swe-agent") or (
        opening.get("role") == "system" and bool(PROMPT.match(output_text(opening.get("content"))))
    )


def parse(records: Iterator[Record]) -> Iterator[ParsedConversation]:
    bare: list[Record] = []
    for record in records:
        if "messages" in record:
            yield _conversation(as_records(record["messages"]))
        else:
            bare.append(record)
    yield _conversation(bare)


def _conversation(entries: list[Record]) -> ParsedConversation:
    messages: list[ParsedMessage] = []
    working = False
    for entry in entries:
        if entry.get("object") == "response":
            decoded = decode_messages(as_records(entry.get("output")))
        elif entry.get("role") == "exit":
            decoded = said(Speaker.SYSTEM, as_text(entry.get("content")))
        elif working and entry.get("role") in ("user", "tool"):
            decoded = _observation(output_text(entry.get("content")), entry.get("tool_call_id"))
        else:
            decoded = decode_message(entry)
        working |= any(message.speaker is Speaker.AGENT for message in decoded)
        messages += stamped(decoded, "", dig(entry, "extra", "timestamp") or entry.get("timestamp"))
    return ParsedConversation(derived.name(messages), "mini-swe-agent", messages)


def _observation(text: str, call_id: object) -> list[ParsedMessage]:
    if typed := TYPED.match(text):
        kind = Kind.TEXT if "new task" in typed[1] else Kind.CORRECTION
        return reassigned(said(Speaker.HUMAN, typed[2]), Speaker.HUMAN, kind)
    return tool_result(text, call_id, failed=bool(FAILED.match(text)))
