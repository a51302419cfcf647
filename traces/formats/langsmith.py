"""LangSmith runs: exported, listed by its API, or as the `post` and `patch` operations that its SDK sends."""

from collections.abc import Iterator

from traces import run_trees
from traces.assembly import fingerprint
from traces.loose import Record, as_id, as_records, as_text, as_time, dig, first
from traces.run_trees import Run, RunType
from traces.shapes import ParsedConversation

TYPES: dict[str, RunType] = {"llm": "model", "chat_model": "model", "tool": "tool"}
# The run's own `session_id` is its project. The thread is in its metadata.
THREAD_IDS = ("thread_id", "session_id", "conversation_id")


def recognises(record: Record) -> bool:
    return any(_rows(record))


def parse(records: Iterator[Record]) -> Iterator[ParsedConversation]:
    merged: dict[str, Record] = {}
    for record in records:
        for row in _rows(record):
            known = merged.setdefault(as_id(first(row, "id", "run_id")) or fingerprint(row), {})
            known |= {name: value for name, value in row.items() if value}
            if thread := as_id(first(dig(row, "extra", "metadata") or row.get("metadata"), *THREAD_IDS)):
                known["thread"] = thread
    rows = sorted(merged.items(), key=lambda item: as_text(item[1].get("dotted_order")))
    return run_trees.conversations("langsmith", (_run(run_id, row, merged) for run_id, row in rows))


def unknown(record: Record) -> str:
    return run_trees.unknown_roles_in(row.get("inputs") for row in _rows(record))


def _run(run_id: str, row: Record, rows: dict[str, Record]) -> Run:
    return Run(
        id=run_id,
        parent_id=as_id(row.get("parent_run_id")),
        trace_id=as_id(row.get("trace_id")) or _root(run_id, rows),
        session_id=as_id(row.get("thread")),
        type=TYPES.get(as_text(row.get("run_type")), "other"),
        name=as_text(row.get("name")),
        started_at=as_time(row.get("start_time")),
        input=row.get("inputs"),
        output=row.get("outputs"),
        error=as_text(row.get("error")),
    )


def _root(run_id: str, rows: dict[str, Record]) -> str:
    visited = set()
    while run_id not in visited and (parent := as_id(dig(rows, run_id, "parent_run_id"))):
        visited.add(run_id)
        run_id = parent
    return run_id


def _rows(record: Record) -> Iterator[Record]:
    is_run = "dotted_order" in record or ("run_type" in record and record.keys() & {"inputs", "outputs"})
    if is_run or (record.get("operation") == "patch" and "id" in record):
        yield record
    for name in ("post", "patch", "runs"):
        for row in as_records(record.get(name)):
            yield from _rows(row) if name != "patch" else _rows({**row, "operation": "patch"})
    for child in as_records(record.get("child_runs")):
        yield from _rows({**child, "parent_run_id": record.get("id")})
