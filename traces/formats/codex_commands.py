"""The shell commands that a script in Codex's `exec` tool ran, each as a call and a result of its own.

Later versions log each command with its exit code. For earlier ones, the script and its output must tell.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any
from urllib.parse import unquote

from traces.command_results import command_result
from traces.decoding import output_text, tool_call, tool_result
from traces.loose import Record, as_id, as_record, as_records, as_text, dig, first, unwrap
from traces.shapes import ParsedMessage

SHELL_TOOLS = ("tools.exec_command", "tools.shell_command")
REJECTED = "Rejected, and not run."
_ARGUMENTS = ("cmd", "command", "workdir", "justification")
_QUOTES = ('"', "'", "`")
# A comment, a string, a dotted name or one sign. An unclosed comment or string runs to the end.
_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|(["'`])(?:(?!\1)[^\\]|\\.)*+\1?|[\w.$]+|\S""",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


class Scripts:
    def __init__(self) -> None:
        # By call id, the running scripts of which no command has been logged.
        self.unlogged: dict[str, str] = {}
        self.direct_calls: set[str] = set()

    def start(self, call_id: str, call: Record) -> None:
        if call.get("name") == "exec" and call.get("type") == "custom_tool_call":
            self.unlogged[call_id] = as_text(call.get("input"))
        else:
            self.direct_calls.add(call_id)

    def logged(self, event: Record) -> list[ParsedMessage]:
        """From a `CommandExecution` item or an `exec_command_end` event."""
        if as_id(first(event, "id", "call_id")) in self.direct_calls or event.get("source") == "user_shell":
            return []
        self.unlogged.clear()
        return _logged_command(event)

    def finish(self, call_id: str, output: Any) -> list[ParsedMessage]:
        script = self.unlogged.pop(call_id, "")
        return _scripted_commands(script, output, call_id) if script else []


def _logged_command(event: Record) -> list[ParsedMessage]:
    arguments = {"cmd": event.get("command")}
    match event.get("command"):
        case [_, *_, "-c" | "-lc" | "-Command", str(line)]:
            arguments["cmd"] = line
    if folder := as_text(event.get("cwd")):
        arguments["workdir"] = unquote(folder[7:]) if folder.startswith("file://") else folder
    call_id = first(event, "id", "call_id")
    call = tool_call("exec_command", arguments, call_id)
    if event.get("status") == "declined":
        return [call, *tool_result(REJECTED, call_id)]
    match event.get("duration"):
        case {"secs": int(whole), "nanos": int(nanos)} if (
            max(whole, nanos) < 10**9 and min(whole, nanos) >= 0
        ):
            seconds: float | None = whole + nanos / 10**9
        case _:
            seconds = None
    return [call, *command_result(event.get("aggregated_output"), call_id, event.get("exit_code"), seconds)]


def _scripted_commands(script: str, output: Any, call_id: str) -> list[ParsedMessage]:
    """The commands that stand in the script as plain strings. They have an exit code if it printed theirs."""
    calls, results = list(_shell_calls(script)), _printed_results(output)
    messages = []
    for number, arguments in enumerate(calls):
        if not arguments.keys() & {"cmd", "command"}:
            continue
        command_id = f"{call_id}/{number}"
        messages.append(tool_call("exec_command", arguments, command_id))
        if len(results) == len(calls):
            result = results[number]
            messages += command_result(
                result["output"], command_id, result.get("exit_code"), result.get("wall_time_seconds")
            )
        else:
            # The output of a script with several commands cannot be divided among them.
            printed = output_text(output).partition("\nOutput:\n")[2] or output_text(output)
            messages += tool_result(printed if len(calls) == 1 else "No exit code was logged.", command_id)
    return messages


def _printed_results(output: Any) -> list[Record]:
    """What `exec_command` returned, where the script printed that whole, alone or in a list."""
    texts = [block.get("text") for block in as_records(output)] or [as_text(output)]
    values = (unwrap(line) for text in texts for line in _documents(as_text(text)))
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    # `Promise.allSettled` puts each result under `value`.
    results = (as_record(dig(item, "value") or item) for item in items)
    return [
        result for result in results if "output" in result and result.keys() & {"exit_code", "session_id"}
    ]


def _documents(text: str) -> list[str]:
    return [text] if unwrap(text) is not text else text.splitlines()


def _shell_calls(script: str) -> Iterator[dict[str, str]]:
    """For each call of a shell tool, those of its arguments that are written as plain strings."""
    tokens = (found[0] for found in _TOKEN.finditer(script) if not found[0].startswith(("//", "/*")))
    for name, sign in pairwise(tokens):
        if name in SHELL_TOOLS and sign == "(":
            yield _arguments(tokens)


def _arguments(tokens: Iterator[str]) -> dict[str, str]:
    """Reads up to the end of the call."""
    arguments: dict[str, str] = {}
    field: list[str] = []
    depth = 0
    for token in tokens:
        if depth == 1 and token in (",", "}"):
            match field:
                case ["{" | ",", name, ":", value] if _is_plain_string(value):
                    arguments[name.strip("\"'")] = _ESCAPE.sub(_unescaped, value[1:-1])
            field = []
        field.append(token)
        depth += (token in ("{", "[", "(")) - (token in ("}", "]", ")"))
        if depth < 0:
            break
    return {name: arguments[name] for name in _ARGUMENTS if name in arguments}


def _is_plain_string(token: str) -> bool:
    return token.startswith(_QUOTES) and not (token[0] == "`" and re.search(r"(?<!\\)\$\{", token))


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else _ESCAPED.get(escape[2], escape[2])
