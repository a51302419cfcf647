"""Undoes backslash escapes, colour codes and percent escapes, so that the rules read plain text."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass

from core.redaction.patterns import Pattern, Span

# An escaped line break becomes \r, not \n: it ends a line, but a quoted string goes on past it.
_CHARACTERS = {"n": "\r", "r": "\r", "t": "\t", "/": "/", "x1b": "\x1b", "033": "\x1b", "e": "\x1b"}


@dataclass(frozen=True)
class Escaping:
    first: str
    pattern: Pattern
    meaning: Callable[[re.Match[str]], str]

    def decode(self, text: str) -> str:
        return self.pattern.compiled.sub(self.meaning, text) if self.first in text else text

    def locate(self, text: str, spans: list[Span]) -> list[Span]:
        """Where spans of the decoded text stand in `text`."""
        # For each escape: where it starts and ends once decoded, and how much longer `text` is by then.
        starts, ends, shifts = [], [], [0]
        for escape in self.pattern.finditer(text):
            starts.append(escape.start() - shifts[-1])
            ends.append(starts[-1] + len(self.meaning(escape)))
            shifts.append(escape.end() - ends[-1])
        return [
            (start + shifts[bisect_right(ends, start)], end + shifts[bisect_left(starts, end)])
            for start, end in spans
        ]


def _unescaped(escape: re.Match[str]) -> str:
    name = escape[escape.lastindex or 0]
    return _CHARACTERS.get(name) or chr(int(name, 16))


BACKSLASHES = Escaping(
    "\\",
    Pattern(r"\\\\{0,7}+(?:r\\{1,8}(n)|([nrt/]|(?:x1b|033|e)(?=\[))|u((?![dD][89a-fA-F])[0-9a-fA-F]{4}))"),
    _unescaped,
)
COLOURS = Escaping("\x1b", Pattern(r"\x1b\[[0-9;]{0,40}[mK]"), lambda escape: "")
PERCENTS = Escaping("%", Pattern(r"%(?:25)?([0-7][0-9A-Fa-f])"), lambda escape: chr(int(escape[1], 16)))
