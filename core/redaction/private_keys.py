"""PEM and PGP private keys: whole, cut off at either end, or with escaped or numbered lines."""

import re

ARMOUR = r"-----(?:BEGIN|END) [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"

_LONGEST_KEY = 32_000
_BASE64 = "[A-Za-z0-9+/=]"
# Long runs of base64 with little between them, which reads the same backwards. Headers may come first.
_LINES = re.compile(rf".{{0,160}}?{_BASE64}{{24,}}+(?:.{{1,24}}?{_BASE64}{{40,}}+)*+", re.DOTALL)
_BREAK = r"(?:\s|\\{1,4}[rn])"
_SHORT_LINE = re.compile(rf"{_BREAK}{{1,24}}+{_BASE64}++(?! ?[a-z:])")
_ONLY_BASE64 = re.compile(rf"(?:{_BREAK}*+{_BASE64}[\w+/=.]*+)++{_BREAK}*+")
_NEXT_ARMOUR = re.compile(ARMOUR)


def span(text: str, start: int, end: int, floor: int) -> tuple[int, int] | None:
    """The key that the armour line at start:end opens or closes. Nothing before `floor` is part of it."""
    if text.startswith("-----END", start):
        before = text[max(floor, start - _LONGEST_KEY) : start]
        lines = _LINES.match(before[::-1])
        return (_after_escape(text, start - lines.end()), end) if lines else None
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


def _after_escape(text: str, position: int) -> int:
    """The n of an escaped line break looks like base64."""
    return position + (text[position - 1 : position] == "\\")
