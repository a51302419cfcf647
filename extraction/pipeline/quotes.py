"""Finds a model's quote in the conversation. No quote, no item."""

import re
from collections.abc import Sequence

from core.redaction import REDACTED
from core.speakers import Speaker
from extraction.pipeline.shapes import Excerpt, Turn
from extraction.pipeline.terms import weight

LONGEST_QUOTE = 2000
FEWEST_LETTERS = 7
FEWEST_LETTERS_IN_ONE_WORD = 12
# Models change these in copying: spaces, quote marks and Markdown emphasis, and the kind of dash.
_LOOSE = "\\s\"'`‘’“”„«»*\\\\"
_DASHES = "-‐‑–—"
_GAP = re.compile(f"[{_LOOSE}]+")
_WORD = re.compile(r"[^\W_]+")


def is_trivial(quote: str) -> bool:
    """Too little to show anything, and likely to be found by chance."""
    words = _WORD.findall(quote.replace(REDACTED, ""))
    return weight("".join(words)) < (FEWEST_LETTERS if len(words) > 1 else FEWEST_LETTERS_IN_ONE_WORD)


def locate(quote: str, turns: Sequence[Turn]) -> Excerpt | None:
    """The first turn that has it. Give the turns in order of preference."""
    quote = quote.strip()[:LONGEST_QUOTE]
    pattern = None
    for turn in turns:
        if (start := turn.text.find(quote)) >= 0:
            return Excerpt(turn, start, start + len(quote))
        pattern = pattern or _tolerant(quote)
        if match := pattern.search(turn.text):
            return Excerpt(turn, *match.span())
    return None


def candidates(turns: Sequence[Turn], shown: Sequence[Excerpt]) -> list[Turn]:
    """An agent often repeats what it was told, so people come first; then what the model had before it."""
    seen = {excerpt.turn.id for excerpt in shown}
    quotable = [turn for turn in turns if turn.new and turn.speaker != Speaker.SYSTEM]
    return sorted(quotable, key=lambda turn: (turn.speaker != Speaker.HUMAN, turn.id not in seen))


def _tolerant(quote: str) -> re.Pattern[str]:
    # Models also add a full stop, or dots where they cut a sentence short.
    parts = filter(None, _GAP.split(quote.strip(".…。 ")))
    spelled = (
        "".join(f"[{_DASHES}]" if mark in _DASHES else re.escape(mark) for mark in part) for part in parts
    )
    return re.compile(f"[{_LOOSE}]*".join(spelled), re.IGNORECASE)
