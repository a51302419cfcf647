"""Plain chat messages, such as OpenAI's and Anthropic's: a list, requests, or requests with responses."""

from collections import defaultdict
from collections.abc import Iterator

from traces import derived
from traces.assembly import stamped
from traces.decoding import decode_message, is_message
from traces.exchanges import message_list, prompt_in, reply_in, time_in
from traces.loose import Record, as_id, as_records, as_text, as_time, first, unwrap
from traces.roles import unknown_roles
from traces.shapes import ParsedConversation, ParsedMessage

GENERIC = True
SOURCE = "chat"
IDS = ("external_id", "conversation_id", "conversationId", "session_id", "sessionId", "thread_id")
# These tell a data set's rows apart, but another data set may use the same values.
LABELS = ("id", "task_id", "instance_id", "run_id", "trial")
ENVELOPES = ("request", "request_body", "body", "params")
RESPONSES = ("response", "response_body", "output", "completion", "answer", "reply")
BODIES = ("content", "parts", "kwargs", "data", "tool_calls", "value", "text", "call_id")


def recognises(record: Record) -> bool:
    request = _request(record)
    return (
        bool(message_list(request))
        or _is_one_message(record)
        or any("message" in choice for choice in as_records(record.get("choices")))
        or (isinstance(request.get("input"), str) and "model" in request)
    )


def parse(records: Iterator[Record]) -> Iterator[ParsedConversation]:
    listed: dict[str, list[ParsedMessage]] = defaultdict(list)
    for record in filter(recognises, records):
        external_id = as_id(first(record, *IDS))
        if is_message(record) and not message_list(record):
            listed[external_id] += stamped(decode_message(record), "", time_in(record))
            continue
        request = _request(record)
        response = first(record, *RESPONSES)
        messages = prompt_in(request) + reply_in(
            {"choices": record["choices"]} if record.get("choices") else response
        )
        # In a log, an id is the request's and not the conversation's.
        labels = [] if response or request is not record else [record.get(name) for name in LABELS]
        if messages:
            external_id = external_id or derived.name(
                messages, *filter(lambda label: label is not None, labels)
            )
            time = as_time(time_in(record) or time_in(response))
            for message in messages:
                message.written_at = message.written_at or time
            yield ParsedConversation(external_id, SOURCE, messages, as_text(record.get("title")))
    for external_id, messages in listed.items():
        yield ParsedConversation(external_id or derived.name(messages), SOURCE, messages)


def unknown(record: Record) -> str:
    return unknown_roles(message_list(_request(record)) or [record])


def _request(record: Record) -> Record:
    while not message_list(record) and isinstance(inner := unwrap(first(record, *ENVELOPES)), dict):
        record = inner
    return record


def _is_one_message(record: Record) -> bool:
    return is_message(record) and any(name in record for name in BODIES)
