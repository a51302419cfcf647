"""The secret columns of a table: Markdown, CSV, TSV, a database's output, or SQL's INSERT."""

import re
from collections.abc import Iterator
from functools import cache

from core.redaction import lookalikes, names, passwords, randomness
from core.redaction.names import Kind
from core.redaction.patterns import BREAK, MARGIN, Pattern, Span, line_start

# "pass" alone ends many a line of test results, so a border must stand before it. Other languages' words are
# looked for only there too, which keeps the search quick.
_AFTER_BORDER = rf"""(?:[|\t,;]|  ) ?[\\"*]*(?:(?-i:[Pp]ass)|{names.FOREIGN_PASSWORD})"""
_NAME = rf"(?i:pass(?:word|wd|phrase|code)|pwd?|_pass|secret|token|key|\bpin|{_AFTER_BORDER})"
_WRAPPING = r"""[*`"\\]*"""
TRIGGER = (
    rf"{_NAME}{_WRAPPING}(?: *[|│\t\r\n]|[,;]{_WRAPPING}\w|  +\w)"
    r"|(?i:insert into)"
)

_DELIMITERS = ("|", "│", "\t", ",", ";", "  ")
# A table may begin and end with the JSON string that holds it.
_JSON_OPENING = Pattern(r'.*": ?\\*"')
_TEXT = r'(?P<text>(?:[^\r\n"]|"(?!, ?\\*"\w+\\*":|[}\]])){0,2000}+)' + f"{BREAK}?"
_LINE = Pattern(_TEXT)
_LISTED_LINE = Pattern(MARGIN + _TEXT)
_RULE = Pattern(r"[\s|:+=\u2500-\u257f-]+")
_LABEL = Pattern(r"(?:[^\W\d][\w .()/-]{0,40}|#)?")
_INSERT = Pattern(r"(?i:insert into) +\S{1,200} *\(([^()]{1,1000})\)\s*(?i:values)")
_SQL_ROW = Pattern(r"[\s,]*\(((?:'[^']*'|\([^()]*\)|[^'()])++)\)")
_SQL_CELL = Pattern(r"(?<=[,(])((?:'[^']*'|\([^()]*\)|[^,])*+)")
_LONGEST_HEADER = 600
_LONGEST_ROW = 4000


def spans(text: str, start: int, end: int, floor: int) -> Iterator[Span]:
    if insert := _INSERT.match(text, start):
        yield from _inserted(text, insert)
        return
    first = line_start(text, start, _LONGEST_HEADER)
    if opening := _JSON_OPENING.match(text, first, start):
        first = opening.end()
    header = first >= floor and _LISTED_LINE.match(text, first, first + _LONGEST_HEADER)
    if not header:
        return
    for delimiter in (delimiter for delimiter in _DELIMITERS if delimiter in header["text"]):
        labels = [text[left:right] for left, right in _cells(header, delimiter)]
        if len(labels) > 1 and all(map(_LABEL.fullmatch, labels)):
            # Code that lists its arguments ends each line with a comma, and tabs that align leave empty cells.
            if all(labels[1:]) or delimiter not in ",;\t":
                yield from _rows(header, delimiter, [_kind_of(label) for label in labels])
            return


def _rows(header: re.Match[str], delimiter: str, kinds: list[Kind | None]) -> Iterator[Span]:
    text, position = header.string, header.end()
    # Only under a numbered header is a row's first number no cell.
    line = _LISTED_LINE if header.start("text") > header.start() else _LINE
    if not any(kinds) or not _is_first_row(header, line, delimiter, len(kinds)):
        return
    while (row := line.match(text, position)) and row["text"]:
        if not _RULE.fullmatch(row["text"]):
            cells = _cells(row, delimiter)
            if len(cells) < 2:
                break
            # In a row of another width the columns may have shifted, so a plain word is not taken.
            is_regular = len(cells) == len(kinds)
            yield from _secret_cells(
                text, kinds if is_regular else [kind and Kind.CREDENTIAL for kind in kinds], cells
            )
        position = row.end()
    yield position, position


def _is_first_row(header: re.Match[str], line: Pattern, delimiter: str, width: int) -> bool:
    """In a table of a form's fields, "password" is a cell like any other."""
    text, start = header.string, header.start()
    end = start - 1 - text.endswith("\r\n", 0, start)
    above = end > 0 and text[end] in "\r\n" and line.match(text, line_start(text, end, _LONGEST_ROW), end)
    return not above or bool(_RULE.fullmatch(above["text"])) or len(_cells(above, delimiter)) != width


def _inserted(text: str, insert: re.Match[str]) -> Iterator[Span]:
    kinds = [_kind_of(label.strip(' \r\n`"\\')) for label in insert[1].split(",")]
    position = insert.end()
    while any(kinds) and (row := _SQL_ROW.match(text, position, position + _LONGEST_ROW)):
        position = row.end()
        cells = [_trimmed(text, *cell.span(1)) for cell in _SQL_CELL.finditer(text, *row.span(1))]
        yield from (cell for cell in _secret_cells(text, kinds, cells) if text[cell[0] - 1] == "'")
    yield position, position


def _kind_of(label: str) -> Kind | None:
    # A column of test results.
    return Kind.CREDENTIAL if label.lower() == "pass" else names.kind_of(label)


def _secret_cells(text: str, kinds: list[Kind | None], cells: list[Span]) -> Iterator[Span]:
    for kind, (start, end) in zip(kinds, cells, strict=False):
        value = text[start:end]
        if not kind or lookalikes.is_placeholder(value):
            continue
        if kind is Kind.PASSWORD:
            is_secret = passwords.is_unusual(value) or passwords.is_plain(value)
        elif kind is Kind.CREDENTIAL:
            is_secret = randomness.is_random(value) or passwords.is_unmistakable(value)
        else:
            is_secret = (
                randomness.is_random(value)
                and not lookalikes.is_commit_or_uuid(value)
                and randomness.is_scrambled(value)
            )
        if is_secret and not lookalikes.is_public(value):
            yield start, end


def _cells(line: re.Match[str], delimiter: str) -> list[Span]:
    text, (start, end) = line.string, line.span("text")
    if delimiter == "  ":
        start, end = _trimmed(text, start, end)
    cells = []
    while cell := _cell(delimiter).match(text, start, end):
        cells.append(_trimmed(text, *cell.span(1)))
        if not cell[2]:
            break
        start = cell.end()
    return cells


@cache
def _cell(delimiter: str) -> Pattern:
    border = "  +" if delimiter == "  " else re.escape(delimiter)
    return Pattern(rf'( ?\\*"[^"]*"(?={border}|$)|(?:(?!{border}).)*+)({border})?')


def _trimmed(text: str, start: int, end: int) -> Span:
    """Without spaces, quotes and emphasis."""
    cell = text[start:end]
    inner = cell.strip().strip("`\"'\\")
    if inner.startswith("**") and inner.endswith("**"):
        inner = inner.strip("*")
    start += cell.find(inner)
    return start, start + len(inner)
