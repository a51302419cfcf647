"""Langfuse: a downloaded trace, replies of its API, and exports of traces or observations."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from traces import run_trees
from traces.assembly import fingerprint
from traces.loose import Record, as_id, as_record, as_records, as_text, as_time, first
from traces.run_trees import Run, RunType
from traces.shapes import ParsedConversation

TYPES: dict[str, RunType] = {"GENERATION": "model", "TOOL": "tool"}


def recognises(record: Record) -> bool:
    return any(_is_trace(row) or _is_observation(row) for row in _rows(record))


def parse(records: Iterator[Record]) -> Iterator[ParsedConversation]:
    # Observations may be listed twice, and without their content in one of the lists.
    observations: dict[str, Record] = {}
    runs = []
    for record in records:
        for row in _rows(record):
            if _is_observation(row):
                known = observations.setdefault(as_id(row.get("id")), {})
                known |= {name: value for name, value in row.items() if value is not None}
            elif _is_trace(row):
                runs.append(_run(row, "", as_id(row.get("id")), row.get("timestamp")))
    for row in observations.values():
        trace_id = as_id(first(row, "traceId", "trace_id"))
        parent_id = as_id(first(row, "parentObservationId", "parent_observation_id")) or trace_id
        runs.append(_run(row, parent_id, trace_id, first(row, "startTime", "start_time")))
    return run_trees.conversations("langfuse", runs)


def unknown(record: Record) -> str:
    return run_trees.unknown_roles_in(_unquoted(row.get("input")) for row in _rows(record))


def _run(row: Record, parent_id: str, trace_id: str, time: Any) -> Run:
    return Run(
        id=as_id(row.get("id")),
        parent_id=parent_id,
        trace_id=trace_id or as_id(row.get("id")) or fingerprint(row),
        session_id=as_id(first(row, "sessionId", "session_id")),
        type=TYPES.get(as_text(row.get("type")).upper(), "other"),
        name=as_text(row.get("name")),
        started_at=as_time(time),
        input=_unquoted(row.get("input")),
        output=_unquoted(row.get("output")),
        error=as_text(row.get("statusMessage")) if row.get("level") == "ERROR" else "",
    )


def _rows(record: Record) -> Iterator[Record]:
    yield record
    for name in ("trace", "traces", "data", "observations"):
        for inner in as_records(record.get(name)) or filter(None, [as_record(record.get(name))]):
            yield from _rows(inner)


def _unquoted(value: Any) -> Any:
    """Even plain text is stored as JSON."""
    with suppress(ValueError):
        while isinstance(value, str) and value.startswith('"'):
            value = json.loads(value)
    return value


def _is_observation(row: Record) -> bool:
    return "type" in row and ({"id", "traceId", "startTime"} <= row.keys() or "parent_observation_id" in row)


def _is_trace(row: Record) -> bool:
    marks = {"observations", "bookmarked", "htmlPath", "html_path"}
    return {"id", "timestamp"} <= row.keys() and bool(marks & row.keys())
