"""Takes secrets out of text.

RE2 finds the few places worth a look, in one linear pass over the text for each kind of secret.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import re2

from core.redaction import fields, logins, next_line, private_keys, shapes
from core.text import storable

REDACTED = "[REDACTED]"

Span = tuple[int, int]
# Takes the text, the trigger's start and end, and the end of the trigger or secret before it.
_Reader = Callable[[str, int, int, int], Span | None]

_RULES: dict[str, _Reader] = {
    private_keys.ARMOUR: private_keys.span,
    shapes.TRIGGER: shapes.span,
    logins.TRIGGER: logins.span,
    fields.TRIGGER: fields.span,
    next_line.TRIGGER: next_line.span,
}
_ANY_TRIGGER = "|".join(_RULES)
_PASSES = 4


def redact(text: str) -> str:
    """Storable text with [REDACTED] for each secret. Redacting it again changes nothing."""
    text = storable(text)
    # Taking a secret out changes what stands next to its neighbours, which may show another.
    for _ in range(_PASSES):
        spans = sorted(_secrets(text))
        if not spans:
            break
        text = _replace(text, spans)
    return text


def _secrets(text: str) -> Iterator[Span]:
    # One byte a character, so that positions in both are the same.
    plain = text.encode("ascii", "replace")
    if not _compiled(_ANY_TRIGGER).search(plain):
        return
    for trigger, read in _RULES.items():
        floor = 0
        for found in _compiled(trigger).finditer(plain):
            start, end = found.span()
            if end > floor:
                span = read(text, start, end, floor)
                floor = span[1] if span else end
                if span:
                    yield span


def _replace(text: str, spans: list[Span]) -> str:
    pieces: list[str] = []
    position = 0
    for start, end in spans:
        if start > position or not pieces:
            pieces += [text[position:start], _mark(text, start, end)]
        position = max(position, end)
    return "".join(pieces) + text[position:]


def _mark(text: str, start: int, end: int) -> str:
    """JSON stays JSON when the secret was a number."""
    if text[start:end].isdigit():
        before = text[max(0, start - 12) : start].rstrip(" ")
        if before.endswith('":'):
            quote = before[len(before[:-2].rstrip("\\")) : -1]
            return quote + REDACTED + quote
    return REDACTED


@cache
def _compiled(pattern: str) -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.max_mem = 64 << 20
    options.never_capture = True
    options.log_errors = False
    return re2.compile(pattern.encode(), options)
