"""Aider's `.aider.chat.history.md`: every session in a repository, each under a heading.

Prompts start with `####` and Aider's own notes with `>`. A reply can hold headings and quotations as well,
but Aider ends its own lines with two spaces.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from core.speakers import Speaker
from traces.assembly import fingerprint, stamped
from traces.decoding import said, tool_call, tool_result
from traces.shapes import ParsedConversation, ParsedMessage

HEADING = re.compile(r"^# aider chat started at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)[ \t]*$", re.MULTILINE)
MARKED = re.compile(r"(####|>)(?:\s(.*)|$)")
LINE_BREAK = "  "
TOKEN_COUNT = re.compile(r"^> Tokens: .*", re.MULTILINE)
AFTER_A_REPLY = re.compile(r"> (?:Tokens: |\^C |Applied edit to |.*(?:\(Y\)es/\(N\)o|\[Y/n\]))")
FIRST_PROMPT = re.compile(r"(?:^####.*\n?)+", re.MULTILINE)
RUNNING = "Running "
# Commands whose argument is a prompt.
ASKING = re.compile(r"/(?:ask|code|architect|context|help|ok)\s+")
# Other commands, and the prompts that Aider writes itself.
NOT_TYPED = (
    *("/", "!", "# Fix any errors below", "# Question: "),
    *("I ran this command:", "I've written your instructions in"),
)
SCRIPTED = re.compile(r"^> .*aider.* (?:--message|--message-file|--msg|-m(?! aider)|-f)[ =]", re.MULTILINE)
NOISE = re.compile(r"Tokens: |Cost: |.*\(Y\)es/\(N\)o|\^C ")
REASONING = re.compile(r"\A<(thinking-content-\w+)>.*?</\1>", re.DOTALL)


class Writer(Enum):
    PROMPT = auto()
    NOTE = auto()
    REPLY = auto()


@dataclass
class Block:
    writer: Writer
    lines: list[str]


def recognises_text(opening: str) -> bool:
    heading = HEADING.search(opening)
    return heading is not None and "```" not in opening[: heading.start()]


def parse_text(text: str) -> Iterator[ParsedConversation]:
    _, *sessions = HEADING.split(text)
    for started, body in zip(sessions[::2], sessions[1::2], strict=True):
        blocks = _blocks(body)
        # What comes before the first prompt is the banner.
        start = next((place for place, block in enumerate(blocks) if block.writer is Writer.PROMPT), None)
        if start is None:
            continue
        banner = body.partition("\n####")[0]
        scripted = any(SCRIPTED.match(line[:2000]) for line in banner.split("\n"))
        decoded = _decode(blocks[start:], Speaker.SYSTEM if scripted else Speaker.HUMAN)
        messages = [
            message for key, some in enumerate(decoded) for message in stamped(some, str(key), started)
        ]
        yield ParsedConversation(f"aider-{fingerprint(started, blocks[start].lines)}", "aider", messages)


def _is_trimmed(body: str) -> bool:
    """Editors and commit hooks remove the spaces from the ends of lines."""
    prompt = FIRST_PROMPT.search(body)
    return not (prompt and prompt[0].rstrip("\n").endswith(LINE_BREAK))


def _blocks(body: str) -> list[Block]:
    lines = body.split("\n")
    blocks = [Block(Writer.NOTE, [])]
    written = _trimmed_lines(lines) if _is_trimmed(body) else _intact_lines(lines)
    for before, (writer, text) in zip(["", *lines], written, strict=False):
        last = blocks[-1].writer
        if writer is Writer.REPLY and last is not Writer.REPLY and not text.strip():
            continue
        if writer is not last or (writer is Writer.PROMPT and not before.strip()):
            blocks.append(Block(writer, []))
        blocks[-1].lines.append(text)
    return blocks


def _unmarked(line: str) -> tuple[Writer, str]:
    if not (marked := MARKED.match(line)):
        return Writer.REPLY, line
    return Writer.NOTE if marked[1] == ">" else Writer.PROMPT, (marked[2] or "").rstrip()


def _intact_lines(lines: list[str]) -> Iterator[tuple[Writer, str]]:
    """Each line's writer and text. Only the first line of a note is marked, and only its last has the spaces."""
    in_reply = in_long_note = False
    for before, line, after in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        has_spaces = line.endswith(LINE_BREAK) and bool(line.strip())
        if in_long_note:
            in_long_note = not has_spaces
            yield Writer.NOTE, line
            continue
        writer, text = _unmarked(line)
        if before.strip():
            is_aiders = not in_reply
        else:
            is_followed_by_text = in_reply and after.strip() and not MARKED.match(after)
            # A token count may have the cost on a second line.
            is_aiders = (has_spaces and not is_followed_by_text) or bool(TOKEN_COUNT.match(line))
        if not is_aiders:
            writer, text = Writer.REPLY, line
        if line.strip():
            in_reply = writer is Writer.REPLY
        in_long_note = writer is Writer.NOTE and not has_spaces
        yield writer, text


def _trimmed_lines(lines: list[str]) -> Iterator[tuple[Writer, str]]:
    """Where Aider counts tokens, it does so after a reply. Elsewhere any mark outside code ends a reply."""
    counts_tokens = any(map(TOKEN_COUNT.match, lines))
    in_reply = fenced = False
    blank_lines = 0
    for line in lines:
        writer, text = _unmarked(line)
        # A prompt that follows a reply directly has two blank lines above it.
        is_aiders = AFTER_A_REPLY.match(line) or (writer is Writer.PROMPT and blank_lines > 1)
        if in_reply and not is_aiders and (counts_tokens or fenced or not blank_lines):
            writer, text = Writer.REPLY, line
        elif not in_reply and line.startswith("Cost: "):
            writer = Writer.NOTE
        blank_lines = 0 if line.strip() else blank_lines + 1
        in_reply = in_reply if blank_lines else writer is Writer.REPLY
        fenced = in_reply and fenced != line.lstrip().startswith("```")
        yield writer, text


def _decode(blocks: list[Block], prompter: Speaker) -> Iterator[list[ParsedMessage]]:
    latest = ""
    for block in blocks:
        text = "\n".join(block.lines).strip()
        if block.writer is Writer.NOTE:
            yield _notes(block.lines)
        elif block.writer is Writer.REPLY:
            latest = REASONING.sub("", text).strip()
            yield said(Speaker.AGENT, latest)
        else:
            prompt = text[command.end() :] if (command := ASKING.match(text)) else text
            # Aider logs /ask's prompt again, and the architect's reply as the editor's prompt.
            if prompt.split() != latest.split() and prompt != "<blank>":
                yield said(Speaker.SYSTEM if prompt.startswith(NOT_TYPED) else prompter, prompt)
            latest = prompt if command else ""


def _notes(lines: list[str]) -> list[ParsedMessage]:
    """The calls come last, as the file does not hold their output."""
    offered = any(line.startswith("Run shell command") for line in lines)
    notes, calls = [], []
    for line in lines:
        if offered and line.startswith(RUNNING):
            calls.append(tool_call("shell", {"command": line.removeprefix(RUNNING)}))
        elif not NOISE.match(line):
            notes.append(line)
    return tool_result("\n".join(notes).strip()) + calls
