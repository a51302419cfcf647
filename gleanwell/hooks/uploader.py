"""Works through a connection's queue in the background: `python -m gleanwell.hooks.uploader FOLDER`."""

import os
import sys
import time
from contextlib import suppress
from datetime import datetime
from http import HTTPStatus
from pathlib import Path

from filelock import FileLock, Timeout

from core.errors import Problem
from core.files import read_state
from gleanwell.cli.client import Client
from gleanwell.cli.traces import uploads
from gleanwell.hooks import connections, delivery
from gleanwell.hooks.agents import AGENTS, transcripts_in
from gleanwell.hooks.connections import Connection
from gleanwell.hooks.instructions import report_loaded
from gleanwell.hooks.transcripts import Transcripts, size_of
from traces.drift import UnknownRecords
from traces.loose import as_text

# An agent may write its last lines just after it calls the hook.
SETTLING_SECONDS = 2
# It writes a prompt down only after its hooks and perhaps a model have answered. The turn may never end.
AFTER_PROMPT_SECONDS = (2, 4, 8)
# After the last of these, the queue waits for the agent's next event.
RETRY_SECONDS = (2, 4, 8, 15, 30, 60, 60, 120, 300)


def main(folder: Path) -> None:
    os.chdir(folder.parents[1])
    # Looking again after the lock is released catches an event whose own uploader found it taken.
    while (connection := connections.enter(folder)) and connection.waiting():
        try:
            with FileLock(folder / "lock", blocking=False):
                if not _drain_patiently(connection):
                    return
        except Timeout:
            return
        except Exception as error:
            # Nobody sees this process's output.
            _record(connection, f"{type(error).__name__}: {error}")
            raise


def _drain_patiently(connection: Connection) -> bool:
    for seconds in RETRY_SECONDS:
        events = connection.waiting()
        try:
            # Loaded again, as the person may have connected elsewhere or disconnected meanwhile.
            if current := connections.load(connection.folder):
                _drain(current, events)
            return True
        except Problem as problem:
            _record(connection, problem.detail)
        if _event_arrives(connection, events, seconds):
            return True
    return False


def _event_arrives(connection: Connection, events: list[Path], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if connection.waiting() != events:
            return True
        time.sleep(0.25)
    return False


def _drain(connection: Connection, events: list[Path]) -> None:
    paths = list(dict.fromkeys(path for event in events for path in _transcripts(event)))
    client = Client(connection.target())
    transcripts = Transcripts(connection, client.target)
    complaints = _upload_all(connection, client, transcripts, paths)
    delivery.send_reports(connection, client)
    starts = [event for event in events if read_state(event).get("hook_event_name") == "SessionStart"]
    for event in starts:
        report_loaded(connection, client, as_text(read_state(event).get("session_id")), event.stat().st_mtime)
    if connection.delivers and starts:
        complaints.append(delivery.refresh(connection, client))
    is_mid_turn = (
        bool(events)
        and read_state(events[-1]).get("hook_event_name") == AGENTS[connection.agent].prompt_event
    )
    for seconds in AFTER_PROMPT_SECONDS if is_mid_turn else [SETTLING_SECONDS]:
        if _event_arrives(connection, events, seconds):
            break
        complaints += _upload_all(connection, client, transcripts, [])
    for event in events:
        event.unlink(missing_ok=True)
    if any(complaints):
        _record(connection, " ".join(filter(None, complaints)))
    else:
        connection.error_path.unlink(missing_ok=True)


def _upload_all(
    connection: Connection, client: Client, transcripts: Transcripts, named: list[Path]
) -> list[str]:
    """A file that the server fails on is tried again later, and does not hold up those behind it."""
    complaints, failure = [], None
    for path, size in transcripts.changed(named).items():
        try:
            complaints.append(_upload(connection, client, path))
            transcripts.note_sent(path, size)
        except Problem as problem:
            if problem.status != HTTPStatus.INTERNAL_SERVER_ERROR:
                raise
            failure = problem
    if failure:
        raise failure
    return complaints


def _upload(connection: Connection, client: Client, path: Path) -> str:
    """Sends what the server lacks. Returns what is wrong with the file, which no retry would mend."""
    if not connection.folder.exists() or not size_of(path):
        return ""
    unknown = UnknownRecords()
    try:
        for batch in uploads.batches(uploads.only_missing(client, uploads.read_file(path, unknown))):
            uploads.send(client, batch, live=True)
        uploads.send_unknown(client, unknown)
    except Problem as problem:
        if problem.status not in uploads.ABOUT_CONTENT:
            raise
        return f"{path}: {problem.detail}"
    return ""


def _transcripts(event: Path) -> list[Path]:
    with suppress(ValueError, OSError, RuntimeError):
        return transcripts_in(read_state(event))
    return []


def _record(connection: Connection, error: str) -> None:
    with suppress(FileNotFoundError):
        connection.error_path.write_text(f"{datetime.now():%Y-%m-%d %H:%M} {error}", "utf-8", "replace")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
