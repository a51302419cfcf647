"""Gemini CLI's chats: one document in older versions, and a log of messages and updates in newer ones."""

from collections.abc import Iterator

from core.speakers import Kind, Speaker
from traces.answers import answered
from traces.assembly import fingerprint, reassigned, stamped
from traces.decoding import decode_message, said, tool_call, tool_result
from traces.loose import Record, as_id, as_record, as_records, as_text, dig, first, unwrap
from traces.shapes import ParsedConversation, ParsedMessage

ATTACHED = "--- Content from referenced files ---"
CANCELLED = "Request cancelled"
PLAN_REJECTED = "Plan rejected. User feedback: "
AFTER_FEEDBACK = "\n\nThe plan is stored at:"
KNOWN_TYPES = ("user", "gemini", "info", "warning", "error")


def recognises(record: Record) -> bool:
    return (
        {"sessionId", "projectHash"} <= record.keys()
        or any(_is_reply(message) for message in [record, *as_records(record.get("messages"))])
        or (
            record.get("type") == "user"
            and {"id", "timestamp", "content"} <= record.keys()
            and "role" not in record
        )
    )


def parse(records: Iterator[Record]) -> Iterator[ParsedConversation]:
    header: Record = {}
    # A message is written again whenever it changes. What a rewind took back was still said, so it stays.
    messages: dict[str, Record] = {}
    for record in records:
        if "type" in record:
            updates = [record]
        elif patch := as_record(record.get("$patch")):
            updates = [patch, *as_records(patch.get("updates"))]
        else:
            if "sessionId" in record and header.get("sessionId") not in (None, record["sessionId"]):
                yield _conversation(header, messages)
                header, messages = {}, {}
            fields = as_record(record.get("$set")) or record
            header |= fields
            updates = as_records(fields.get("messages"))
        for update in updates:
            key = as_id(update.get("id")) or str(len(messages))
            messages[key] = _updated(messages.get(key, {}), update)
    yield _conversation(header, messages)


def unknown(record: Record) -> str:
    messages = [record, *as_records((as_record(record.get("$set")) or record).get("messages"))]
    kinds = [as_text(message.get("type")) for message in messages]
    operations = [
        name for name in record if name.startswith("$") and name not in ("$set", "$patch", "$rewindTo")
    ]
    return next((kind for kind in kinds + operations if kind and kind not in KNOWN_TYPES), "")


def _updated(message: Record, update: Record) -> Record:
    """Calls may gain results. Words stay as first written: a later rewrite only shortens them."""
    calls: dict[str, Record] = {}
    for version in (message, update):
        for number, call in enumerate(as_records(version.get("toolCalls"))):
            key = as_id(call.get("id")) or str(number)
            known = calls.get(key, {})
            calls[key] = known if known.get("result") else known | call
    content = message.get("content") or update.get("content")
    return message | update | {"content": content, "toolCalls": list(calls.values())}


def _conversation(header: Record, records: dict[str, Record]) -> ParsedConversation:
    messages: dict[str, ParsedMessage] = {}
    interrupted = False
    tools: dict[str, str] = {}
    for key, record in records.items():
        decoded = stamped(_decode(record), key, record.get("timestamp"))
        if header.get("kind") == "subagent":
            reassigned(decoded, Speaker.AGENT, Kind.DELEGATION)
        elif interrupted:
            reassigned(decoded, Speaker.HUMAN, Kind.CORRECTION)
        if any(message.speaker in (Speaker.HUMAN, Speaker.AGENT) for message in decoded):
            interrupted = any(call.get("status") == "cancelled" for call in record["toolCalls"])
        interrupted |= record.get("type") == "info" and as_text(record.get("content")).startswith(CANCELLED)
        for message in decoded:
            if message.call_id:
                # Newer versions repeat each result in a message of its own.
                message.key = fingerprint(message.call_id, message.speaker, message.text)
            if message.kind is Kind.TOOL_CALL:
                tools[message.call_id] = message.text.partition("\n")[0]
            typed = _typed_in(message, tools.get(message.call_id))
            for piece in stamped(typed, message.key, record.get("timestamp")) or [message]:
                messages.setdefault(piece.key, piece)
    opening = next(iter(records.values()), {})
    external_id = as_id(header.get("sessionId")) or fingerprint(opening.get("id"), opening.get("content"))
    return ParsedConversation(external_id, "gemini-cli", list(messages.values()))


def _decode(record: Record) -> list[ParsedMessage]:
    if record.get("type") == "user":
        return _prompt(first(record, "displayContent", "content"))
    if not _is_reply(record):
        return []
    messages = decode_message({"role": "model", "content": record.get("content")})
    for call in record["toolCalls"]:
        messages.append(tool_call(call.get("name"), call.get("args"), call.get("id")))
        result = call.get("result")
        for part in result if isinstance(result, list) else [result]:
            failed = call.get("status") in ("error", "cancelled")
            messages += tool_result(
                dig(part, "functionResponse", "response") or _text(part), call.get("id"), failed=failed
            )
    return messages


def _typed_in(result: ParsedMessage, tool: str | None) -> list[ParsedMessage]:
    """The person's words in the result of a tool that asks them."""
    if result.speaker is not Speaker.TOOL:
        return []
    if tool == "ask_user":
        return answered(as_record(dig(unwrap(result.text), "answers")).values())
    if tool == "exit_plan_mode" and result.text.startswith(PLAN_REJECTED):
        feedback = result.text.removeprefix(PLAN_REJECTED).partition(AFTER_FEEDBACK)[0]
        return reassigned(said(Speaker.HUMAN, feedback), Speaker.HUMAN, Kind.CORRECTION)
    return []


def _prompt(content: object) -> list[ParsedMessage]:
    """After what the person typed come the files that they named with `@`."""
    messages = decode_message({"role": "user", "content": content})
    for number, message in enumerate(messages):
        typed, mark, files = message.text.partition(ATTACHED)
        if mark:
            return [
                *messages[:number],
                *decode_message({"role": "user", "content": typed.strip()}),
                *reassigned(
                    [ParsedMessage(Speaker.SYSTEM, mark + files), *messages[number + 1 :]], Speaker.SYSTEM
                ),
            ]
    return messages


def _text(part: object) -> str:
    return as_text(dig(part, "text") or part)


def _is_reply(record: Record) -> bool:
    return record.get("type") == "gemini"
