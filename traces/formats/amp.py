"""Amp's threads: one document each, in `~/.local/share/amp/threads` or from `amp threads export`."""

from collections.abc import Iterator

from core.speakers import Kind, Speaker
from traces.assembly import command_result, reassigned, stamped
from traces.decoding import decode_message, said, tool_call
from traces.former_names import former_name
from traces.loose import Record, as_record, as_records, as_text, dig, first
from traces.shapes import ParsedConversation, ParsedMessage

ROLES = {"user": Speaker.HUMAN, "assistant": Speaker.AGENT, "info": Speaker.SYSTEM}
CALLS = ("tool_use", "server_tool_use")
READ = (*CALLS, "text", "tool_result", "summary", "manual_bash_invocation")
IGNORED = ("thinking", "redacted_thinking", "image")
# A handoff opens a thread with a summary that the model wrote in the person's voice.
HANDOFF = "Continuing work from thread T-"
FAILED = ("error", "cancelled", "rejected-by-user")


def recognises(record: Record) -> bool:
    if not as_text(record.get("id")).startswith("T-") or "messages" not in record:
        return False
    blocks = (block for turn in as_records(record["messages"]) for block in _blocks(turn))
    return "v" in record or any("toolUseID" in block for block in blocks)


def unknown(record: Record) -> str:
    if not recognises(record):
        return "not a thread"
    for turn in as_records(record["messages"]):
        if (role := as_text(turn.get("role"))) not in ROLES:
            return f"role {role}"
        for block in _blocks(turn):
            if block.get("type") not in READ + IGNORED:
                return as_text(block.get("type")) or "no type"
    return ""


def parse(records: Iterator[Record]) -> Iterator[ParsedConversation]:
    for thread in filter(recognises, records):
        messages = list(_messages(thread))
        yield ParsedConversation(
            thread["id"], "amp", messages, as_text(thread.get("title")), former_name(thread, thread["id"])
        )


def _messages(thread: Record) -> Iterator[ParsedMessage]:
    """Without keys: a `messageId` is a position, which an edited prompt takes over."""
    time, cancelled = thread.get("created"), False
    for turn in as_records(thread["messages"]):
        state = dig(turn, "state", "type")
        if state == "streaming":
            continue
        speaker = ROLES.get(as_text(turn.get("role")), Speaker.SYSTEM)
        messages = [message for block in _blocks(turn) for message in _decode(speaker, block)]
        if turn.get("parentToolUseId"):
            reassigned(messages, Speaker.AGENT, Kind.DELEGATION)
        elif cancelled or turn.get("interrupted"):
            reassigned(messages, Speaker.HUMAN, Kind.CORRECTION)
        cancelled = state == "cancelled"
        time = dig(turn, "meta", "sentAt") or dig(turn, "usage", "timestamp") or time
        yield from stamped(messages, "", time)


def _blocks(turn: Record) -> list[Record]:
    content = turn.get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else as_records(content)


def _decode(speaker: Speaker, block: Record) -> list[ParsedMessage]:
    kind = block.get("type")
    if kind == "text":
        text = as_text(block.get("text"))
        return said(Speaker.SYSTEM if block.get("hidden") or text.startswith(HANDOFF) else speaker, text)
    if kind in CALLS:
        return [tool_call(block.get("name"), block.get("input"), block.get("id"))]
    if kind == "tool_result" and "run" not in block:
        return decode_message({"role": "user", "content": [block]})
    if kind == "tool_result":
        return _result(as_record(block.get("run")), block.get("toolUseID"))
    if kind == "summary":
        return said(Speaker.SYSTEM, as_text(dig(block, "summary", "summary")))
    if kind == "manual_bash_invocation":
        return [tool_call("Bash", block.get("args")), *_result(as_record(block.get("toolRun")))]
    return []


def _result(run: Record, call_id: object = "") -> list[ParsedMessage]:
    status, result = run.get("status"), run.get("result")
    if status in FAILED:
        reason = dig(run, "error", "message") or first(run, "error", "reason") or status
        return command_result(reason, None, call_id, failed=True)
    if status != "done":
        return []
    exit_code = dig(result, "exitCode")
    output = first(result, "output", "content", "diff") or (result if exit_code is None else "")
    return command_result(output, exit_code, call_id)
