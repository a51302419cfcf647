"""GitHub Copilot CLI's `events.jsonl`: an event a line, `{type, data, id, timestamp}`."""

import re
from collections.abc import Iterator

from core.speakers import Kind, Speaker
from traces.assembly import fingerprint, in_pieces, reassigned, stamped
from traces.decoding import decode_message, said, tool_call, tool_result
from traces.loose import Record, as_id, as_record, as_text, dig
from traces.shapes import ParsedConversation, ParsedMessage

SOURCE = "copilot-cli"
# The field of each event's data that holds text written by the program.
SYSTEM_TEXT = {
    "system.message": "content",
    "system.notification": "content",
    "skill.invoked": "content",
    "session.compaction_complete": "summaryContent",
}
CALLS = ("tool.execution_start", "tool.user_requested")
READ = {*SYSTEM_TEXT, *CALLS, "user.message", "assistant.message", "tool.execution_complete", "abort"}
# Events that hold no message, or repeat another event's.
IGNORED = re.compile(
    r"(session|hook|subagent|permission|skill|model|mcp|tool_search|external_tool|instruction)\..+"
    r"|assistant\.(turn_\w+|reasoning|intent|usage|fusion_\w+|\w+_delta)|pending_messages\.modified"
    r"|tool\.execution_(partial_result|progress)|human_response\.recorded"
)
ANSWER = re.compile(r"User (?:responded|selected): (.+)", re.DOTALL)
FEEDBACK = re.compile(r"(The user rejected this tool call\.) User feedback: (.+)", re.DOTALL)
NON_INTERACTIVE = "You are running in non-interactive mode"


def recognises(record: Record) -> bool:
    kinds = ("session.start", "session.resume", "user.message", "assistant.message")
    return record.get("type") in kinds and not {"sessionId", "content"}.isdisjoint(
        as_record(record.get("data"))
    )


def unknown(record: Record) -> str:
    kind = as_text(record.get("type"))
    return "" if kind in READ or IGNORED.fullmatch(kind) else kind or "no type"


def parse(records: Iterator[Record]) -> Iterator[ParsedConversation]:
    return in_pieces(SOURCE, _Session().messages(records))


class _Session:
    def __init__(self) -> None:
        self.id = ""
        self.interrupted = False
        self.scripted = False
        # Calls that run side by side end in any order. Each waits here, to stand just before its result.
        self.running: dict[str, ParsedMessage] = {}

    def messages(self, events: Iterator[Record]) -> Iterator[tuple[str, ParsedMessage]]:
        for number, event in enumerate(events):
            kind, data = as_text(event.get("type")), as_record(event.get("data"))
            if kind in ("user.message", "abort", "session.start"):
                yield from self._unfinished_calls()
            if kind == "session.start":
                self.id = as_id(data.get("sessionId"))
            self.id = self.id or f"{SOURCE}-{fingerprint(event)}"
            key = as_id(event.get("id")) or f"line-{number}"
            messages = stamped(self._decode(kind, data, event), key, event.get("timestamp"))
            call_id = as_id(data.get("toolCallId"))
            if kind in CALLS:
                self.running.setdefault(call_id or key, messages.pop())
            elif kind == "tool.execution_complete" and call_id in self.running:
                messages.insert(0, self.running.pop(call_id))
            yield from ((self.id, message) for message in messages)
        yield from self._unfinished_calls()

    def _unfinished_calls(self) -> list[tuple[str, ParsedMessage]]:
        calls, self.running = self.running, {}
        return [(self.id, call) for call in calls.values()]

    def _decode(self, kind: str, data: Record, event: Record) -> list[ParsedMessage]:
        if kind == "user.message":
            return self._prompt(data, to_sub_agent=bool(event.get("agentId")))
        if kind == "assistant.message":
            return said(Speaker.AGENT, as_text(data.get("content")))
        if kind in CALLS:
            return [tool_call(data.get("toolName"), data.get("arguments"), data.get("toolCallId"))]
        if kind == "tool.execution_complete":
            return self._result(data)
        if kind == "abort":
            self.interrupted = "user" in as_text(data.get("reason"))
        if kind == "system.message":
            self.scripted = NON_INTERACTIVE in as_text(data.get("content"))
        return said(Speaker.SYSTEM, as_text(data.get(SYSTEM_TEXT[kind]))) if kind in SYSTEM_TEXT else []

    def _prompt(self, data: Record, *, to_sub_agent: bool) -> list[ParsedMessage]:
        messages = decode_message({"role": "user", "content": data.get("content")})
        origin = as_text(data.get("source")) or "user"
        if to_sub_agent or origin.startswith("agent-"):
            return reassigned(messages, Speaker.AGENT, Kind.DELEGATION)
        if origin != "user" or data.get("isAutopilotContinuation") or self.scripted:
            return reassigned(messages, Speaker.SYSTEM)
        interrupted, self.interrupted = self.interrupted, False
        return reassigned(messages, Speaker.HUMAN, Kind.CORRECTION) if interrupted else messages

    def _result(self, data: Record) -> list[ParsedMessage]:
        call_id = as_id(data.get("toolCallId"))
        failed = data.get("success") is False
        output = dig(data, "error", "message") or dig(data, "result", "content") or data.get("error")
        call = self.running.get(call_id)
        if call and call.text.partition("\n")[0] == "ask_user" and (answer := ANSWER.match(as_text(output))):
            return said(Speaker.HUMAN, answer[1])
        if failed and (rejection := FEEDBACK.match(as_text(output))):
            feedback = reassigned(said(Speaker.HUMAN, rejection[2]), Speaker.HUMAN, Kind.CORRECTION)
            return tool_result(rejection[1], call_id, failed=True) + feedback
        return tool_result(output, call_id, failed=failed)
