"""A CSV of chat messages as a spreadsheet saves it: a header, then a message a row."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice, pairwise

from core.errors import Invalid
from core.speakers import Speaker
from traces import derived
from traces.assembly import title_of
from traces.cleaning import label
from traces.dates import UnclearDate, read_times
from traces.decoding import said
from traces.records import MAX_RECORD_BYTES
from traces.roles import speaker_named
from traces.shapes import ParsedConversation, ParsedMessage
from traces.unpacking import OPENING_BYTES

GENERIC = True
DELIMITERS = ",;\t|"
LINES_ABOVE_HEADER = 30
# Column names, in lower case and without spaces or punctuation.
ROLE = re.compile(
    r"(message|user)?(role|type)|(speaker|sender|author|participant|actor)(role|type)?|from|who"
)
TEXT = re.compile(r"(message|chat)?(content|text|body)|message|msg|utterance")
_CHAT = "(conversation|convo?|session|thread|chat|dialog|dialogue|ticket|case)"
# The first of these that a sheet has tells its conversations apart.
CONVERSATION = (
    re.compile("conversationid"),
    re.compile(rf"{_CHAT}(id|uuid|key|no|num|number)?|externalid"),
    re.compile(r"(interaction|transcript|call|contact|episode)(id|uuid)"),
    re.compile(rf"{_CHAT}(title|name)"),
)
TIME = re.compile(
    r"(message)?(timestamp|datetime|date|time|ts|(created|sent|written)(at|on|date|time)?)(utc)?"
)
# What sheets call the side that answers, besides the roles that every format knows.
ANSWERING = ("support", "staff", "rep", "representative", "advisor", "chatgpt", "claude", "gemini", "copilot")
# An id with fewer, such as "1" or "chat-7", may stand for another conversation in the next file.
DIGITS_OF_A_UNIQUE_ID = 5


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]


def recognises_text(opening: str) -> bool:
    return _find_header(opening) is not None


def parse_text(text: str) -> Iterator[ParsedConversation]:
    """A file that is unclear anywhere is refused whole, as mending it could rename its conversations."""
    try:
        yield from _conversations(*_table(text))
    except Invalid as problem:
        # Many tables that are no chat have a role and a message, and a folder's import skips them.
        cells = re.split(f'[{DELIMITERS}"\\n]', text[:OPENING_BYTES])
        if not {Speaker.HUMAN, Speaker.AGENT} <= set(map(_speaker, cells)):
            problem.code = "not_a_transcript"
        raise


def _conversations(names: list[str], rows: list[Row]) -> Iterator[ParsedConversation]:
    text_column = _only(_columns(TEXT, names, rows), names, "the message")
    rows = [row for row in rows if text_column is not None and row.cells[text_column]]
    if text_column is None or not rows:
        return
    speakers = _speakers(names, rows)
    id_column = _conversation_column(names, rows)
    conversations: dict[str, list[list[ParsedMessage]]] = defaultdict(list)
    external_id = ""
    for row, speaker, time in zip(rows, speakers, _times(names, rows), strict=True):
        # A merged cell is saved in its first row only. A number may be saved as 1.0.
        external_id = "" if id_column is None else row.cells[id_column].removesuffix(".0") or external_id
        if messages := said(speaker, row.cells[text_column]):
            for message in messages:
                message.written_at = time
            conversations[external_id].append(messages)
    for external_id, turns in conversations.items():
        messages = [message for turn in _oldest_first(turns) for message in turn]
        if sum(map(str.isdigit, external_id)) >= DIGITS_OF_A_UNIQUE_ID:
            yield ParsedConversation(external_id, "csv", messages)
        else:
            title = ": ".join(filter(None, [external_id, title_of(messages)]))
            yield ParsedConversation(derived.name(messages, external_id), "csv", messages, title)


def _find_header(text: str) -> tuple[int, str] | None:
    """The number of lines above the header, and the delimiter."""
    for above, line in enumerate(islice(io.StringIO(text), LINES_ABOVE_HEADER + 1)):
        for delimiter in DELIMITERS:
            names = list(map(_name, line.split(delimiter)))
            # A line that starts with a bar belongs to a Markdown table.
            if any(map(ROLE.fullmatch, names)) and any(map(TEXT.fullmatch, names)) and line[0] != "|":
                return above, delimiter
        # A code block below some text is an example in a document.
        if above and line.startswith("```"):
            break
    return None


def _name(cell: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", cell).lower())


def _table(text: str) -> tuple[list[str], list[Row]]:
    """The columns' names, and the rows below, each as long as the header."""
    above, delimiter = _find_header(text) or (0, ",")
    csv.field_size_limit(MAX_RECORD_BYTES)
    lines = islice(io.StringIO(text), above, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, line = [], above + 1
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                rows.append(Row(line, stripped))
            line = above + reader.line_num + 1
    except csv.Error:
        raise _unclear(
            line, "has a quotation mark that is not closed, or not doubled inside a cell."
        ) from None
    header = rows[0].cells
    for row in rows:
        if any(row.cells[len(header) :]):
            raise _unclear(row.line, f"has more cells than the header. Quote text that holds {delimiter!r}.")
        row.cells.extend([""] * (len(header) - len(row.cells)))
    return list(map(_name, header)), [row for row in rows if row.cells != header]


def _columns(pattern: re.Pattern[str], names: list[str], rows: list[Row]) -> list[int]:
    named = (column for column, name in enumerate(names) if pattern.fullmatch(name))
    return [column for column in named if any(row.cells[column] for row in rows)]


def _only(columns: list[int], names: list[str], meaning: str) -> int | None:
    if len(columns) > 1:
        listed = " and ".join(names[column] for column in columns[:2])
        raise Invalid(f"The columns {listed} could each hold {meaning}. Rename one.", code="unclear_csv")
    return columns[0] if columns else None


def _speaker(role: str) -> Speaker | None:
    """The last word decides in a role such as "Support Agent"."""
    last_word = _name(role.strip().rpartition(" ")[2])
    return speaker_named(_name(role)) or (
        Speaker.AGENT if last_word in ANSWERING else speaker_named(last_word)
    )


def _speakers(names: list[str], rows: list[Row]) -> list[Speaker]:
    """From the column with the most known roles. Another, such as `author`, may hold people's names."""
    candidates = {
        column: [_speaker(row.cells[column]) for row in rows]
        for column, name in enumerate(names)
        if ROLE.fullmatch(name)
    }
    column = min(candidates, key=lambda column: (candidates[column].count(None), names[column] != "role"))
    speakers = candidates[column]
    if None in speakers:
        row = rows[speakers.index(None)]
        role = (
            f'has the unknown role "{label(row.cells[column], 40)}"' if row.cells[column] else "has no role"
        )
        raise _unclear(row.line, f"{role}. Use user, assistant, tool or system.")
    if not {Speaker.HUMAN, Speaker.AGENT} & set(speakers):
        raise Invalid("Not a transcript: no row is a user's or an assistant's.", code="not_a_transcript")
    return [speaker for speaker in speakers if speaker]


def _conversation_column(names: list[str], rows: list[Row]) -> int | None:
    for pattern in CONVERSATION:
        if columns := _columns(pattern, names, rows):
            return _only(columns, names, "the conversation's id")
    # A plain `id` is the message's, unless neighbouring rows share it.
    ids = [row.cells[names.index("id")] for row in rows] if "id" in names else []
    return names.index("id") if any(above and above == below for above, below in pairwise(ids)) else None


def _times(names: list[str], rows: list[Row]) -> list[datetime | None]:
    columns = _columns(TIME, names, rows)
    by_name = {names[column]: column for column in columns}
    chosen = [by_name["date"], by_name["time"]] if by_name.keys() == {"date", "time"} else columns[:1]
    spellings = [" ".join(row.cells[column] for column in chosen).strip() for row in rows]
    try:
        return read_times(spellings)
    except UnclearDate as error:
        line = rows[spellings.index(error.spelling)].line
        advice = "Write times like 2026-03-01 14:30."
        raise _unclear(line, f'holds "{label(error.spelling, 40)}", which {error}. {advice}') from None


def _oldest_first(turns: list[list[ParsedMessage]]) -> list[list[ParsedMessage]]:
    times = [time for turn in turns if (time := turn[0].written_at)]
    if len(times) < len(turns):
        return turns
    # In a sheet sorted newest first, rows of the same minute are in reverse too.
    order = range(len(turns))[:: -1 if times[0] > times[-1] else 1]
    return [turns[place] for place in sorted(order, key=times.__getitem__)]


def _unclear(line: int, complaint: str) -> Invalid:
    return Invalid(f"Line {line} {complaint}", code="unclear_csv")
