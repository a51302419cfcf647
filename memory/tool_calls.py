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
    r"|initial_wait|mode|shellId|detach"
)
# A stored call has an argument a line. Only known names count, so that a script's own "name: value" stays in it.
_ARGUMENT = re.compile(rf"^({'|'.join(_COMMAND + _FOLDER + _PURPOSE)}|{_OTHER}): ", re.MULTILINE)
_EXIT = re.compile(
    r"^(?:Exit code:?|Process exited with code|<returncode>) ?(-?\d{1,9})", re.MULTILINE | re.IGNORECASE
)
# Other tools state the exit code below the output.
_EXIT_BELOW = re.compile(r"^(?:Exit Code:|[<\[].{0,60} with exit code) (-?\d{1,9})", re.MULTILINE)
_EXIT_IN_JSON = re.compile(r'(?<!\\)"(?:exit_?[cC]ode|return_?code)": ?(-?\d{1,9})')
# These agents report a command's failure, and say nothing when it exits with 0.
_SILENT_ON_SUCCESS = ("claude-code", "gemini-cli")
_UNFINISHED = re.compile(
    r"^(?:Signal: [1-9]"
    r"|Command (?:is running|running|moved to|did not complete|was (?:\w+ )?(?:cancelled|backgrounded)))",
    re.MULTILINE,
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
    # Codex's `exec` takes JavaScript. The reader stores the commands that it ran as calls of their own.
    if not _SHELL.fullmatch(name) or (name.rpartition(".")[2] == "exec" and not re.match(r"\w+: ", rest)):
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


def outcome_of(kind: str, output: str, source: str) -> str:
    """`source` is the conversation's format. A result with no exit status shows no success."""
    if kind == Kind.TOOL_ERROR:
        return "failure"
    code = _EXIT.search(output[:500]) or _EXIT_BELOW.search(output[-500:])
    if not code and source not in _SILENT_ON_SUCCESS and output.startswith("{"):
        code = _EXIT_IN_JSON.search(output)
    if code:
        return "failure" if int(code[1]) else "success"
    return "success" if source in _SILENT_ON_SUCCESS and not _UNFINISHED.search(output) else "unknown"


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
