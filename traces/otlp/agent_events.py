"""Messages in the log events of Claude Code, Codex and Gemini CLI. Each event tells of one thing, once."""

import re
from collections.abc import Callable

from core.speakers import Speaker
from traces.decoding import decode_message, said
from traces.loose import Record, as_records, as_text, dig, first, unwrap
from traces.otlp.contents import prepared
from traces.otlp.conventions import Content, shown, tool_use
from traces.otlp.events import name_of
from traces.otlp.spans import Span
from traces.otlp.steps import Role
from traces.shapes import ParsedMessage

# The source that an agent's transcripts have, by the prefix of its events' names.
AGENTS = {"claude_code": "claude-code", "codex": "codex", "gemini_cli": "gemini-cli"}
# Claude Code's calls that are no part of the conversation.
CLAUDE_HOUSEKEEPING = ("away_summary", "generate_session_title", "prompt_suggestion", "compact")
# Codex logs its own requests as prompts of a new conversation. Only their wording tells them apart.
CODEX_HOUSEKEEPING = (
    "Generate a concise, single-line task title",
    "Write a brief catch-up for a user returning to this task",
    "The following is the Codex agent history",
)
CODEX_SCRIPTS = re.compile(r"codex_(exec|\w*sdk)")
GEMINI_ATTACHMENTS = "--- Content from referenced files ---"

# None for an event that is no message. Empty for a message whose text the agent was told not to send.
Messages = list[ParsedMessage] | None


def agent_event(log: Span) -> Content | None:
    prefix, _, name = name_of(log).partition(".")
    if prefix not in AGENTS or (messages := _READERS[prefix](name, log.attributes)) is None:
        return None
    return Content(AGENTS[prefix], Role.EVENT, [], messages)


def repeats_events(span: Span) -> bool:
    """Gemini CLI reports each model call again as a GenAI span and log record, its router's calls among them."""
    return not name_of(span).startswith("gemini_cli.") and (
        span.attributes.get("gen_ai.agent.name") == "gemini-cli"
        or span.resource.get("service.name") == "gemini-cli"
        or ("installation.id" in span.attributes and "interactive" in span.attributes)
    )


def _claude_code(name: str, attributes: Record) -> Messages:
    if attributes.get("query_source") in CLAUDE_HOUSEKEEPING:
        return None
    if name == "user_prompt":
        prompt = as_text(attributes.get("prompt"))
        if attributes.get("command_name") and prompt.startswith("/"):
            # As in the transcript, only a slash command's arguments are the person's words.
            return _text(Speaker.HUMAN, "".join(prompt.split(maxsplit=1)[1:])) or None
        return _text(Speaker.HUMAN, prompt)
    if name == "assistant_response":
        return _text(Speaker.AGENT, attributes.get("response"))
    return _tool_use(attributes) if name == "tool_result" else None


def _codex(name: str, attributes: Record) -> Messages:
    if name == "user_prompt" and not as_text(attributes.get("prompt")).startswith(CODEX_HOUSEKEEPING):
        is_scripted = CODEX_SCRIPTS.match(as_text(attributes.get("originator")))
        return _text(Speaker.SYSTEM if is_scripted else Speaker.HUMAN, attributes.get("prompt"))
    # `exec` runs a script, and each call in the script has an event of its own.
    return _tool_use(attributes) if name == "tool_result" and attributes.get("tool_name") != "exec" else None


def _gemini(name: str, attributes: Record) -> Messages:
    is_scripted = attributes.get("interactive") in (False, "false")
    if name == "user_prompt":
        return _text(Speaker.SYSTEM if is_scripted else Speaker.HUMAN, attributes.get("prompt"))
    if attributes.get("role", "main") != "main":
        return None
    if name == "api_request":
        history = as_records(unwrap(attributes.get("request_text")))
        return prepared(_gemini_request(history, is_scripted=is_scripted)) or None
    if name == "api_response":
        return prepared(_gemini_reply(as_records(unwrap(attributes.get("response_text"))))) or None
    return None


def _gemini_request(history: list[Record], *, is_scripted: bool) -> list[ParsedMessage]:
    """What has no event of its own: tools' results, and a typed prompt that names files with `@`."""
    parts = as_records(history[-1].get("parts")) if history else []
    texts = [as_text(part.get("text")).strip() for part in parts]
    if GEMINI_ATTACHMENTS in texts[1:] and not is_scripted:
        return said(Speaker.HUMAN, texts[texts.index(GEMINI_ATTACHMENTS, 1) - 1])
    return decode_message({"role": "user", "parts": [part for part in parts if "functionResponse" in part]})


def _gemini_reply(chunks: list[Record]) -> list[ParsedMessage]:
    streamed = [
        part
        for chunk in chunks
        for candidate in as_records(chunk.get("candidates"))[:1]
        for part in as_records(dig(candidate, "content", "parts"))
        if not part.get("thought")
    ]
    parts: list[Record] = []
    for part in streamed:
        if "text" in part and parts and "text" in parts[-1]:
            parts[-1] = {"text": as_text(parts[-1]["text"]) + as_text(part["text"])}
        else:
            parts.append(part)
    return decode_message({"role": "model", "parts": parts})


def _text(speaker: Speaker, value: object) -> list[ParsedMessage]:
    return prepared(said(speaker, as_text(shown(value))))


def _tool_use(attributes: Record) -> list[ParsedMessage]:
    given = first(attributes, "tool_input", "arguments", "tool_parameters")
    failed = attributes.get("success") in (False, "false")
    use = tool_use("", attributes.get("tool_name"), given, first(attributes, "output", "error"), failed)
    return use.inputs + use.outputs


_READERS: dict[str, Callable[[str, Record], Messages]] = {
    "claude_code": _claude_code,
    "codex": _codex,
    "gemini_cli": _gemini,
}
