"""The Agent Trajectory Interchange Format, which Harbor writes."""

import re
from collections.abc import Iterator

from core.speakers import Kind, Speaker
from traces import derived
from traces.assembly import reassigned, stamped
from traces.decoding import decode_message, tool_call, tool_result
from traces.loose import Record, as_id, as_records, as_text, dig, first
from traces.roles import unknown_roles
from traces.shapes import ParsedConversation, ParsedMessage

RANDOM_ID = re.compile(r"[0-9a-f]{8}-?[0-9a-f]{4}-?[0-9a-f]{4}", re.IGNORECASE)


def recognises(record: Record) -> bool:
    return as_text(record.get("schema_version")).startswith("ATIF")


def parse(records: Iterator[Record]) -> Iterator[ParsedConversation]:
    for record in records:
        yield from _trajectories(record, delegated=False)


def unknown(record: Record) -> str:
    return unknown_roles([{"role": step.get("source")} for step in as_records(record.get("steps"))])


def _trajectories(record: Record, *, delegated: bool) -> Iterator[ParsedConversation]:
    steps = as_records(record.get("steps"))
    messages = [message for step in steps for message in _step(step, delegated)]
    external_id = as_id(first(record, "trajectory_id", "session_id"))
    # A session id may be a placeholder, and continuations and sub-agents may share their parent's.
    if delegated or not RANDOM_ID.search(external_id) or any(step.get("is_copied_context") for step in steps):
        usage = next((step.get("metrics") for step in steps if step.get("source") == "agent"), None)
        external_id = derived.name(messages, external_id, record.get("agent"), answer_label=usage)
    yield ParsedConversation(external_id, "atif", messages)
    for child in as_records(record.get("subagent_trajectories")):
        yield from _trajectories(child, delegated=True)


def _step(step: Record, delegated: bool) -> list[ParsedMessage]:
    messages = decode_message({"role": step.get("source"), "content": step.get("message")})
    if delegated or dig(step, "extra", "is_sidechain"):
        reassigned(messages, Speaker.AGENT, Kind.DELEGATION)
    for call in as_records(step.get("tool_calls")):
        messages.append(tool_call(call.get("function_name"), call.get("arguments"), call.get("tool_call_id")))
    for result in as_records(dig(step, "observation", "results")):
        failed = bool(dig(result, "extra", "is_error") or dig(step, "extra", "tool_result_is_error"))
        output = tool_result(result.get("content"), result.get("source_call_id"), failed=failed)
        if step.get("source") == "system":
            # What a system step observes is a summary or a checkpoint.
            output = [ParsedMessage(Speaker.SYSTEM, message.text) for message in output]
        messages += output
    return stamped(messages, "", step.get("timestamp"))
