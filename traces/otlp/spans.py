"""Spans and log records, whichever way they were encoded."""

from dataclasses import dataclass, field

from traces.loose import Record


@dataclass(slots=True)
class Span:
    """Also a log record or a span's event, which starts and ends at once. Times are nanoseconds since 1970."""

    name: str
    trace_id: str
    span_id: str
    start: int
    end: int
    attributes: Record
    resource: Record = field(default_factory=dict)
    parent_id: str = ""
    failed: bool = False
    dropped_attributes: bool = False
    events: list["Span"] = field(default_factory=list)
    body: object = None


@dataclass(slots=True)
class Export:
    spans: list[Span] = field(default_factory=list)
    logs: list[Span] = field(default_factory=list)
