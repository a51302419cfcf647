"""OTLP/JSON, and the exports of Tempo and Jaeger. Protobuf's own JSON parser would misread hex ids."""

import base64
import re
from collections.abc import Iterator
from typing import Any

from traces.loose import Record, as_record, as_records, as_text, dig, first
from traces.otlp.spans import Export, Span

SPAN_GROUPS = ("resourceSpans", "resource_spans", "batches")
LOG_GROUPS = ("resourceLogs", "resource_logs")
TRACE_ID_BYTES, SPAN_ID_BYTES = 16, 8

_HEX = re.compile(r"[0-9a-fA-F]+")


def is_export(record: Record) -> bool:
    return any(_resource_groups(record, (*SPAN_GROUPS, *LOG_GROUPS))) or bool(_jaeger_traces(record))


def read(record: Record) -> Export:
    export = Export()
    for group, resource in _resource_groups(record, SPAN_GROUPS):
        for scope in as_records(first(group, "scopeSpans", "scope_spans", "instrumentationLibrarySpans")):
            export.spans += (_span(span, resource) for span in as_records(scope.get("spans")))
    for group, resource in _resource_groups(record, LOG_GROUPS):
        for scope in as_records(first(group, "scopeLogs", "scope_logs")):
            export.logs += (
                _log(log, resource) for log in as_records(first(scope, "logRecords", "log_records"))
            )
    for trace in _jaeger_traces(record):
        export.spans += (_jaeger_span(span, trace) for span in as_records(trace["spans"]))
    return export


def _resource_groups(record: Record, names: tuple[str, ...]) -> Iterator[tuple[Record, Record]]:
    # The newer APIs of Tempo and Jaeger put one more object around it.
    for group in as_records(first(record, *names) or first(first(record, "trace", "result"), *names)):
        if not group or any(name.startswith(("resource", "scope", "instrumentation")) for name in group):
            yield group, _attributes(dig(group, "resource", "attributes"))


def _span(span: Record, resource: Record) -> Span:
    return Span(
        as_text(span.get("name")),
        _id(first(span, "traceId", "trace_id"), TRACE_ID_BYTES),
        _id(first(span, "spanId", "span_id"), SPAN_ID_BYTES),
        _number(first(span, "startTimeUnixNano", "start_time_unix_nano")),
        _number(first(span, "endTimeUnixNano", "end_time_unix_nano")),
        _attributes(span.get("attributes")),
        resource,
        _id(first(span, "parentSpanId", "parent_span_id"), SPAN_ID_BYTES),
        dig(span, "status", "code") in (2, "STATUS_CODE_ERROR"),
        bool(_number(first(span, "droppedAttributesCount", "dropped_attributes_count"))),
        [_log(event, resource) for event in as_records(span.get("events"))],
    )


def _log(log: Record, resource: Record) -> Span:
    time = _number(first(log, "timeUnixNano", "time_unix_nano")) or _number(
        first(log, "observedTimeUnixNano", "observed_time_unix_nano")
    )
    return Span(
        as_text(first(log, "eventName", "event_name", "name")),
        _id(first(log, "traceId", "trace_id"), TRACE_ID_BYTES),
        _id(first(log, "spanId", "span_id"), SPAN_ID_BYTES),
        time,
        time,
        _attributes(log.get("attributes")),
        resource,
        body=_value(log.get("body")),
    )


def _attributes(pairs: Any) -> Record:
    return {as_text(pair.get("key")): _value(pair.get("value")) for pair in as_records(pairs)}


def _value(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    for kind, inner in value.items():
        if kind.startswith("array"):
            return [_value(item) for item in as_records(dig(inner, "values"))]
        if kind.startswith("kvlist"):
            return _attributes(dig(inner, "values"))
        if kind.startswith("int") and isinstance(inner, str) and re.fullmatch(r"-?[0-9]{1,19}", inner):
            return int(inner)
        if kind.startswith(("string", "bool", "int", "double")):
            return inner
    return None


def _id(value: Any, size: int) -> str:
    """Hex, as the specification says, or base64, as protobuf's JSON has it. Empty if it is neither."""
    text = as_text(value)
    if len(text) > 2 * size or not _HEX.fullmatch(text):
        try:
            decoded = base64.b64decode(text + "==", altchars=b"-_")
        except ValueError:
            return ""
        text = decoded.hex() if len(decoded) == size else ""
    return text.lower() if text.strip("0") else ""


def _number(value: Any) -> int:
    try:
        number = int(value)
    except (TypeError, ValueError, OverflowError):
        return 0
    return number if 0 <= number < 2**63 else 0


def _jaeger_traces(record: Record) -> list[Record]:
    return [
        trace
        for trace in as_records(record.get("data")) or [record]
        if any("operationName" in span for span in as_records(trace.get("spans"))[:1])
    ]


def _jaeger_span(span: Record, trace: Record) -> Span:
    tags, start = _attributes(span.get("tags")), _number(span.get("startTime"))
    process = as_record(span.get("process") or dig(trace, "processes", as_text(span.get("processID"))))
    parent = next((one for one in as_records(span.get("references")) if one.get("refType") == "CHILD_OF"), {})
    logs = [_attributes(log.get("fields")) for log in as_records(span.get("logs"))]
    return Span(
        as_text(span.get("operationName")),
        _id(span.get("traceID"), TRACE_ID_BYTES),
        _id(span.get("spanID"), SPAN_ID_BYTES),
        _number(start * 1000),
        _number((start + _number(span.get("duration"))) * 1000),
        tags,
        {"service.name": process.get("serviceName"), **_attributes(process.get("tags"))},
        _id(parent.get("spanID"), SPAN_ID_BYTES),
        tags.get("error") is True,
        events=[Span(as_text(fields.get("event")), "", "", 0, 0, fields) for fields in logs],
    )
