"""The JSON objects in a file, whether it is one document, an array or JSON Lines, gzipped or not."""

import gzip
import json
import zlib
from collections.abc import Iterator
from typing import IO, Any, BinaryIO, cast

from core.errors import Invalid, TooLarge
from traces.loose import Record

# For one line, or one document, after decompression. A JSON Lines file may be any size.
MAX_RECORD_BYTES = 256 * 2**20
LINES_NAMED = 5


class Records:
    """Iterate, then call `raise_damage`: what could be read comes first, and the complaint after it."""

    def __init__(self, stream: BinaryIO) -> None:
        zipped = stream.read(2) == b"\x1f\x8b"
        stream.seek(0)
        self._stream = cast(IO[bytes], gzip.GzipFile(fileobj=stream, mode="rb")) if zipped else stream
        self._damaged_lines: list[int] = []
        self._failure: Invalid | TooLarge | None = None

    def __iter__(self) -> Iterator[Record]:
        try:
            for value in self._values():
                yield from _objects(value)
        except (Invalid, TooLarge) as problem:
            self._failure = problem
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            self._failure = Invalid(f"The gzip data is damaged: {error}.", code="broken_gzip")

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
        lines = self._lines()
        opening = next(lines, None)
        if opening is None:
            raise Invalid("The file is empty.", code="not_a_transcript")
        try:
            yield _load(opening[1])
        except Invalid as problem:
            # Either JSON Lines with a damaged first line, or one document over many lines.
            following = next(lines, None)
            if following and not opening[1].rstrip().endswith(b"[") and _is_whole_object(following[1]):
                self._damaged_lines.append(opening[0])
                yield from ({}, _load(following[1]))
            elif following and problem.code == "broken_json":
                self._stream.seek(0)
                yield _load(_within_limit(self._stream.read(MAX_RECORD_BYTES + 1)))
                return
            else:
                raise
        del opening
        for number, line in lines:
            try:
                yield _load(line)
            except Invalid:
                # With no line end, the agent is still writing it: the next import gets it whole.
                if line.endswith(b"\n"):
                    self._damaged_lines.append(number)
                    # Holds the line's place, so that mending it later renumbers nothing.
                    yield {}

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        for number, line in enumerate(iter(lambda: self._stream.readline(MAX_RECORD_BYTES + 1), b""), 1):
            if _within_limit(line).strip(b"\xef\xbb\xbf \t\r\n"):
                yield number, line


def _objects(value: Any) -> Iterator[Record]:
    """An array's items are records. An array inside it is a list of messages."""
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            yield item
        elif isinstance(item, list):
            yield {"messages": item}


def _within_limit(data: bytes) -> bytes:
    if len(data) > MAX_RECORD_BYTES:
        raise TooLarge(f"One JSON document or line is over {MAX_RECORD_BYTES // 2**20} MB.")
    return data


def _is_whole_object(line: bytes) -> bool:
    try:
        return line.startswith(b"{") and bool(_load(line))
    except Invalid:
        return False


def _load(data: bytes) -> Any:
    # Not orjson: agents write lone surrogates when they cut text, and Python programs write NaN.
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        if error.doc.lstrip()[:1] not in ("{", "["):
            raise Invalid("Not a transcript: the file is not JSON.", code="not_a_transcript") from None
        where = f"line {error.lineno}, column {error.colno}"
        raise Invalid(
            f"Broken JSON at {where}: {error.msg.removesuffix(' at')}.", code="broken_json"
        ) from None
    except UnicodeDecodeError:
        raise Invalid("Not a transcript: the file is not UTF-8 text.", code="not_a_transcript") from None
    except RecursionError:
        raise Invalid("The JSON is nested too deeply.", code="too_deep") from None
    except ValueError:
        raise Invalid("Broken JSON: a number has too many digits.", code="broken_json") from None
