"""Chat messages in any vendor's shape, as messages with the speaker who really wrote them.

Known shapes: OpenAI chat and Responses, Anthropic, Bedrock, Gemini, OpenTelemetry GenAI, LangChain, the
Vercel AI SDK and Pydantic AI. A model's private reasoning, images and files are left out.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from core.speakers import Kind, Speaker
from traces.injected import by_speaker
from traces.limits import check_message_count
from traces.loose import Record, as_id, as_record, as_records, as_text, dig, first, unwrap
from traces.roles import speaker_named, speaker_of
from traces.shapes import ParsedMessage

_CALL = re.compile(r"(\w+_)?tool_use|(\w+_)?tool_?call|function(_call)?|(local_shell|web_search|mcp)_call")
_RESULT = re.compile(r"(\w+_)?tool_(result|return|call_response)|\w+_call_output|retry_prompt")
_UNSPOKEN = {
    "thinking",
    "redacted_thinking",
    "reasoning",
    "blob",
    "image",
    "file",
    "uri",
    "document",
    "audio",
}
# A part of any other type, such as a compaction, is not its role's own words.
_SPOKEN = {
    "",
    "text",
    "input_text",
    "output_text",
    "text_delta",
    "markdown",
    "message",
    "user_prompt",
    "refusal",
}
_ANSI = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_REMINDER = "<system-reminder>"


def decode_messages(messages: list[Any]) -> list[ParsedMessage]:
    """One chat message may become several (text, calls, results) or none. Odd shapes are passed over."""
    return [decoded for message in messages for decoded in decode_message(message)]


def decode_message(message: Any) -> list[ParsedMessage]:
    if isinstance(message, list):
        match message:
            case [str(role), str(content)] if named := speaker_named(role):
                return said(named, content)
        return decode_messages(message)
    if not isinstance(message, dict):
        return []
    speaker = speaker_of(message)
    if speaker is None:
        # The Responses API lists calls and results beside messages, with no role.
        return list(_part(Speaker.AGENT, message)) if _is_tool_part(message) else []
    fields = as_record(first(message, "kwargs", "data")) if "content" not in message else {}
    return _decode(speaker, fields or message)


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and (speaker_of(value) is not None or _is_tool_part(value))


def said(speaker: Speaker, text: str) -> list[ParsedMessage]:
    if not text.strip():
        return []
    if speaker is Speaker.TOOL:
        return tool_result(text)
    pieces = by_speaker(text) if speaker is Speaker.HUMAN else [(speaker, text)]
    return [
        ParsedMessage(who, piece, Kind.TOOL_RESULT if who is Speaker.TOOL else Kind.TEXT)
        for who, piece in pieces
    ]


def tool_call(name: Any, arguments: Any, call_id: Any = "") -> ParsedMessage:
    """The tool's name, then an argument a line. Strings stay unescaped, so they can be read and quoted."""
    arguments = unwrap(arguments)
    if isinstance(arguments, dict):
        lines = [f"{key}: {_plain(value)}" for key, value in arguments.items()]
    else:
        lines = [_plain(arguments)] if arguments else []
    text = "\n".join([name if as_text(name).strip() else "tool", *lines])
    return ParsedMessage(Speaker.AGENT, text, Kind.TOOL_CALL, call_id=as_id(call_id))


def tool_result(output: Any, call_id: Any = "", *, failed: bool = False) -> list[ParsedMessage]:
    text = _without_reminders(output_text(output))
    if "\x1b" in text:
        text = _ANSI.sub("", text)
    if not text.strip():
        return []
    kind = Kind.TOOL_ERROR if failed else Kind.TOOL_RESULT
    return [ParsedMessage(Speaker.TOOL, text, kind, call_id=as_id(call_id))]


def output_text(output: Any) -> str:
    """Text blocks as their text, and any other data as JSON."""
    if isinstance(output, list) and all(_is_block(block) for block in output):
        return "\n".join(text for block in output if (text := output_text(block)))
    if isinstance(output, dict):
        if _type_of(output) in _UNSPOKEN or _type_of(output) == "input_image":
            return ""
        if _type_of(output) in ("text", "input_text") and isinstance(words := output.get("text"), str):
            return words
        # An envelope with one thing in it, such as {"type": "text", "value": ...} or {"output": ...}.
        match list(output.keys() - {"type", "cache_control", "cache_prompt", "annotations"}):
            case ["text" | "value" | "json" | "output" | "content" | "result" | "error" as name]:
                return output_text(output[name])
    return "" if output is None else _plain(output)


def _decode(speaker: Speaker, message: Record) -> list[ParsedMessage]:
    content = first(message, "content", "parts", "contents", "blocks", "text", "value", "refusal")
    parts = content if isinstance(content, list) else [content]
    check_message_count(len(parts))
    if speaker is Speaker.TOOL and not any(isinstance(part, dict) and _is_tool_part(part) for part in parts):
        failed = message.get("status") == "error" or message.get("is_error") is True
        return tool_result(content, first(message, "tool_call_id", "toolCallId"), failed=failed)
    decoded = [piece for part in parts for piece in _part(speaker, part)]
    # LangChain lists Anthropic's calls both in the content and beside it.
    if not any(piece.kind is Kind.TOOL_CALL for piece in decoded):
        calls = first(message, "tool_calls", "toolCalls") or dig(message, "additional_kwargs", "tool_calls")
        decoded += map(_call, as_records(unwrap(calls) or [message.get("function_call")]))
    return decoded


def _part(speaker: Speaker, part: Any) -> Iterator[ParsedMessage]:
    if not isinstance(part, dict):
        yield from said(speaker, as_text(part))
        return
    kind = _type_of(part)
    if kind in _UNSPOKEN or part.get("thought") is True:
        return
    if call := first(part, "functionCall", "function_call", "toolUse"):
        yield _call(as_record(call))
    elif result := first(part, "functionResponse", "function_response", "toolResult"):
        yield from _result(as_record(result))
    elif _CALL.fullmatch(kind):
        yield _call(part)
    elif _RESULT.fullmatch(kind):
        yield from _result(part)
    elif kind.startswith("tool_") or kind == "dynamic_tool":
        # The Vercel AI SDK's UI messages keep a call and its result in one part.
        call = as_record(part.get("toolInvocation")) or part
        yield _call({"name": call.get("toolName") or as_text(part.get("type"))[5:], **call})
        yield from _result(call)
    else:
        text = first(part, "text", "content", "refusal")
        writer = speaker if kind in _SPOKEN else Speaker.SYSTEM
        yield from said(writer, as_text(dig(text, "value") or text))


def _call(call: Record) -> ParsedMessage:
    function = as_record(first(call, "function", "custom")) or call
    return tool_call(
        first(function, "name", "toolName", "tool_name") or call.get("type"),
        first(function, "arguments", "input", "args", "action", "server_tool_call"),
        first(call, "call_id", "toolCallId", "tool_call_id", "toolUseId", "id"),
    )


def _result(result: Record) -> list[ParsedMessage]:
    output = first(
        result, "content", "output", "response", "result", "errorText", "server_tool_call_response"
    )
    failed = (
        bool(first(result, "is_error", "isError", "errorText") or dig(output, "error"))
        or result.get("status") == "error"
        or as_text(dig(output, "type")).startswith("error")
    )
    call_id = first(result, "tool_use_id", "call_id", "toolCallId", "tool_call_id", "toolUseId", "id")
    return tool_result(output, call_id, failed=failed)


def _type_of(part: Record) -> str:
    return as_text(part.get("type") or part.get("part_kind")).replace("-", "_").lower()


def _is_tool_part(part: Record) -> bool:
    kind = _type_of(part)
    return bool(
        (_CALL.fullmatch(kind) and kind != "function")
        or _RESULT.fullmatch(kind)
        or first(part, "functionResponse", "function_response", "toolResult")
    )


def _is_block(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    return _type_of(value) in {"text", "input_text", "input_image", *_UNSPOKEN} or list(value) in (
        ["text"],
        ["json"],
    )


def _plain(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _without_reminders(text: str) -> str:
    """Claude Code appends notes of its own to what a tool returned."""
    while text.rstrip().endswith("</system-reminder>") and _REMINDER in text:
        text = text[: text.rindex(_REMINDER)].rstrip()
    return text
