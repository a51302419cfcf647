"""Finding shell commands, and how they ended, among a conversation's tool calls. Imports no Django."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from core.redaction import redact
from core.speakers import Kind

# The tools that agents run commands with.
_SHELL = re.compile(
    r"(?:\w+[._])?(?:bash|shell|powershell|terminal|exec|run|cmd_?run|execute_?bash|run_terminal_cmd"
    r"|(?:bash|shell|exec|execute|run|run_shell|run_terminal)_?command|run_in_terminal)",
    re.IGNORECASE,
)
_COMMAND = ("command", "cmd", "keystrokes")
_FOLDER = ("workdir", "cwd", "directory", "dir_path", "working_directory")
_PURPOSE = ("description", "summary", "explanation", "justification")
_OTHER = (
    r"timeout\w*|\w+_ms|max_output_\w+|run_in_background|is_\w+|security_risk|thought|duration|login|tty|shell"
    r"|\w*_permissions|prefix_rule|dangerouslyDisableSandbox|blocking|hidden|reset|confirmation_state|kind"
)
# A stored call has an argument a line. Only known names count, so that a script's own "name: value" stays in it.
_ARGUMENT = re.compile(rf"^({'|'.join(_COMMAND + _FOLDER + _PURPOSE)}|{_OTHER}): ", re.MULTILINE)
_EXIT = re.compile(
    r"^(?:Exit code:?|Process exited with code|<returncode>) ?(-?\d+)", re.MULTILINE | re.IGNORECASE
)
_STILL_RUNNING = re.compile(
    r"^(?:Process running with session ID|Command running in background)", re.MULTILINE
)
_WALL_TIME = re.compile(r"^Wall time: (\d{1,6}(?:\.\d+)?) seconds", re.MULTILINE)


@dataclass(frozen=True)
class Turn:
    id: int
    speaker: str
    kind: str
    written_at: datetime


@dataclass(frozen=True)
class Call:
    command: str
    folder: str
    purpose: str


def exchanges(turns: Sequence[Turn]) -> Iterator[list[tuple[Turn, Turn | None]]]:
    """Each run of calls, with their results. Results are stored without their call's id, so order must tell.

    Where their number differs from that of the calls, none is paired: no outcome is better than another's.
    """
    calls: list[Turn] = []
    results: list[Turn] = []
    for turn in [*turns, None]:
        if turn and turn.kind in (Kind.TOOL_RESULT, Kind.TOOL_ERROR):
            results.append(turn)
            continue
        is_call = turn is not None and turn.kind == Kind.TOOL_CALL
        if results or not is_call:
            if calls:
                paired: Sequence[Turn | None] = results if len(results) == len(calls) else [None] * len(calls)
                yield list(zip(calls, paired, strict=True))
            calls, results = [], []
        if turn and is_call:
            calls.append(turn)


def call_in(text: str) -> Call | None:
    name, _, rest = text.partition("\n")
    if not _SHELL.fullmatch(name):
        return None
    bare, *parts = _ARGUMENT.split(rest)
    arguments: dict[str, str] = {}
    for key, value in zip(parts[::2], parts[1::2], strict=True):
        arguments.setdefault(key, value.strip())
    command, folder, purpose = (
        next((arguments[key] for key in keys if key in arguments), "")
        for keys in (_COMMAND, _FOLDER, _PURPOSE)
    )
    command = _as_line(command or ("" if re.match(r"\w+: ", bare) else bare.strip()))
    return Call(command, folder, purpose) if command else None


def outcome_of(kind: str, output: str) -> str:
    if code := _EXIT.search(output[:500]) or (output.startswith("Command: ") and _EXIT.search(output)):
        return "success" if int(code[1][:10]) == 0 and kind != Kind.TOOL_ERROR else "failure"
    if kind == Kind.TOOL_ERROR:
        return "failure"
    return "unknown" if _STILL_RUNNING.search(output[:500]) else "success"


def duration_of(call: Turn, result: Turn, output: str) -> int | None:
    """In milliseconds. Where the tool does not say, it includes any wait for the person's permission."""
    if stated := _WALL_TIME.search(output[:500]):
        return round(float(stated[1]) * 1000)
    return max(0, round((result.written_at - call.written_at).total_seconds() * 1000)) or None


def _as_line(command: str) -> str:
    """Codex gives a list, such as ["bash", "-lc", "make test"]."""
    with suppress(ValueError, RecursionError):
        words = json.loads(command) if command.startswith('["') else None
        if words and all(isinstance(word, str) for word in words):
            # Escapes may have hidden a NUL, half a surrogate pair or a secret from the cleaning at intake.
            return redact(words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else shlex.join(words))
    return command
