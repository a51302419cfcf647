"""What the rules share: pieces of patterns, and patterns that are compiled at first use."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

REDACTED = "[REDACTED]"

Span = tuple[int, int]

# Each level of JSON around a string puts more backslashes before its quotes.
QUOTE = r"""\\{0,7}["'`]"""
# A lone \r stands for an escaped line break: see encoded.py.
BREAK = r"(?:\r\n?|\n)"
# What a numbered listing, grep or a diff puts before a line.
MARGIN = r"(?: {0,8}\d{1,6}(?:→|\t|: )|[\w./~-]{1,80}:\d{1,6}:)?+[+>-]?"


class Pattern:
    """Compiling every rule takes longer than a hook's other work, and most texts need none of them."""

    def __init__(self, source: str, flags: int = 0) -> None:
        self.source, self.flags = source, flags

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self.source, self.flags)

    @cached_property
    def match(self) -> Callable[..., re.Match[str] | None]:
        return self.compiled.match

    @cached_property
    def fullmatch(self) -> Callable[..., re.Match[str] | None]:
        return self.compiled.fullmatch

    @cached_property
    def search(self) -> Callable[..., re.Match[str] | None]:
        return self.compiled.search

    @cached_property
    def finditer(self) -> Callable[..., Iterator[re.Match[str]]]:
        return self.compiled.finditer


def any_of(words: str) -> str:
    """Alternatives that are written with spaces between them. In this order RE2 shares their first letters."""
    return f"(?:{'|'.join(sorted(words.split(), reverse=True))})"


def line_start(text: str, position: int, reach: int) -> int:
    """Where the line begins, or `reach` characters back if that is nearer."""
    limit = max(0, position - reach)
    return max(limit, text.rfind("\n", limit, position) + 1, text.rfind("\r", limit, position) + 1)
