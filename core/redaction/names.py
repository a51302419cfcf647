"""What a name says of its value."""

import re
from enum import Enum, auto

_NAME_BEFORE = re.compile(r"[A-Za-z0-9_-]{0,80}")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PASSWORD = re.compile(r"(?:password|passwd|passphrase|passcode|secret|\w (?:pass|pwd))$|^pwd$")
_CREDENTIAL = re.compile(
    r"(?:token|credentials?|(?:api|access|secret|private|signing|encryption|master|license|account|auth"
    r"|subscription) ?key(?: base)?|client key data)$"
)
_MAYBE = re.compile(r"\b(?:password|secrets?|tokens?|keys?|pass|auth|sig|signature|salt)\b")
_HARMLESS = re.compile(
    r"\b(?:public|pub|publishable|page|next|continuation|cursor|cache|idempotency|primary|foreign|partition|sort"
    r"|bos|eos|pad|unk|max|num|first|last|should|must|tests?) (?:key|token|pass)"
    r"|\b(?:id|ids|url|uri|path|file|dir|name|type|count|hash|sha|ref|arn|at|fingerprint)$"
)
SECRET = re.compile(r"(?i:pass|secret|token|key|cred|pwd)")
_LINE_START = re.compile(r'(?:^|[\n"→]|\\n)[ \t+-]*$')


class Kind(Enum):
    # Chosen by a person, so even a plain word may be one.
    PASSWORD = auto()
    CREDENTIAL = auto()
    # Secret only if the value looks random.
    MAYBE = auto()


def ending_at(text: str, stem: int, end: int) -> str:
    """The whole name whose telling part starts at `stem`."""
    before = _NAME_BEFORE.match(text[max(0, stem - 80) : stem][::-1])
    start = stem - (before.end() if before else 0)
    if start < stem and text[start - 1 : start] == "\\":
        start += 1
    return text[start - 4 if text[max(0, start - 4) : start].lower() == "api " else start : end]


def kind_of(name: str) -> Kind | None:
    words = " ".join(_PART.findall(name)).lower()
    if _HARMLESS.search(words):
        return None
    for kind, pattern in (Kind.PASSWORD, _PASSWORD), (Kind.CREDENTIAL, _CREDENTIAL), (Kind.MAYBE, _MAYBE):
        if pattern.search(words):
            return kind
    return None


def starts_line(text: str, start: int) -> bool:
    return bool(_LINE_START.search(text, max(0, start - 40), start))
