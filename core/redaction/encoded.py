"""Secrets inside percent-encoded text and base64."""

import binascii
from collections.abc import Callable, Iterator

from core.redaction import escapes, lookalikes, passwords
from core.redaction.patterns import Pattern, Span

Finder = Callable[[str], list[Span]]

# An escaped colon, equals sign, space, quote, slash or line break
TRIGGER = r"%(?:25)?(?:3[ADad]|2[02Ff]|0[Aa])[\w%.~+!*-]*"

_BEFORE = Pattern(r"[\w%.~+!*-]*")
_LOGIN = Pattern(r"[A-Za-z][\w.@-]*:(\S+)\s?")
_REACH = 200


def spans(text: str, start: int, end: int, floor: int, secrets_in: Finder) -> Iterator[Span]:
    earlier = _BEFORE.match(text[max(floor, start - _REACH) : start][::-1])
    start -= earlier.end() if earlier else 0
    word = text[start:end]
    # With no percent sign left, the search cannot come back here.
    decoded = escapes.PERCENTS.decode(word).replace("%", "*")
    for first, last in escapes.PERCENTS.locate(word, secrets_in(decoded)):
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
