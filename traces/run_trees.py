"""Conversations from the trees of runs that Langfuse and LangSmith record."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import reduce
from typing import Any, Literal

from core.speakers import Kind, Speaker
from traces import echoes, history
from traces.assembly import reassigned
from traces.decoding import decode_message, is_message, tool_call, tool_result
from traces.exchanges import message_list, prompt_in, reply_in
from traces.loose import first, unwrap
from traces.roles import unknown_roles
from traces.shapes import ParsedConversation, ParsedMessage

NEVER = datetime.min.replace(tzinfo=UTC)
RunType = Literal["model", "tool", "other"]


@dataclass
class Run:
    id: str
    parent_id: str
    trace_id: str
    session_id: str
    type: RunType
    name: str
    started_at: datetime | None
    input: Any
    output: Any
    error: str = ""


def conversations(source: str, runs: Iterable[Run]) -> Iterator[ParsedConversation]:
    """One for each session, and one for each trace that is in no session."""
    traces: dict[str, list[Run]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.started_at or NEVER):
        traces[run.trace_id].append(run)
    sessions: dict[str, list[list[ParsedMessage]]] = defaultdict(list)
    for trace_id, members in traces.items():
        session_id = next((run.session_id for run in members if run.session_id), trace_id)
        sessions[session_id].append(_trace(members))
    for session_id, histories in sessions.items():
        yield ParsedConversation(session_id, source, reduce(_with_trace, histories, list[ParsedMessage]()))


def unknown_roles_in(inputs: Iterable[Any]) -> str:
    listed = [item for request in inputs for item in message_list(unwrap(request))]
    # LangChain sends a batch of lists of messages.
    return unknown_roles(
        [message for item in listed for message in (item if isinstance(item, list) else [item])]
    )


def _with_trace(earlier: list[ParsedMessage], trace: list[ParsedMessage]) -> list[ParsedMessage]:
    """A request that was sent with no history repeats nothing, whatever its words, unless it is a retry."""
    prompts = history.count_prompts(trace)
    requests = [at for at, message in enumerate(trace) if message.speaker is Speaker.HUMAN]
    is_answered = _ends_in_answer(earlier) and all(one.text != earlier[-1].text for one in trace[:-1])
    if requests != [prompts] or not is_answered:
        return history.merge([earlier, trace])
    known = {message.text for message in earlier if message.speaker is Speaker.SYSTEM}
    return [*earlier, *(one for one in trace[:prompts] if one.text not in known), *trace[prompts:]]


def _trace(runs: list[Run]) -> list[ParsedMessage]:
    by_id = {run.id: run for run in runs}
    above = {run.id: _ancestors(run, by_id) for run in runs}
    calls = {run.id: _exchange(run) for run in runs if run.type == "model"}
    if calls and all(map(echoes.is_own_call, calls.values())):
        return []
    calls = {
        name: messages for name, messages in calls.items() if messages and not echoes.is_own_call(messages)
    }
    wrappers = {ancestor.id for name in calls for ancestor in above[name]}
    own: list[list[ParsedMessage]] = []
    delegated: dict[str, list[list[ParsedMessage]]] = defaultdict(list)
    for name in calls:
        if name in wrappers:
            continue
        # A model that a tool calls is a sub-agent, and its "user" is the agent above.
        if tool := next((run for run in above[name] if run.type == "tool"), None):
            delegated[tool.id].append(reassigned(calls[name], Speaker.AGENT, Kind.DELEGATION))
        else:
            own.append(calls[name])
    messages = _once_each(history.merge(own))
    for histories in delegated.values():
        messages += history.merge(histories)
    messages += _unreported_tools(runs, messages)
    # Stable, so that the order within one call is kept.
    messages.sort(key=lambda message: message.written_at or NEVER)
    # Outer runs repeat the model calls, but hold the question or the answer where those left it out.
    for run in runs:
        if run.type != "tool" and (not calls or not above[run.id] or run.id in wrappers):
            messages = _completed(messages, run)
    return messages


def _exchange(run: Run) -> list[ParsedMessage]:
    # An agent's output often starts with its input again.
    return _from(run, history.merge([prompt_in(run.input), reply_in(run.output)]))


def _once_each(messages: list[ParsedMessage]) -> list[ParsedMessage]:
    """Within one trace, each of several agents may be handed the same request."""
    first_call = messages[0].span_id if messages else ""
    asked: set[str] = set()
    kept = []
    for message in messages:
        if message.speaker is Speaker.HUMAN:
            if message.text in asked and message.span_id != first_call:
                continue
            asked.add(message.text)
        kept.append(message)
    return kept


def _unreported_tools(runs: list[Run], messages: list[ParsedMessage]) -> list[ParsedMessage]:
    """Tools that ran after the last recorded prompt, so that no history holds their results."""
    reported = max((one.written_at or NEVER for one in messages if one.speaker is Speaker.TOOL), default=None)
    called = {one.text.partition("\n")[0] for one in messages if one.kind is Kind.TOOL_CALL}
    added: list[ParsedMessage] = []
    for run in runs:
        if run.type == "tool" and (reported is None or (run.started_at or NEVER) > reported):
            output = first(unwrap(run.output), "output") or run.output
            result = decode_message(unwrap(output)) if is_message(unwrap(output)) else tool_result(output)
            call = [] if run.name in called else [tool_call(run.name, run.input)]
            added += _from(run, call + (result or tool_result(run.error, failed=True)))
    return added


def _completed(messages: list[ParsedMessage], run: Run) -> list[ParsedMessage]:
    asked = any(message.speaker is Speaker.HUMAN for message in messages)
    if asked and _ends_in_answer(messages):
        return messages
    outer = _exchange(run)
    if not messages:
        return outer
    if not asked:
        messages = [message for message in outer if message.speaker is Speaker.HUMAN] + messages
    answered = _ends_in_answer(messages) or not _ends_in_answer(outer)
    if answered or any(message.text == outer[-1].text for message in messages):
        return messages
    return [*messages, outer[-1]]


def _ends_in_answer(messages: list[ParsedMessage]) -> bool:
    return bool(messages) and messages[-1].speaker is Speaker.AGENT and messages[-1].kind is Kind.TEXT


def _from(run: Run, messages: list[ParsedMessage]) -> list[ParsedMessage]:
    for message in messages:
        message.written_at, message.trace_id, message.span_id = run.started_at, run.trace_id, run.id
    return messages


def _ancestors(run: Run, by_id: dict[str, Run]) -> list[Run]:
    found: dict[str, Run] = {}
    while (parent := by_id.get(run.parent_id)) and parent.id not in found:
        found[parent.id] = run = parent
    return list(found.values())
