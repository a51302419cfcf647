"""Keys for messages that come without: a digest of the message, and which occurrence of it this is."""

import re
from collections import Counter
from collections.abc import Iterable
from hashlib import blake2b

from core.redaction import redact_secrets
from traces.limits import cut
from traces.shapes import ParsedMessage

_DIGEST_KEY = re.compile(r"[0-9a-f]{20}:\d+")
_PIECE = re.compile(r"#\d+$")


def assign(messages: list[ParsedMessage]) -> None:
    """Fills the missing keys of a whole conversation, alike before and after redaction."""
    keyless = [message for message in messages if not message.key]
    digests = [digest(message.speaker, cut(redact_secrets(message.text))) for message in keyless]
    for message, key in zip(keyless, numbered(digests), strict=True):
        message.key = key


def digest(speaker: str, stored_text: str) -> str:
    """Of the redacted text, so that a key cannot be used to guess a secret."""
    return blake2b(f"{speaker}:{stored_text}".encode(), digest_size=10).hexdigest()


def numbered(digests: Iterable[str], earlier: Iterable[str] = ()) -> list[str]:
    """Keys for messages with these digests, which follow messages with the `earlier` digests."""
    seen = Counter(earlier)
    keys = []
    for name in digests:
        keys.append(f"{name}:{seen[name]}")
        seen[name] += 1
    return keys


def digest_in(key: str) -> str:
    return key.partition(":")[0]


def is_digest(key: str) -> bool:
    return bool(_DIGEST_KEY.fullmatch(key))


def record_of(key: str) -> str:
    """The key that the pieces of one record share: see `traces.assembly.stamped`."""
    return _PIECE.sub("", key)
