"""The body of a request to /v1/traces or /v1/logs, as spans or log records."""

from typing import Any, Literal

from core.errors import Invalid
from traces.otlp import wire_json, wire_protobuf, wire_size
from traces.otlp.spans import Export

Signal = Literal["traces", "logs"]


def from_json(document: Any, signal: Signal) -> Export:
    decoded = Export()
    for record in document if isinstance(document, list) else [document]:
        if not isinstance(record, dict) or not _is_request(record, signal):
            raise _not_otlp(signal)
        wire_size.check_json(record)
        part = wire_json.read(record)
        decoded.spans += part.spans
        decoded.logs += part.logs
    if decoded.logs if signal == "traces" else decoded.spans:
        raise _wrong_route(signal)
    return decoded


def from_protobuf(body: bytes, signal: Signal) -> Export:
    """The two requests have one outline, so either may parse as the other, with nothing in its fields."""
    if signal == "traces":
        spans = wire_protobuf.read_spans(body)
        if not any(span.trace_id for span in spans or ()) and _holds_logs(body):
            raise _wrong_route(signal)
        if spans is not None:
            return Export(spans=spans)
    else:
        logs = wire_protobuf.read_logs(body)
        if not any(log.start for log in logs or ()) and _holds_spans(body):
            raise _wrong_route(signal)
        if logs is not None:
            return Export(logs=logs)
    raise _not_otlp(signal)


def _is_request(record: dict[str, Any], signal: Signal) -> bool:
    """Unknown fields are ignored, as OTLP asks. A body of nothing else was meant for another route."""
    own = record.get("resourceSpans" if signal == "traces" else "resourceLogs")
    is_listed = isinstance(own, list) and all(isinstance(group, dict) for group in own)
    return is_listed or wire_json.is_export(record) or not any(record.values())


def _holds_logs(body: bytes) -> bool:
    return any(log.start or log.body for log in wire_protobuf.read_logs(body) or ())


def _holds_spans(body: bytes) -> bool:
    return any(span.trace_id for span in wire_protobuf.read_spans(body) or ())


def _wrong_route(signal: Signal) -> Invalid:
    other = "logs" if signal == "traces" else "traces"
    return Invalid(f"These are {other}, not {signal}. Send them to /v1/{other}.", code="wrong_signal")


def _not_otlp(signal: Signal) -> Invalid:
    return Invalid(f"The body is not an OTLP request of {signal}.", code="not_otlp")
