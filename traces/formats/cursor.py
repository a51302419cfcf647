"""Cursor's agent transcripts: a message a line, with no ids and no times."""

from collections.abc import Iterator

from core.speakers import Speaker
from traces import derived
from traces.assembly import reassigned
from traces.decoding import decode_message, output_text
from traces.loose import Record, as_record, as_text, dig
from traces.roles import unknown_roles
from traces.shapes import ParsedConversation, ParsedMessage

QUERY = "<user_query>"
# Stands where Cursor took the model's reasoning out.
HIDDEN = "[REDACTED]"


def recognises(record: Record) -> bool:
    return record.get("role") in ("user", "assistant") and "content" in as_record(record.get("message"))


def parse(records: Iterator[Record]) -> Iterator[ParsedConversation]:
    messages = [message for record in records for message in _decode(record)]
    yield ParsedConversation(derived.name(messages), "cursor", messages)


def unknown(record: Record) -> str:
    kind = "" if "role" in record else as_text(record.get("type"))
    return unknown_roles([record]) or ("" if kind == "turn_ended" else kind)


def _decode(record: Record) -> list[ParsedMessage]:
    content = dig(record, "message", "content")
    if record.get("role") == "user" and QUERY in (text := output_text(content)):
        # Whatever surrounds the query is context that Cursor added.
        before, _, rest = text.partition(QUERY)
        query, _, after = rest.rpartition("</user_query>") if "</user_query>" in rest else (rest, "", "")
        return [
            *reassigned(_user(before), Speaker.SYSTEM),
            *_user(query),
            *reassigned(_user(after), Speaker.SYSTEM),
        ]
    messages = decode_message({"role": record.get("role"), "content": content})
    for message in messages:
        if message.speaker is Speaker.AGENT:
            message.text = message.text.removesuffix(HIDDEN).rstrip()
    return [message for message in messages if message.text]


def _user(text: str) -> list[ParsedMessage]:
    return decode_message({"role": "user", "content": text.strip()})
