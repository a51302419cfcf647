"""Counts what an OTLP request holds before it is decoded. Decoded, an empty span takes 100 times its size."""

from functools import cache
from typing import Any

from google.protobuf.message import DecodeError

from core.errors import TooLarge
from traces.limits import OTLP_FIELDS_A_REQUEST, check_span_count
from traces.loose import Record, as_records, first
from traces.otlp.wire_json import LOG_GROUPS, SPAN_GROUPS

# A span, a log record, an event or a link takes as much memory as this many fields. An empty value counts alike.
RECORD_WEIGHT = 10
_VALUES = {"KeyValue", "AnyValue", "ArrayValue", "KeyValueList"}
_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}
# Each nested message starts with one of these bytes.
_NESTING_TAGS = bytes(byte for byte in range(256) if byte & 7 == _LENGTH_DELIMITED)


def check_json(record: Record) -> None:
    groups = as_records(first(record, *SPAN_GROUPS, *LOG_GROUPS))
    spans = [span for group in groups for scope in _children(group) for span in _children(scope)]
    check_span_count(len(spans))
    if sum(len(as_records(span.get("events"))) for span in spans) * RECORD_WEIGHT > OTLP_FIELDS_A_REQUEST:
        raise _too_many_fields()


def check_protobuf(body: bytes, descriptor: Any) -> None:
    """Raises DecodeError if the bytes are no such request. Nearly all bodies are too small to need reading."""
    if (len(body) - len(body.translate(None, _NESTING_TAGS))) * RECORD_WEIGHT <= OTLP_FIELDS_A_REQUEST:
        return
    fields = spans = position = 0
    enclosing = [(len(body), _nested_in(descriptor))]
    while position < len(body):
        while position >= enclosing[-1][0]:
            enclosing.pop()
        tag, position = _varint(body, position)
        fields += 1
        if tag & 7 == _LENGTH_DELIMITED:
            length, position = _varint(body, position)
            if inner := enclosing[-1][1].get(tag >> 3):
                enclosing.append((position + length, _nested_in(inner)))
                fields += 0 if length and inner.name in _VALUES else RECORD_WEIGHT - 1
                if inner.name in ("Span", "LogRecord"):
                    check_span_count(spans := spans + 1)
            else:
                position += length
        elif tag & 7 == _VARINT:
            _, position = _varint(body, position)
        elif tag & 7 in _FIXED_BYTES:
            position += _FIXED_BYTES[tag & 7]
        else:
            raise DecodeError
        if fields > OTLP_FIELDS_A_REQUEST:
            raise _too_many_fields()


def _children(record: Record) -> list[Record]:
    """A resource's scopes or a scope's spans, under whichever name."""
    return [child for value in record.values() for child in as_records(value)]


@cache
def _nested_in(descriptor: Any) -> dict[int, Any]:
    return {field.number: field.message_type for field in descriptor.fields}


def _varint(body: bytes, position: int) -> tuple[int, int]:
    if position < len(body) and body[position] < 128:
        return body[position], position + 1
    value = 0
    for length, byte in enumerate(body[position : position + 10]):
        value |= (byte & 127) << (7 * length)
        if byte < 128:
            return value, position + length + 1
    raise DecodeError


def _too_many_fields() -> TooLarge:
    return TooLarge(f"One request may hold {OTLP_FIELDS_A_REQUEST:,} fields. Send smaller batches.")
