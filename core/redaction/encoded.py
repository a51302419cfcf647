"""Undoes backslash escapes, colour codes, percent escapes and base64, so that the rules read plain text."""

import binascii
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from core.redaction import lookalikes, passwords
from core.redaction.patterns import Pattern, Span

Finder = Callable[[str], list[Span]]

# An escaped colon, equals sign, space, quote, slash or line break
TRIGGER = r"%(?:25)?(?:3[ADad]|2[02Ff]|0[Aa])[\w%.~+!*-]*"

_BEFORE = Pattern(r"[\w%.~+!*-]*")
_LOGIN = Pattern(r"[A-Za-z][\w.@-]*:(\S+)\s?")
_REACH = 200
_BASE64 = Pattern(r"[A-Za-z0-9+/]++=*")
# An escaped line break becomes \r, not \n: it ends a line, but a quoted string goes on past it.
_CHARACTERS = {"t": "\t", "/": "/", "x1b": "\x1b", "033": "\x1b", "e": "\x1b"}


class Escaping(NamedTuple):
    first: str
    # Its only group is what `meaning` is given.
    pattern: Pattern
    meaning: Callable[[str], str]

    def decode(self, text: str) -> str:
        if self.first not in text:
            return text
        pieces = self.pattern.compiled.split(text)
        pieces[1::2] = map(self.meaning, pieces[1::2])
        return "".join(pieces)

    def locate(self, text: str, spans: list[Span]) -> list[Span]:
        """Where spans of the decoded text stand in `text`."""
        # For each escape: where it starts and ends once decoded, and how much longer `text` is by then.
        starts, ends, shifts = [], [], [0]
        for escape in self.pattern.finditer(text):
            starts.append(escape.start() - shifts[-1])
            ends.append(starts[-1] + len(self.meaning(escape[1])))
            shifts.append(escape.end() - ends[-1])
        return [
            (start + shifts[bisect_right(ends, start)], end + shifts[bisect_left(starts, end)])
            for start, end in spans
        ]


@lru_cache(maxsize=1024)
def _unescaped(name: str) -> str:
    return chr(int(name[1:], 16)) if name[0] == "u" else _CHARACTERS.get(name, "\r")


BACKSLASHES = Escaping(
    "\\",
    Pattern(r"\\\\{0,7}+(r\\{1,8}n|[nrt/]|(?:x1b|033|e)(?=\[)|u(?![dD][89a-fA-F])[0-9a-fA-F]{4})"),
    _unescaped,
)
COLOURS = Escaping("\x1b", Pattern(r"\x1b\[([0-9;]{0,40})[mK]"), lambda colour: "")
PERCENTS = Escaping("%", Pattern(r"%(?:25)?([0-7][0-9A-Fa-f])"), lambda digits: chr(int(digits, 16)))


def spans(text: str, start: int, end: int, floor: int, secrets_in: Finder) -> Iterator[Span]:
    earlier = _BEFORE.match(text[max(floor, start - _REACH) : start][::-1])
    start -= earlier.end() if earlier else 0
    word = text[start:end]
    # With no percent sign left, the search cannot come back here.
    decoded = PERCENTS.decode(word).replace("%", "*")
    for first, last in PERCENTS.locate(word, secrets_in(decoded)):
        yield start + first, start + last


def base64_text(string: str) -> str | None:
    """What the string stands for, if that is printable ASCII."""
    if len(string) > 100 and not base64_text(string[:24]):
        return None
    try:
        decoded = binascii.a2b_base64(string + "==").decode("ascii")
    except ValueError:
        return None
    return decoded if "".join(decoded.split()).isprintable() else None


def is_login(text: str) -> bool:
    """user:password, as HTTP's basic authentication encodes it."""
    login = _LOGIN.fullmatch(text)
    return bool(login and passwords.is_unusual(login[1]) and not lookalikes.is_commit_or_uuid(login[1]))


def is_binary(text: str) -> bool:
    """Base64 of something other than text, such as an image or a signature."""
    return bool(_BASE64.fullmatch(text)) and not base64_text(text)
