"""OpenHands events: V0's actions and observations, and the V1 SDK's events, each with a `kind`."""

from collections.abc import Iterator

from core.speakers import Kind, Speaker
from traces.assembly import fingerprint, reassigned, stamped
from traces.command_results import command_result
from traces.decoding import decode_message, output_text, said, tool_call, tool_result
from traces.loose import Record, as_id, as_record, as_records, as_text, dig, first
from traces.shapes import ParsedConversation, ParsedMessage

# Evaluation output, the server's replies and exports each keep the events under their own name.
LISTS = ("history", "trajectory", "events", "items")
BOOKKEEPING = (
    "null",
    "agent_state_changed",
    "change_agent_state",
    "recall",
    "condensation",
    "condense",
    "think",
)
# V1's events: those that are read, then its bookkeeping. V0's are all read as calls and results.
KNOWN_KINDS = """
    SystemPromptEvent MessageEvent ActionEvent ObservationEvent AgentErrorEvent UserRejectObservation

    ConversationStateUpdateEvent ConversationErrorEvent PauseEvent TokenEvent LLMCompletionLogEvent
    Condensation CondensationRequest CondensationSummaryEvent HookExecutionEvent
""".split()  # noqa: SIM905
CANNED_REASON = "User rejected the action"


def recognises(record: Record) -> bool:
    return any(map(_is_event, [record, *_events_in(record)]))


def parse(records: Iterator[Record]) -> Iterator[ParsedConversation]:
    bare: list[Record] = []
    for record in records:
        if _is_event(record):
            bare.append(record)
        else:
            yield _conversation(_events_in(record))
    yield _conversation(bare)


def unknown(record: Record) -> str:
    kinds = (as_text(event.get("kind")) for event in [record, *_events_in(record)])
    return next((kind for kind in kinds if kind and kind not in KNOWN_KINDS), "")


def _conversation(events: list[Record]) -> ParsedConversation:
    messages: list[ParsedMessage] = []
    external_id = ""
    for event in events:
        decoded = _v1(event) if "kind" in event else _v0(event)
        if decoded and not external_id:
            external_id = fingerprint(event.get("id"), event.get("timestamp"), decoded[0].text)
        # V0 numbers its events from zero in every run, so the time is part of the key.
        key = f"{as_id(event.get('id'))}@{as_id(event.get('timestamp'))}" if "id" in event else ""
        messages += stamped(decoded, key, event.get("timestamp"))
    return ParsedConversation(external_id, "openhands", messages)


def _v0(event: Record) -> list[ParsedMessage]:
    action, args = event.get("action"), as_record(event.get("args"))
    call_id = dig(event, "tool_call_metadata", "tool_call_id")
    if action == "think":
        return said(Speaker.AGENT, as_text(args.get("thought")))
    if (action or event.get("observation")) in BOOKKEEPING:
        return []
    if not action:
        extras = as_record(event.get("extras"))
        exit_code = _exit_code(as_record(extras.get("metadata")) | extras)
        failed = event.get("observation") == "error"
        return command_result(event.get("content"), call_id, exit_code, failed=failed)
    text = as_text(first(args, "content", "final_thought") or event.get("message"))
    if action == "system":
        return said(Speaker.SYSTEM, text)
    if action in ("message", "finish"):
        return decode_message({"role": _role(event), "content": text})
    arguments = {
        name: value for name, value in args.items() if value and name not in ("thought", "confirmation_state")
    }
    call = tool_call(dig(event, "tool_call_metadata", "function_name") or action, arguments, call_id)
    return [*said(Speaker.AGENT, as_text(args.get("thought"))), call]


def _v1(event: Record) -> list[ParsedMessage]:
    call_id = event.get("tool_call_id")
    match event["kind"]:
        case "SystemPromptEvent":
            return said(Speaker.SYSTEM, output_text(dig(event, "system_prompt", "text")))
        case "MessageEvent":
            messages = decode_message({"role": _role(event), "content": dig(event, "llm_message", "content")})
            return reassigned(messages, Speaker.AGENT, Kind.DELEGATION) if event.get("sender") else messages
        case "ActionEvent":
            action = {name: value for name, value in as_record(event.get("action")).items() if name != "kind"}
            thought = said(Speaker.AGENT, _blocks(event.get("thought")))
            if event.get("tool_name") == "finish":
                return thought + said(Speaker.AGENT, as_text(action.get("message")))
            return [
                *thought,
                tool_call(event.get("tool_name"), dig(event, "tool_call", "arguments") or action, call_id),
            ]
        case "ObservationEvent" if event.get("tool_name") != "finish":
            seen = as_record(event.get("observation"))
            output = _blocks(first(seen, "content", "output"))
            return command_result(output, call_id, _exit_code(seen), failed=bool(seen.get("is_error")))
        case "AgentErrorEvent":
            return tool_result(event.get("error"), call_id, failed=True)
        case "UserRejectObservation":
            reason = as_text(event.get("rejection_reason"))
            if event.get("rejection_source") == "hook" or reason.startswith(CANNED_REASON):
                return said(Speaker.SYSTEM, reason)
            return reassigned(said(Speaker.HUMAN, reason), Speaker.HUMAN, Kind.CORRECTION)
    return []


def _role(event: Record) -> str:
    return as_text(event.get("source")) if event.get("source") in ("user", "agent") else "system"


def _exit_code(observation: Record) -> object:
    """A command that is still running has -1."""
    return None if observation.get("exit_code") == -1 else observation.get("exit_code")


def _blocks(content: object) -> str:
    return as_text(content) or "\n".join(as_text(block.get("text")) for block in as_records(content))


def _events_in(record: Record) -> list[Record]:
    listed = first(record, *LISTS)
    # Old evaluation output pairs each action with its observation.
    return [
        event
        for item in (listed if isinstance(listed, list) else [])
        for event in as_records(item) or as_records([item])
    ]


def _is_event(record: Record) -> bool:
    if record.get("source") not in ("user", "agent", "environment", "hook"):
        return False
    return as_text(record.get("kind")).endswith(("Event", "Observation")) or isinstance(
        first(record, "action", "observation"), str
    )
