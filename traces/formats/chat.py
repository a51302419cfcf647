"""Plain chat messages, such as OpenAI's and Anthropic's: a list, requests, or requests with responses."""

from collections import defaultdict
from collections.abc import Iterator

from traces import derived
from traces.assembly import stamped
from traces.decoding import decode_message, is_message
from traces.exchanges import message_list, prompt_in, reply_in, time_in
from traces.former_names import OPENING_TURNS, former_name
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
    opening: list[Record] = []
    for record in filter(recognises, records):
        external_id = as_id(first(record, *IDS))
        if is_message(record) and not message_list(record):
            listed[external_id] += stamped(decode_message(record), "", time_in(record))
            opening += [] if external_id or len(opening) >= OPENING_TURNS else [record]
        elif (conversation := _exchange(record, external_id)).messages:
            yield conversation
    for external_id, messages in listed.items():
        former_id = "" if external_id else former_name(opening)
        yield ParsedConversation(external_id or derived.name(messages), SOURCE, messages, former_id=former_id)


def _exchange(record: Record, external_id: str) -> ParsedConversation:
    request, response = _request(record), first(record, *RESPONSES)
    reply = reply_in({"choices": record["choices"]} if record.get("choices") else response)
    conversation = ParsedConversation(
        external_id, SOURCE, prompt_in(request) + reply, as_text(record.get("title"))
    )
    if not external_id:
        # In a log, an id is the request's and not the conversation's.
        is_logged = response or request is not record
        labels = [] if is_logged else [record[name] for name in LABELS if record.get(name) is not None]
        conversation.external_id = derived.name(conversation.messages, *labels)
        conversation.former_id = former_name(request, *labels, reply=reply)
    time = as_time(time_in(record) or time_in(response))
    for message in conversation.messages:
        message.written_at = message.written_at or time
    return conversation


def unknown(record: Record) -> str:
    return unknown_roles(message_list(_request(record)) or [record])


def _request(record: Record) -> Record:
    while not message_list(record) and isinstance(inner := unwrap(first(record, *ENVELOPES)), dict):
        record = inner
    return record


def _is_one_message(record: Record) -> bool:
    return is_message(record) and any(name in record for name in BODIES)
