"""Turns an export into steps, and counts what was sent."""

import sys
from collections import defaultdict
from dataclasses import dataclass, field

from core.speakers import Kind, Speaker
from traces import echoes
from traces.cleaning import clean_id
from traces.loose import as_id, as_text, first, unwrap
from traces.otlp import conventions, events
from traces.otlp.agent_events import agent_event, repeats_events
from traces.otlp.conventions import Content
from traces.otlp.spans import Export, Span
from traces.otlp.steps import RESULT, SYSTEM, VOICES, Role, Sent, Step
from traces.shapes import ParsedMessage

SESSION_ATTRIBUTES = (
    "gen_ai.conversation.id",
    "session.id",
    "conversation.id",
    "gcp.vertex.agent.session_id",
    "ai.telemetry.metadata.sessionId",
    "langfuse.session.id",
    "traceloop.association.properties.session_id",
    "traceloop.association.properties.thread_id",
)
# What turns content capture on, for each convention.
CAPTURE_SETTINGS = {
    "genai": "Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true (SPAN_ONLY with the latest "
    "conventions), and export logs too: some instrumentations send content there.",
    "openllmetry": "Set TRACELOOP_TRACE_CONTENT=true.",
    "openinference": "Unset OPENINFERENCE_HIDE_INPUTS, OPENINFERENCE_HIDE_OUTPUTS and their like.",
    "vercel": "Set recordInputs and recordOutputs to true in experimental_telemetry.",
    "claude-code": "Set OTEL_LOG_USER_PROMPTS=1, OTEL_LOG_ASSISTANT_RESPONSES=1 and OTEL_LOG_TOOL_DETAILS=1.",
    "codex": "Set log_user_prompt = true under [otel] in config.toml.",
    "gemini-cli": "Set telemetry.logPrompts to true in settings.json.",
}
BAD_IDS = "invalid_ids", "A span needs a trace id of 16 bytes and a span id of 8, not all zero."
TOO_DEEP = "too_deep", "An attribute's JSON is nested too deeply."
CUT_SHORT = (
    "cut_attribute",
    "A list of messages is not valid JSON. If it was cut short, raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT.",
)

JSON_LISTS = ("gen_ai.input.messages", "gen_ai.output.messages", "ai.prompt.messages")
_LETTERS = {voice: letter for letter, voice in VOICES.items()}


@dataclass
class Tally:
    """What one service sent."""

    spans: int = 0
    messages: int = 0
    without_content: int = 0
    convention: str = ""


@dataclass
class Reading:
    sent: list[Sent] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)
    # The conversation id of each trace that states one, on any of its spans.
    sessions: dict[str, str] = field(default_factory=dict)
    tallies: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    # How many spans were refused, whole or in part, for each code and reason.
    rejected: dict[tuple[str, str], int] = field(default_factory=lambda: defaultdict(int))

    def add(self, export: Export) -> None:
        for span in sorted(export.spans, key=lambda span: span.start):
            self._count(span)
            if span.trace_id and span.span_id:
                self._read([span], is_log=False)
            else:
                self.rejected[BAD_IDS] += 1
        calls = defaultdict(list)
        for log in export.logs:
            self._count(log)
            if events.is_genai(log):
                calls[log.trace_id, log.span_id].append(log)
            else:
                self._read([log], is_log=True)
        for logs in calls.values():
            self._read(logs, is_log=True)

    def _count(self, span: Span) -> None:
        self.tallies[_service(span)].spans += 1

    def _read(self, group: list[Span], *, is_log: bool) -> None:
        span = group[0]
        if repeats_events(span):
            return
        session = as_id(
            first(span.attributes, *SESSION_ATTRIBUTES) or first(span.resource, *SESSION_ATTRIBUTES)
        )
        session = clean_id(session)
        if session and span.trace_id:
            self.sessions.setdefault(span.trace_id, session)
        try:
            content = _in_logs(group) if is_log else _in_span(span)
        except (RecursionError, ValueError):
            self.rejected[TOO_DEEP] += 1
            return
        if not content:
            return
        if not (content.inputs and content.outputs) and _is_cut(span):
            self.rejected[CUT_SHORT] += 1
        elif not content.inputs and not content.outputs and content.role != Role.WRAPPER:
            tally = self.tallies[_service(span)]
            tally.without_content += 1
            if tally.convention in ("", "genai"):
                tally.convention = content.convention
        if messages := echoes.screen(content.inputs + content.outputs):
            refs, given = [self._ref(message) for message in messages], len(content.inputs)
            errors = [ref for ref, one in zip(refs, messages, strict=True) if one.kind is Kind.TOOL_ERROR]
            # Claude Code's clock has milliseconds, so its events are also numbered.
            number = span.attributes.get("event.sequence")
            start = span.start + (number % 10**6 if isinstance(number, int) and span.start else 0)
            ids, end = (span.trace_id, span.span_id, span.parent_id), max(start, group[-1].end)
            step = Step(content.role.value, *ids, start, end, refs[:given], refs[given:], errors)
            source = content.convention if content.role == Role.EVENT else "otlp"
            self.sent.append(Sent(step, session, source, _service(span)))

    def _ref(self, message: ParsedMessage) -> str:
        letter = _LETTERS.get((message.speaker, message.kind))
        ref = sys.intern((letter or (RESULT if message.speaker is Speaker.TOOL else SYSTEM)) + message.key)
        self.texts.setdefault(ref, message.text)
        return ref


def _in_span(span: Span) -> Content | None:
    """A span may follow several conventions at once. The first with something to say is read."""
    empty = None
    for reader in conventions.readers_for(span):
        content = reader(span)
        if content and (content.inputs or content.outputs):
            return content
        empty = empty or content
    if span.events and not (empty and empty.role == Role.TOOL):
        is_wrapper = span.attributes.get("gen_ai.operation.name") in conventions.WRAPPER_OPERATIONS
        return events.genai_events(span.events, Role.WRAPPER if is_wrapper else Role.MODEL) or empty
    return empty


def _in_logs(logs: list[Span]) -> Content | None:
    return agent_event(logs[0]) or events.genai_events(logs, Role.MODEL_PART)


def _is_cut(span: Span) -> bool:
    values = (as_text(span.attributes.get(name)) for name in JSON_LISTS)
    return any(value and isinstance(unwrap(value), str) for value in values)


def _service(span: Span) -> str:
    return as_text(span.resource.get("service.name"))
