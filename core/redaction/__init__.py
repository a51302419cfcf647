"""Takes secrets out of text."""

import re

from core.text import storable

REDACTED = "[REDACTED]"
_KEYS = re.compile(r"\b(?:sk-[\w.-]{20,}|gh[pousr]_\w{30,}|AKIA[A-Z0-9]{16})")


def redact(text: str) -> str:
    return _KEYS.sub(REDACTED, storable(text))
