"""Fitting agents' text into titles and rows. Imports no Django."""

import re
import textwrap

from core.redaction import redact

TITLE = 80
LONGEST_OUTPUT = 2000
# Begins the mark that stands for a text's middle.
CUT = "[Gleanwell cut "
_ROOM_FOR_MARK = 60


def title_of(content: str, longest: int = TITLE) -> str:
    """Its first sentence. An ellipsis shows when that is not whole."""
    line = " ".join(content.strip().partition("\n\n")[0].lstrip("# ").split())
    sentence = re.split(r"(?<=[a-z`)]{2}[.!?])\s+(?=[A-Z])|(?<=[。！？])", line)[0].rstrip(".:")
    return sentence if len(sentence) <= longest else textwrap.wrap(sentence, longest - 1)[0] + "…"


def clipped(text: str, longest: int = LONGEST_OUTPUT) -> str:
    """It redacts first, as half a secret is not found."""
    return both_ends(redact(text), longest)


def both_ends(text: str, longest: int = LONGEST_OUTPUT) -> str:
    if len(text) <= longest:
        return text
    half = (longest - _ROOM_FOR_MARK) // 2
    return f"{text[:half]}\n{CUT}{len(text) - 2 * half:,} characters here]\n{text[-half:]}"
