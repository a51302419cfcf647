"""Comparing texts by their words, in any script and with no word lists."""

import re

# Scripts written without spaces: Thai, kana, Han, and Hangul, whose words carry their particles.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# Pairs of neighbouring characters stand in for the words of those scripts.
_TERM = re.compile(rf"(?=([{UNSPACED}]{{2}}))|([^\W_{UNSPACED}]+)")
_UNSPACED = re.compile(f"[{UNSPACED}]")
STEM = 5


def terms(text: str, shortest: int = 4) -> set[str]:
    """The openings of the longer words. Cutting them short matches most inflections."""
    return {
        pair or word[:STEM] for pair, word in _TERM.findall(text.lower()) if pair or len(word) >= shortest
    }


def share_in(text: str, source: str) -> float:
    """How many of the text's terms the source has too, from 0 to 1."""
    own = terms(text)
    return len(own & terms(source)) / len(own) if own else 0.0


def weight(text: str) -> int:
    """Length, counting a character of an unspaced script as the three letters that it is worth."""
    return len(text) if text.isascii() else len(text) + 2 * len(_UNSPACED.findall(text))
