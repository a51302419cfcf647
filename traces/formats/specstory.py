"""SpecStory's Markdown, in `.specstory/history`. Each turn is under a header such as `_**User (time)**_`."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from core.speakers import Kind, Speaker
from traces.assembly import fingerprint, reassigned, stamped
from traces.dates import read_time
from traces.decoding import said
from traces.formats import specstory_replies as replies
from traces.injected import INTERRUPTED
from traces.shapes import ParsedConversation, ParsedMessage

SOURCE = "specstory"
# A session has its agent's id. The prefix tells these messages from those of the agent's own transcript.
KEY_PREFIX = "specstory/"
# The oldest files head a tool's section with `_****_`.
HEADER = re.compile(
    r"^_\*\*(?:(User|Assistant|Agent)( - [\w -]{1,40}?)?(?: \((.{0,200})\))?)?\*\*_[ \t]*$", re.MULTILINE
)
SESSION = re.compile(r"^<!-- (?:[\w .+-]{1,40} )?Session ([\w.:-]+)(?: \((.{0,60})\))? -->", re.MULTILINE)
TITLE = re.compile(r"##? (.{1,300}) \((\d[^()]{7,40})\)")
TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d\S*")
RULE = "---"
IMAGE_NOTE = re.compile(r"^User provided an image \([\w/+.-]+\)\.$", re.MULTILINE)
# Opens a slash command that Claude Code expands into a prompt. The other commands open with their name.
EXPANDED_COMMAND = "<command-message>"


@dataclass
class Turn:
    header: re.Match[str]
    # The text between rules.
    sections: list[list[str]] = field(default_factory=lambda: [[]])


@dataclass
class Chat:
    title: str = ""
    started: str = ""
    turns: list[Turn] = field(default_factory=list)


def recognises_text(opening: str) -> bool:
    header = HEADER.search(opening)
    return header is not None and header[1] is not None and "```" not in opening[: header.start()]


def parse_text(text: str) -> Iterator[ParsedConversation]:
    chats = [chat for chat in _chats(text.split("\n")) if chat.turns]
    session = SESSION.search(HEADER.split(text, maxsplit=1)[0]) if len(chats) == 1 else None
    for chat in chats:
        started = (session and session[2]) or chat.started
        time = read_time(started.replace("_", " ")) or read_time(chat.started)
        messages = list(_messages(chat.turns, time))
        opening = [(message.text, message.written_at) for message in messages[:1]]
        external_id = session[1] if session else f"{SOURCE}-{fingerprint(started, opening)}"
        yield ParsedConversation(
            external_id, SOURCE, messages, "" if chat.title == "Untitled" else chat.title
        )


def _chats(lines: list[str]) -> list[Chat]:
    """A file that was saved by hand may hold several."""
    chats, fence, before = [Chat()], "", RULE
    in_tools = replies.lines_in_tools(lines)
    for number, line in enumerate(lines):
        turns, bare = chats[-1].turns, line.strip()
        if number in in_tools and turns:
            turns[-1].sections[-1].append(line)
        # After a rule a header counts even in a code block, as a message may leave one open.
        elif (header := HEADER.match(line)) and (not fence or before == RULE):
            turns.append(Turn(header))
            fence = ""
        elif (title := TITLE.fullmatch(bare)) and (
            not turns or _opens_chat(before, lines[number + 1 : number + 5])
        ):
            chats.append(Chat(title[1], title[2]))
        elif turns and bare == RULE and not fence and turns[-1].header[1] != "User":
            turns[-1].sections.append([])
        elif turns and not bare.startswith("<!-- message-id: "):
            turns[-1].sections[-1].append(line)
            fence = replies.fence_after(line, fence)
        before = bare or before
    return chats


def _opens_chat(before: str, following: list[str]) -> bool:
    header = HEADER.match("\n".join(following).lstrip())
    return before == RULE and header is not None and header[1] == "User"


def _messages(turns: list[Turn], time: datetime | None) -> Iterator[ParsedMessage]:
    seen: Counter[str] = Counter()
    previous, previous_time = "", time
    for turn in turns:
        role, marker, details = turn.header.groups("")
        if stated := TIME.search(details):
            time = read_time(stated[0]) or time
        for section in turn.sections:
            text = "\n".join(section).strip().removesuffix(RULE).strip()
            if role == "User":
                messages = _prompt(text, previous, at_same_time=time == previous_time)
            else:
                messages = list(replies.decode(text))
            previous, previous_time = text, time
            if "sidechain" in marker:
                reassigned(messages, Speaker.AGENT, Kind.DELEGATION)
            digest = fingerprint(role, text)
            seen[digest] += 1
            yield from stamped(messages, f"{KEY_PREFIX}{digest}/{seen[digest]}", time and time.isoformat())


def _prompt(text: str, previous: str, *, at_same_time: bool) -> list[ParsedMessage]:
    if previous.startswith(EXPANDED_COMMAND) and at_same_time:
        return said(Speaker.SYSTEM, text)
    messages = said(Speaker.HUMAN, IMAGE_NOTE.sub("", text).strip())
    return (
        reassigned(messages, Speaker.HUMAN, Kind.CORRECTION) if previous.startswith(INTERRUPTED) else messages
    )
