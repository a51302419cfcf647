"""Text that both databases, and UTF-8, can hold, and what it costs a model to read."""

import json
import math
import re

# Beyond this a count may be shown as "99+", so that it need not be finished.
MOST_COUNTED = 99
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_ESCAPED = re.compile(r"\\u(?:0000|d[89a-f])", re.IGNORECASE)


def storable(text: str) -> str:
    """NUL and lone surrogates become U+FFFD."""
    # Searching for surrogates is much slower than encoding, which drops them.
    if "\x00" not in text and (text.isascii() or len(text.encode("utf-32-le", "ignore")) == 4 * len(text)):
        return text
    return _UNSTORABLE.sub("\ufffd", text)


def storable_json(text: str) -> str:
    """The same for what a JSON text holds once its escapes are read. A text that needs no change gets none."""
    if not _ESCAPED.search(text):
        return text
    # This writes a surrogate as itself. NUL stays an escape, which an escaped backslash must not be taken for.
    plain = json.dumps(json.loads(text), ensure_ascii=False)
    cleaned = storable(re.sub(r"(\\\\)|\\u0000", lambda found: found[1] or "\ufffd", plain))
    return text if cleaned == plain else cleaned


def tokens_in(text: str) -> int:
    """An estimate for any model: by words or by characters, whichever is more, with one for each non-ASCII."""
    ascii_length = len(text.encode("ascii", "ignore"))
    return math.ceil(max(len(text.split()) / 0.75, ascii_length / 4 + len(text) - ascii_length))
