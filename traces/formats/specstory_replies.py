"""An agent's turn in SpecStory's Markdown: its words, its reasoning, and tools with their output."""

import html
import re
from collections.abc import Iterator

from core.speakers import Speaker
from traces.answers import answered, answers_in
from traces.decoding import said, tool_call, tool_result
from traces.formats.claude_code import REFUSALS, refusal
from traces.shapes import ParsedMessage

_FENCE = re.compile(r" {0,3}(`{3,})([^`]*)")
_OPENING = re.compile(r"^(?:<(think|tool-use)\b[^<>\n]{0,300}>|(?=Tool use: \*\*))", re.MULTILINE)
_NAME = re.compile(r'data-tool-name="([^"]{1,200})"|Tool use: \*\*([^*\n]{1,200})\*\*')
_SUMMARY = re.compile(r"(?:<summary>|^)Tool use: \*\*[^*\n]{1,200}\*\*[ •]*(.*)", re.MULTILINE)
_MARKUP = re.compile(r"</?(?:details|summary|tool-use)\b[^<>\n]{0,300}>")
_SHELL = re.compile(
    r"bash|shell(_command)?|exec_command|run_(terminal_\w+|shell_command|in_terminal)", re.IGNORECASE
)
_COMMAND = re.compile(
    r"^(?:```(?:bash|sh|shell|zsh|powershell)\n((?s:.*?))(?:\n```|\Z)|`([^`\n]+)`$)", re.MULTILINE
)
# A tool's input above its output: under a heading, or on one line that ends in code.
_INPUT = re.compile(r"\*\*Input:\*\*((?s:.*?))\n\*\*Result:\*\*|(.*`)\n\n(?=```)")
# How the oldest files open a section that a tool wrote.
_OUTPUT = ("<details>", "Read file: ")
_COMMAND_AND_OUTPUT = re.compile(r"```bash\n((?:(?!```).)*)\n```\n\n```\n((?:(?!```).)*)```", re.DOTALL)


def fence_after(line: str, fence: str) -> str:
    """The code fence that is open after this line, given the one before it."""
    if not (found := _FENCE.fullmatch(line)):
        return fence
    if not fence:
        return found[1]
    return "" if found[1].startswith(fence) and not found[2].strip() else fence


def lines_in_tools(lines: list[str]) -> set[int]:
    """The lines of tool elements that close. Their output may hold anything, even another chat."""
    inside: set[int] = set()
    start = None
    for number, line in enumerate(lines):
        if line.startswith("<tool-use "):
            start = number
        if start is not None and line.rstrip().endswith("</tool-use>"):
            inside.update(range(start, number + 1))
            start = None
    return inside


def decode(text: str) -> Iterator[ParsedMessage]:
    if text.startswith(_OUTPUT):
        yield from _tool(text)
        return
    if ran := _COMMAND_AND_OUTPUT.fullmatch(text):
        yield tool_call("shell", {"command": ran[1]})
        yield from tool_result(ran[2].strip())
        return
    position = 0
    while opening := _OPENING.search(text, position):
        yield from said(Speaker.AGENT, text[position : opening.start()].strip())
        closing = f"</{opening[1]}>" if opening[1] else "\nTool use: **"
        end = text.find(closing, opening.end())
        end = len(text) if end < 0 else end
        if opening[1] != "think":
            yield from _tool(text[opening.start() : end])
        position = end + len(closing) if opening[1] else end + 1
    yield from said(Speaker.AGENT, text[position:].strip())


def _tool(text: str) -> Iterator[ParsedMessage]:
    named, summary = _NAME.search(text), _SUMMARY.search(text)
    output = _MARKUP.sub("", text[summary.end() :] if summary else text).strip()
    if named:
        name = named[1] or named[2]
        arguments = html.unescape(_MARKUP.sub("", summary[1])).strip() if summary else ""
        if _SHELL.fullmatch(name) and (command := _COMMAND.search(arguments) or _COMMAND.search(output)):
            yield tool_call(name, {"command": command[1] or command[2]})
            output = output[command.end() :].strip() if command.string is output else output
        elif not arguments and (given := _INPUT.match(output)):
            yield tool_call(name, (given[1] or given[2] or "").strip())
            output = output[given.end() :].strip()
        else:
            yield tool_call(name, arguments)
    result = _last_block(output)
    # SpecStory keeps Claude Code's wording of what the person decided.
    if result.startswith(REFUSALS):
        yield from refusal(result)
    elif named and "AskUserQuestion" in named.groups() and (answers := answers_in(result)):
        yield from answered(answers)
    else:
        is_only_block = output.startswith("```") and output.count("```") == 2
        yield from tool_result(result if is_only_block else output, failed="**Error:**" in output)


def _last_block(output: str) -> str:
    """What the code block at the end holds. A tool's input may stand before it."""
    if not output.endswith("\n```"):
        return output
    return output.removesuffix("\n```").rpartition("```")[2].partition("\n")[2]
