"""PEM, PGP and PuTTY private keys: whole, cut off at either end, or with numbered lines."""

import re
from collections.abc import Iterator

from core.redaction.patterns import Pattern, Span

_ARMOUR = r"-----(?:BEGIN|END) [A-Za-z0-9 ]{0,24}(?:PRIVATE KEY(?: BLOCK)?|Static key V1)-----"
_PUTTY = "Private-Lines: "
TRIGGER = f"{_ARMOUR}|{_PUTTY}[0-9]+"

_LONGEST_KEY = 32_000
_BASE64 = "[A-Za-z0-9+/=]"
# Long runs of base64 with little between them, which reads the same backwards. Headers may come first.
_LINES = Pattern(rf".{{0,160}}?{_BASE64}{{24,}}+(?:.{{1,24}}?{_BASE64}{{40,}}+)*+", re.DOTALL)
_NEXT_LINE = r"\s{1,24}+(?:\d+[→\t])?+"
_SHORT_LINE = Pattern(rf"{_NEXT_LINE}{_BASE64}++(?! ?[a-z:])")
_ONLY_BASE64 = Pattern(rf"(?:\s*+{_BASE64}[\w+/=.]*+)++\s*+")
_PUTTY_LINES = Pattern(rf"{_NEXT_LINE}({_BASE64}{{20,}}+(?:{_NEXT_LINE}{_BASE64}++(?!-))*+)")
_NEXT_ARMOUR = Pattern(_ARMOUR)


def spans(text: str, start: int, end: int, floor: int) -> Iterator[Span]:
    if text.startswith(_PUTTY, start):
        if lines := _PUTTY_LINES.match(text, end):
            yield lines.span(1)
    elif key := _armoured(text, start, end, floor):
        yield key


def _armoured(text: str, start: int, end: int, floor: int) -> Span | None:
    """The key that the armour line at start:end opens or closes. Nothing before `floor` is part of it."""
    if text.startswith("-----END", start):
        before = text[max(floor, start - _LONGEST_KEY) : start]
        lines = _LINES.match(before[::-1])
        return (start - lines.end(), end) if lines else None
    following = _NEXT_ARMOUR.search(text, end, end + _LONGEST_KEY)
    limit = following.start() if following else len(text)
    lines = _LINES.match(text, end, limit)
    is_closed = following and following[0].startswith("-----END")
    if following and is_closed and (lines or _ONLY_BASE64.fullmatch(text[end:limit].replace(" ", "?"))):
        return start, following.end()
    last = _SHORT_LINE.match(text, lines.end() if lines else end, limit)
    if lines:
        return start, (last or lines).end()
    return (start, last.end()) if last and len(last[0]) > 12 else None
