"""The JSON objects in a file, whether it is one document, an array or JSON Lines."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any, BinaryIO

from core.errors import Invalid, TooLarge
from core.json_size import check_size
from traces.loose import Record, as_records
from traces.unpacking import explaining_damage

# For one line, document or item of an array, after decompression. The file may be any size.
MAX_RECORD_BYTES = 256 * 2**20
LINES_NAMED = 5
# The code of a problem that is no failure: an agent keeps this file beside the one that holds its transcript.
SIDE_FILE = "side_file"
NO_KNOWN_TEXT = (
    "Not a transcript: the file is not JSON, Aider's or SpecStory's Markdown,"
    " or a CSV with columns such as role and content."
)
_DECODER = json.JSONDecoder()
_NOT_SPACE = re.compile(r"\S")


class _Oversize(TooLarge):
    """In bytes, which an array may be if its items are not."""


class Records:
    """Iterate, then call `raise_damage`: what could be read comes first, and the complaint after it."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._damaged_lines: list[int] = []
        self._failure: Invalid | TooLarge | None = None

    def __iter__(self) -> Iterator[Record]:
        try:
            with explaining_damage(self._stream):
                for value in self._values():
                    yield from _objects(value)
        except (Invalid, TooLarge) as problem:
            self._failure = problem

    def raise_damage(self) -> None:
        if self._failure:
            raise self._failure
        if lines := self._damaged_lines:
            named = ", ".join(map(str, lines[:LINES_NAMED]))
            more = f" and {len(lines) - LINES_NAMED} more" if len(lines) > LINES_NAMED else ""
            raise Invalid(
                f"Broken JSON on line{'s' * (len(lines) > 1)} {named}{more}. The other lines were read.",
                code="broken_json",
            )

    def _values(self) -> Iterator[Any]:
        try:
            values = self._values_within_limit()
            yield next(values, None)
        except _Oversize:
            self._stream.seek(0)
            values = _array_items(self._stream)
        yield from values

    def _values_within_limit(self) -> Iterator[Any]:
        lines = self._lines()
        opening = list(islice(lines, 2))
        if not opening:
            raise Invalid("The file is empty.", code="not_a_transcript")
        if len(opening) == 1:
            yield from _documents(opening.pop()[1])
        elif _is_json_lines(opening[0][1], opening[1][1]):
            for number, line in chain(opening, lines):
                yield from self._line(number, line)
        else:
            self._stream.seek(0)
            yield from _documents(_within_limit(self._stream.read(MAX_RECORD_BYTES + 1)))

    def _line(self, number: int, line: bytes) -> Iterator[Any]:
        try:
            for value in list(_documents(line)):
                # A list of messages on one line of several is a conversation of its own.
                is_chat = isinstance(value, list) and any("role" in item for item in as_records(value))
                yield {"messages": value} if is_chat else value
        except Invalid:
            # With no line end, the agent is still writing it: the next import gets it whole.
            if line.endswith(b"\n") or not line.startswith((b"{", b"[")):
                self._damaged_lines.append(number)
                # Holds the line's place, so that mending it later renumbers nothing.
                yield {}

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        for number, line in enumerate(iter(lambda: self._stream.readline(MAX_RECORD_BYTES + 1), b""), 1):
            if _within_limit(line).strip(b"\xef\xbb\xbf \t\r\n"):
                yield number, line


def whole_text(stream: BinaryIO) -> str:
    """For a format that is not JSON."""
    with explaining_damage(stream):
        data = _within_limit(stream.read(MAX_RECORD_BYTES + 1))
    try:
        return unix_lines(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Invalid(f"Line {line} is not UTF-8 text. Save the file as UTF-8.", code="not_utf8") from None


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _array_items(stream: BinaryIO) -> Iterator[Record]:
    """An export holds years of conversations in one array. The limit then applies to each."""
    chunks = codecs.iterdecode(iter(lambda: stream.read(MAX_RECORD_BYTES // 16), b""), "utf-8-sig")
    text, position, separator = "", 0, "["
    while True:
        start = _next_value(text, position)
        if separator == "," and text.startswith("]", start):
            if text[start + 1 :].strip() or stream.read(1000).strip():
                raise _too_large()
            return
        with suppress(ValueError):
            item, end = _DECODER.raw_decode(text, _next_value(text, start + 1))
            if text[start] != separator or not isinstance(item, dict) or end - start > MAX_RECORD_BYTES:
                raise _too_large()
            position, separator = end, ","
            yield item
            continue
        if len(text) - position > MAX_RECORD_BYTES or (separator == "[" and text[start:][:1] not in "["):
            raise _too_large()
        try:
            text, position = text[position:] + next(chunks), 0
            check_size(text)
        except (StopIteration, UnicodeDecodeError):
            raise Invalid(
                "Broken JSON: an item of the array is cut or damaged.", code="broken_json"
            ) from None


def _objects(value: Any) -> Iterator[Record]:
    """An array's items are records. An array inside it is a list of messages."""
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            yield item
        elif isinstance(item, list):
            yield {"messages": item}


def _within_limit(data: bytes) -> bytes:
    if len(data) > MAX_RECORD_BYTES:
        raise _too_large()
    return data


def _too_large() -> TooLarge:
    return _Oversize(f"One document or line is over {MAX_RECORD_BYTES // 2**20} MB.")


def _is_json_lines(first: bytes, second: bytes) -> bool:
    """As opposed to documents that run over many lines. Either line may be damaged."""
    try:
        return bool(list(_documents(first)))
    except Invalid as problem:
        with suppress(Invalid):
            if second.startswith(b"{") and not first.rstrip().endswith((b"[", b",")):
                return bool(list(_documents(second)))
        if problem.code != "broken_json":
            raise
    return False


def _documents(data: bytes) -> Iterator[Any]:
    """Usually one, but `jq` prints several in a row."""
    check_size(data)
    # Not orjson: agents write lone surrogates when they cut text, and Python programs write NaN.
    try:
        text = data.decode("utf-8-sig")
        del data
        position = _next_value(text, 0)
        if not text.startswith(("{", "["), position):
            raise Invalid(NO_KNOWN_TEXT, code="not_a_transcript")
        while position < len(text):
            value, end = _DECODER.raw_decode(text, position)
            position = _next_value(text, end)
            yield value
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno}, column {error.colno}: {error.msg.removesuffix(' at')}"
        raise Invalid(f"Broken JSON at {cause}.", code="broken_json") from None
    except UnicodeDecodeError:
        raise Invalid("Not a transcript: the file is not UTF-8 text.", code="not_a_transcript") from None
    except RecursionError:
        raise Invalid("The JSON is nested too deeply.", code="too_deep") from None
    except ValueError:
        raise Invalid("Broken JSON: a number has too many digits.", code="broken_json") from None


def _next_value(text: str, position: int) -> int:
    found = _NOT_SPACE.search(text, position)
    return found.start() if found else len(text)
