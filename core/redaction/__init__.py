"""Takes secrets out of text.

Each rule is a module with a TRIGGER, in RE2's syntax, and a function `spans`. Two linear passes tell which
triggers occur at all. A rule then judges a bounded stretch of text around each occurrence of its trigger.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache, partial
from itertools import chain, pairwise
from typing import Any, cast

# The package's Python wrapper costs more than the search of a short text does.
from re2 import _re2

from core.redaction import (
    accounts,
    calls,
    commands,
    encoded,
    erased,
    fields,
    lists,
    logins,
    lookalikes,
    next_line,
    private_keys,
    random_strings,
    sentences,
    shapes,
    strong_passwords,
    tables,
)
from core.redaction.patterns import REDACTED, Pattern, Span
from core.text import storable

__all__ = ["REDACTED", "redact", "redact_secrets"]

# Takes the text, the trigger's start and end, and the end of the rule's last trigger or span.
# An empty span only says how far the rule has read.
_Reader = Callable[[str, int, int, int], Iterable[Span]]
_Rule = tuple[str, _Reader]
# Gives the numbers of the rules whose triggers occur.
_TriggerSet = Callable[[bytes], list[int]]

_ANYWHERE = _re2.RE2.Anchor.UNANCHORED
_NUL, _BACKSLASH, _ESCAPE = b"\0\\\x1b"
_PASSES = 6
_LONGEST_CACHED = 1000
_SHORTEST_SECRET = 4
_LONGEST_NAME = 12
# Names, times and ids come by the thousand, and cannot hold a secret.
_IDENTIFIER = Pattern(
    rf"{lookalikes.UUID}|[\dT:.Z-]{{1,30}}+|[a-z_]{{0,24}}+|{lookalikes.ID_PREFIX}[A-Za-z0-9]{{1,60}}"
)


def redact(text: str) -> str:
    """Storable text with [REDACTED] for each secret, and the project's erased texts blacked out.

    Redacting it again changes nothing.
    """
    return erased.black_out(redact_secrets(text))


def redact_secrets(text: str) -> str:
    """The same in every project, and before and after an erasure. Messages are known again by such text."""
    if len(text) <= _LONGEST_CACHED:
        return _redact_short(text)
    return text if _is_data(text) else _redact(text)


@lru_cache(maxsize=4096)
def _redact_short(text: str) -> str:
    """Paths, names and the short answers of tools come again and again."""
    if " " not in text and (_IDENTIFIER.fullmatch(text) or _is_data(text)):
        return text
    return _redact(text)


def _is_data(text: str) -> bool:
    return (
        len(text) >= random_strings.DATA_LENGTH and encoded.is_binary(text) and not shapes.STARTS.match(text)
    )


def _redact(text: str) -> str:
    # The search needs the bytes anyway, and they tell more quickly whether the text is storable.
    try:
        data = text.encode()
    except UnicodeEncodeError:
        return _redact(storable(text))
    if _NUL in data:
        return _redact(storable(text))
    spans = _secrets(text, data)
    # Taking a secret out changes what stands next to its neighbours, which may show another.
    passes = 0
    while spans and passes < _PASSES:
        text = _replace(text, sorted(spans))
        spans = _secrets(text)
        passes += 1
    return text


def _secrets(text: str, data: bytes = b"") -> list[Span]:
    """`data` is the text in UTF-8, if the caller has it."""
    data = data or text.encode()
    unescaped = plain = text
    if _BACKSLASH in data or _ESCAPE in data:
        unescaped = encoded.BACKSLASHES.decode(text)
        plain = encoded.COLOURS.decode(unescaped)
        data = data if plain is text else plain.encode()
    spans: list[Span] = []
    for rules, triggered in _rule_groups():
        for number in triggered(data):
            trigger, read = rules[number]
            spans += _apply(trigger, read, plain, data)
    if not spans or plain is text:
        return spans
    return encoded.BACKSLASHES.locate(text, encoded.COLOURS.locate(unescaped, spans))


@cache
def _rule_groups() -> list[tuple[list[_Rule], _TriggerSet]]:
    """Triggers that spell words and those that count characters have too many states to share a pass."""
    modules = (
        private_keys,
        shapes,
        fields,
        next_line,
        sentences,
        accounts,
        logins,
        commands,
        calls,
        tables,
        lists,
    )
    spelling = [(module.TRIGGER, module.spans) for module in modules]
    spelling.append((encoded.TRIGGER, partial(encoded.spans, secrets_in=_secrets)))
    counting: list[_Rule] = [
        (random_strings.TRIGGER, partial(random_strings.spans, secrets_in=_secrets)),
        (strong_passwords.TRIGGER, strong_passwords.spans),
    ]
    return [(spelling, _set_of(spelling)), (counting, _set_of(counting))]


def _apply(trigger: str, read: _Reader, text: str, data: bytes) -> Iterator[Span]:
    floor = 0
    for start, end in _uncrowded(_occurrences(trigger, data)):
        if end > floor:
            for span in read(text, start, end, floor):
                end = max(end, span[1])
                if span[0] < span[1] and not text.startswith(REDACTED, span[0]):
                    yield span
            floor = end


def _uncrowded(triggers: Iterator[Span]) -> Iterator[Span]:
    """In a run such as "key:key:key:" no secret fits between the triggers, so only its ends are worth a look."""
    crowded = 0
    for (start, end), (next_start, _) in pairwise(chain(triggers, [(sys.maxsize, 0)])):
        is_crowded = next_start - end < _SHORTEST_SECRET and end - start <= _LONGEST_NAME
        crowded = crowded + 1 if is_crowded else 0
        if crowded <= 3:
            yield start, end


def _occurrences(trigger: str, data: bytes) -> Iterator[Span]:
    """RE2 counts bytes, and the rules count characters."""
    search = _compiled(trigger).Match
    byte = character = 0
    while (found := search(_ANYWHERE, data, byte, len(data))[0])[0] >= 0:
        first, last = found
        start = character + len(data[byte:first].decode())
        byte, character = last, start + len(data[first:last].decode())
        yield start, character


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


def _set_of(rules: list[_Rule]) -> _TriggerSet:
    triggers = _re2.Set(_ANYWHERE, _options())
    for trigger, _ in rules:
        if triggers.Add(trigger.encode()) < 0:
            raise ValueError(f"RE2 cannot read the trigger {trigger}")
    if not triggers.Compile():
        raise ValueError("RE2 cannot compile the triggers")
    return cast(_TriggerSet, triggers.Match)


@cache
def _compiled(trigger: str) -> Any:
    return _re2.RE2(trigger.encode(), _options())


def _options() -> Any:
    options = _re2.RE2.Options()
    options.max_mem = 32 << 20
    options.never_capture = True
    options.log_errors = False
    return options
