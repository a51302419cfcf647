"""Codex CLI's rollout files, with or without the envelope that later versions put around each line."""

import re
from collections.abc import Iterator

from core.speakers import Kind, Speaker
from traces.assembly import fingerprint, in_pieces, reassigned, stamped
from traces.decoding import decode_message, said, tool_result
from traces.loose import Record, as_id, as_record, as_text, dig, unwrap
from traces.shapes import ParsedConversation, ParsedMessage

ENVELOPES = ("session_meta", "response_item", "event_msg", "turn_context")
SHOWN = {"user_message": Speaker.HUMAN, "agent_message": Speaker.AGENT}
EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,9})$", re.MULTILINE)
# Codex adds new kinds of context often, always as one element with a snake_case name. Images get markers.
CONTEXT = re.compile(r"<([a-z]+(?:[_ ][a-z]+)+)[^<>]*>.*</\1>|</?image\b[^<>]*>", re.DOTALL)


def recognises(record: Record) -> bool:
    return (record.get("type") in ENVELOPES and "payload" in record) or _is_early_header(record)


def parse(records: Iterator[Record]) -> Iterator[ParsedConversation]:
    return in_pieces("codex", _messages(records))


def _messages(records: Iterator[Record]) -> Iterator[tuple[str, ParsedMessage]]:
    session = ""
    delegated = interrupted = False
    # The display log repeats the model's log, so it counts only in a file that lacks the other.
    shown: list[ParsedMessage] | None = []
    for number, record in enumerate(records):
        kind, item = record.get("type"), as_record(record.get("payload", record))
        if not session:
            # A forked session's file has a second header, its parent's.
            is_header = kind == "session_meta" or _is_early_header(record)
            session = (is_header and as_id(item.get("id"))) or fingerprint(record)
            delegated = bool(dig(item, "source", "subagent"))
        if kind == "event_msg":
            interrupted |= item.get("type") == "turn_aborted" and item.get("reason") == "interrupted"
            if shown is not None and (speaker := SHOWN.get(as_text(item.get("type")))):
                shown += stamped(
                    said(speaker, as_text(item.get("message"))), str(number), record.get("timestamp")
                )
        elif (kind == "response_item" or "payload" not in record) and (messages := _item(item)):
            shown = None
            if delegated:
                reassigned(messages, Speaker.AGENT, Kind.DELEGATION)
            elif interrupted and any(message.speaker is Speaker.HUMAN for message in messages):
                reassigned(messages, Speaker.HUMAN, Kind.CORRECTION)
                interrupted = False
            yield from (
                (session, message) for message in stamped(messages, str(number), record.get("timestamp"))
            )
    if shown and delegated:
        reassigned(shown, Speaker.AGENT, Kind.DELEGATION)
    yield from ((session, message) for message in shown or [])


def _item(item: Record) -> list[ParsedMessage]:
    if as_text(item.get("type")).endswith("_call_output"):
        return _output(item.get("output"), item.get("call_id"))
    messages = decode_message(item)
    for message in messages:
        if message.speaker is Speaker.HUMAN and CONTEXT.fullmatch(message.text.strip()):
            message.speaker = Speaker.SYSTEM
    return messages


def _output(output: object, call_id: object) -> list[ParsedMessage]:
    structured = as_record(unwrap(output))
    if "metadata" in structured and "output" in structured:
        return tool_result(
            structured["output"], call_id, failed=bool(dig(structured, "metadata", "exit_code"))
        )
    if "success" in as_record(output):
        return tool_result(structured.get("content"), call_id, failed=structured["success"] is False)
    code = EXIT_CODE.search(as_text(output).partition("\nOutput:")[0])
    return tool_result(output, call_id, failed=bool(code and int(code[1])))


def _is_early_header(record: Record) -> bool:
    return {"id", "timestamp"} <= record.keys() <= {"id", "timestamp", "instructions", "git"}
