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
FIRST_PROMPT = re.compile(r"(?:^####.*\n?)+", re.MULTILINE)
RUNNING = "Running "
# Commands whose argument is a prompt.
ASKING = re.compile(r"/(?:ask|code|architect|context|help|ok)\s+")
# Other commands, and the prompts that Aider writes itself.
NOT_TYPED = ("/", "!", "# Fix any errors below", "I ran this command:", "I've written your instructions in")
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
    sample = TOKEN_COUNT.search(body) or FIRST_PROMPT.search(body)
    return not (sample and sample[0].rstrip("\n").endswith(LINE_BREAK))


def _blocks(body: str) -> list[Block]:
    lines = body.split("\n")
    trimmed = _is_trimmed(body)
    counts_tokens = TOKEN_COUNT.search(body)
    blocks = [Block(Writer.NOTE, [])]
    fenced = in_long_note = False
    for before, line, after in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        marked, last = MARKED.match(line), blocks[-1]
        writer = {"####": Writer.PROMPT, ">": Writer.NOTE}[marked[1]] if marked else Writer.REPLY
        if in_long_note:
            writer, marked = Writer.NOTE, None
        elif last.writer is Writer.REPLY and marked:
            if trimmed:
                # Where Aider counts tokens, it does so after every reply.
                ends_reply = not fenced and (
                    bool(TOKEN_COUNT.match(line)) or not counts_tokens or "^C" in line
                )
            else:
                ends_reply = line.endswith(LINE_BREAK) and (not after.strip() or bool(MARKED.match(after)))
            if not ends_reply or before.strip():
                writer, marked = Writer.REPLY, None
        elif not line.strip() and last.writer is not Writer.REPLY:
            continue
        elif marked and not trimmed and not line.endswith(LINE_BREAK) and not before.strip():
            writer, marked = Writer.REPLY, None
        # Only the first line of a note is marked, and only its last has the spaces.
        in_long_note = writer is Writer.NOTE and not trimmed and not line.endswith(LINE_BREAK)
        if writer is not last.writer or (writer is Writer.PROMPT and not before.strip()):
            blocks.append(Block(writer, []))
            fenced = False
        fenced ^= line.lstrip().startswith("```")
        blocks[-1].lines.append((marked[2] or "").rstrip() if marked else line)
    return blocks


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
