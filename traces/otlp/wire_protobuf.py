"""OTLP in binary protobuf."""

from collections.abc import Iterable
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1 import trace_pb2

from traces.limits import check_span_count
from traces.loose import Record
from traces.otlp.spans import Span
from traces.otlp.wire_json import SPAN_ID_BYTES, TRACE_ID_BYTES
from traces.otlp.wire_size import check_protobuf


def read_spans(body: bytes) -> list[Span] | None:
    """None if the bytes are no such request."""
    try:
        check_protobuf(body, ExportTraceServiceRequest.DESCRIPTOR)
        request = ExportTraceServiceRequest.FromString(body)
    except DecodeError:
        return None
    check_span_count(sum(len(one.spans) for group in request.resource_spans for one in group.scope_spans))
    spans: list[Span] = []
    for group in request.resource_spans:
        resource = _attributes(group.resource.attributes)
        spans += (_span(span, resource) for scope in group.scope_spans for span in scope.spans)
    return spans


def read_logs(body: bytes) -> list[Span] | None:
    try:
        check_protobuf(body, ExportLogsServiceRequest.DESCRIPTOR)
        request = ExportLogsServiceRequest.FromString(body)
    except DecodeError:
        return None
    check_span_count(sum(len(one.log_records) for group in request.resource_logs for one in group.scope_logs))
    logs = []
    for group in request.resource_logs:
        resource = _attributes(group.resource.attributes)
        for log in (log for scope in group.scope_logs for log in scope.log_records):
            ids = _id(log.trace_id, TRACE_ID_BYTES), _id(log.span_id, SPAN_ID_BYTES)
            time, attributes = (
                _time(log.time_unix_nano or log.observed_time_unix_nano),
                _attributes(log.attributes),
            )
            logs.append(Span(log.event_name, *ids, time, time, attributes, resource, body=_value(log.body)))
    return logs


def _span(span: trace_pb2.Span, resource: Record) -> Span:
    return Span(
        span.name,
        _id(span.trace_id, TRACE_ID_BYTES),
        _id(span.span_id, SPAN_ID_BYTES),
        _time(span.start_time_unix_nano),
        _time(span.end_time_unix_nano),
        _attributes(span.attributes),
        resource,
        _id(span.parent_span_id, SPAN_ID_BYTES),
        span.status.code == trace_pb2.Status.STATUS_CODE_ERROR,
        span.dropped_attributes_count > 0,
        [Span(event.name, "", "", 0, 0, _attributes(event.attributes)) for event in span.events],
    )


def _attributes(pairs: Iterable[KeyValue]) -> Record:
    return {pair.key: pair.value.string_value or _value(pair.value) for pair in pairs}


def _value(value: AnyValue) -> Any:
    match value.WhichOneof("value"):
        case "array_value":
            return [_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return _attributes(value.kvlist_value.values)
        case None | "bytes_value":
            return None
        case kind:
            return getattr(value, kind)


def _id(value: bytes, size: int) -> str:
    return value.hex() if len(value) == size and any(value) else ""


def _time(nanoseconds: int) -> int:
    return nanoseconds if nanoseconds < 2**63 else 0
