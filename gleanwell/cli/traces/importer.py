"""One run of `gleanwell traces import`: finds the files, sends them, and keeps the account."""

import os
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from core.errors import Problem
from gleanwell.cli.client import Client
from gleanwell.cli.output import count, say, warn
from gleanwell.cli.traces import uploads
from gleanwell.cli.traces.uploads import Batch
from traces.drift import UnknownRecords
from traces.records import SIDE_FILE
from traces.unpacking import EXPORTED_CHATS

SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj", ".gz", ".json.zst", ".jsonl.zst")
# What agents keep beside their transcripts.
SIDE_FILES = (".meta.json", "sessions-index.json", "logs.json")
# A folder that holds one of these is an agent's or an export's, and its other JSON files are side files.
MAIN_FILES = re.compile(
    rf"api_conversation_history\.json|events\.jsonl|.*\.messages\.json|chatSessions|{EXPORTED_CHATS.pattern}"
)
# Codes of problems that only a file of a known format has.
IN_KNOWN_FORMAT = ("unclear_csv", "not_utf8")
EMPTY = "It holds no message text."
# The JSON report names them all.
REASONS_NAMED = 6
FILES_NAMED = 10


@dataclass
class Report:
    # By the server's id, the number of new messages.
    added: dict[str, int] = field(default_factory=dict)
    # Stored messages that changed.
    corrected: int = 0
    failed: dict[Path, str] = field(default_factory=dict)
    # Files in a folder that are no transcripts, with the reason.
    skipped: dict[Path, str] = field(default_factory=dict)
    unknown: dict[Path, UnknownRecords] = field(default_factory=dict)
    empty: list[Path] = field(default_factory=list)
    purged: set[str] = field(default_factory=set)

    def as_json(self) -> dict[str, Any]:
        skipped = self.skipped | dict.fromkeys(self.empty, EMPTY)
        return {
            "conversations": list(self.added),
            "added": sum(self.added.values()),
            "corrected": self.corrected,
            "purged": sorted(self.purged),
            "failed": [{"path": str(path), "reason": reason} for path, reason in self.failed.items()],
            "skipped": [str(path) for path in skipped],
            "skip_reasons": {str(path): reason for path, reason in skipped.items()},
            "unknown_records": [
                {"path": str(path), **counted}
                for path, unknown in self.unknown.items()
                for counted in unknown.as_json()
            ],
        }

    def all_unknown(self) -> UnknownRecords:
        total = UnknownRecords()
        for unknown in self.unknown.values():
            for (format, type), number in unknown.counts.items():
                total.add(format, type, number)
        return total

    def show_problems(self) -> None:
        for reason, paths in _by_reason(self.failed).items():
            if len(paths) == 1:
                warn(f"{paths[0]}: {reason}")
            else:
                warn(f"{len(paths)} files failed. {reason}" + _listed(paths))
        if self.empty:
            warn(f"Skipped {count(len(self.empty), 'file')} with no message text." + _listed(self.empty))
        if self.unknown:
            files = count(len(self.unknown), "file")
            warn(f"{self.all_unknown()} Found in {files}:" + _listed(list(self.unknown)))
        if self.purged:
            say(f"Left out {count(len(self.purged), 'purged conversation')}.")
        skipped = list(_by_reason(self.skipped).items())
        for reason, paths in skipped[:REASONS_NAMED]:
            say(f"Skipped {count(len(paths), 'other file')}. {reason}" + _listed(paths))
        if rest := sum(len(paths) for _, paths in skipped[REASONS_NAMED:]):
            say(f"Skipped {count(rest, 'more file')} for other reasons, which --json lists.")


def _by_reason(reasons: dict[Path, str]) -> dict[str, list[Path]]:
    grouped: dict[str, list[Path]] = {}
    for path, reason in reasons.items():
        grouped.setdefault(reason, []).append(path)
    return grouped


def _listed(paths: list[Path]) -> str:
    lines = list(map(str, paths[:FILES_NAMED]))
    if len(paths) > FILES_NAMED:
        lines.append(f"and {len(paths) - FILES_NAMED:,} more, which --json lists")
    return "".join(f"\n  {line}" for line in lines)


def read_all(paths: Iterable[Path], report: Report) -> Iterator[tuple[Path, Batch]]:
    """A file that cannot be read goes into the report, and the rest go on."""
    for path, expected in _files(paths, report):
        unknown = UnknownRecords()
        try:
            empty = True
            for batch in uploads.batches(uploads.read_file(path, unknown)):
                empty = False
                yield path, batch
            if empty:
                report.empty.append(path)
        except Problem as problem:
            if not empty or problem.code in IN_KNOWN_FORMAT or (expected and problem.code != SIDE_FILE):
                report.failed[path] = problem.detail
            else:
                report.skipped[path] = problem.detail
        if unknown:
            report.unknown[path] = unknown


def import_all(client: Client, paths: Iterable[Path]) -> Report:
    report = Report()
    fatal = ""

    def send(path: Path, batch: Batch) -> None:
        nonlocal fatal
        if fatal:
            report.failed[path] = fatal
            return
        try:
            for stored in uploads.send(client, batch):
                if stored.get("purged"):
                    report.purged.add(stored["id"])
                    continue
                report.added[stored["id"]] = report.added.get(stored["id"], 0) + stored["added"]
                report.corrected += stored.get("corrected", 0)
        except Problem as problem:
            report.failed[path] = problem.detail
            fatal = "" if problem.status in (*uploads.ABOUT_CONTENT, 500) else problem.detail

    # The next batch is read while the server stores this one. One at a time keeps messages in order.
    with ThreadPoolExecutor(1) as pool:
        sending: Future[None] = pool.submit(lambda: None)
        for path, batch in read_all(paths, report):
            sending.result()
            sending = pool.submit(send, path, batch)
        sending.result()
    # The report names the unknown records even if the server cannot be told.
    with suppress(Problem):
        if not fatal:
            uploads.send_unknown(client, report.all_unknown())
    return report


def _files(paths: Iterable[Path], report: Report) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether it ought to be a transcript: it was named, or its name says so."""

    def unreadable(error: OSError) -> None:
        report.failed[Path(error.filename)] = f"Cannot read it: {error.strerror}."

    for path in paths:
        # Unlike Path.is_dir, this never raises.
        if not os.path.isdir(path):  # noqa: PTH112
            yield path, True
            continue
        owned: set[Path] = set()
        for folder, folders, names in os.walk(path, onerror=unreadable):
            if Path(folder).parent in owned or any(map(MAIN_FILES.fullmatch, names + folders)):
                owned.add(Path(folder))
            folders[:] = sorted(name for name in folders if name != ".git")
            for file in sorted(Path(folder, name) for name in names):
                if file.is_file():
                    yield file, _is_named_as_transcript(file, in_owned_folder=file.parent in owned)


def _is_named_as_transcript(file: Path, *, in_owned_folder: bool) -> bool:
    name = file.name.lower()
    if in_owned_folder and name.endswith(".json"):
        return bool(MAIN_FILES.fullmatch(name) or MAIN_FILES.fullmatch(file.parent.name))
    return name.endswith(SUFFIXES) and not name.endswith(SIDE_FILES)
