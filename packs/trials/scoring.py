"""From an answer to a score, and from two sides' scores to a difference. Imports no Django."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean
from typing import Any

from packs.trials.briefs import pattern_of

FEWEST_PAIRS = 5
# The share of briefs that may lack a pair, through errors, in a trial that still gets a verdict.
MOST_LOST = 0.1
_Z = NormalDist().inv_cdf(0.975)


def passes(check: Mapping[str, Any], answer: str) -> bool:
    answer = unicodedata.normalize("NFC", answer)
    if "match" in check["kind"]:
        found = pattern_of(check["text"]).search(answer) is not None
    else:
        found = _holds(answer, check["text"])
    return found == (check["kind"] in ("contains", "matches"))


def _holds(answer: str, text: str) -> bool:
    """As whole words, so that an answer with "pnpm" lacks "npm". Scripts without spaces have no such edges."""
    edge = "[a-z0-9_]"
    words = r"\s+".join(map(re.escape, (text := text.casefold()).split()))
    before = f"(?<!{edge})" if re.match(edge, text[0]) else ""
    after = f"(?!{edge})" if re.match(edge, text[-1]) else ""
    return re.search(before + words + after, answer.casefold()) is not None


def score_of(lines: Sequence[Mapping[str, Any]], marks: Sequence[bool]) -> float:
    met = sum(line["weight"] for line, mark in zip(lines, marks, strict=True) if mark)
    return round(float(met / sum(line["weight"] for line in lines)), 3)


def thousandths(share: float) -> int:
    """Signed numbers are whole, as languages and databases spell fractions differently."""
    return round(share * 1000)


@dataclass(frozen=True)
class Outcome:
    score: float
    tokens: int | None


def interval_of(differences: Sequence[float]) -> tuple[float, float]:
    """95%, for the mean of differences between -1 and 1.

    It counts one made-up win and one made-up loss, so that a few briefs that agree prove little. For scores of 0
    and 1 this is Bonett and Price's interval for paired proportions.
    """
    padded = [*differences, 1, -1]
    centre = fmean(padded)
    margin = _Z * math.sqrt(fmean((one - centre) ** 2 for one in padded) / len(padded))
    return max(centre - margin, -1), min(centre + margin, 1)


def compare(pairs: Sequence[tuple[Outcome, Outcome]]) -> dict[str, Any] | None:
    """A `core.signing.shapes.Comparison` of each pair's second with its first."""
    if not pairs:
        return None
    differences = [after.score - before.score for before, after in pairs]
    low, high = interval_of(differences)
    extra = [b.tokens - a.tokens for a, b in pairs if a.tokens is not None and b.tokens is not None]
    return {
        "pairs": len(pairs),
        "before": thousandths(fmean(before.score for before, _ in pairs)),
        "after": thousandths(fmean(after.score for _, after in pairs)),
        "difference": thousandths(fmean(differences)),
        "low": thousandths(low),
        "high": thousandths(high),
        "better": sum(one > 0 for one in differences),
        "worse": sum(one < 0 for one in differences),
        "extra_tokens": sum(extra) // len(extra) if extra else None,
    }


def verdict_on(
    briefs: int, comparisons: Sequence[dict[str, Any] | None], faithfulness: Mapping[str, int]
) -> tuple[str, str]:
    """pass, fail or nothing, and why. The comparisons are with no pack, and then with any predecessor."""
    pairs = min(one["pairs"] if one else 0 for one in comparisons)
    if briefs - pairs > briefs * MOST_LOST:
        return "", f"Errors left {briefs - pairs} of {briefs} briefs without a pair of scores."
    if pairs < FEWEST_PAIRS:
        return "", f"A verdict takes at least {FEWEST_PAIRS} briefs."
    gain, *earlier = filter(None, comparisons)
    if faithfulness["signatures"] < 1000 or faithfulness["grounding"] < 1000:
        return "fail", "The rendering is not faithful to its pack's signed claims."
    if gain["high"] < 0:
        return "fail", "Answers were worse with the pack than without it."
    if gain["low"] <= 0:
        return "fail", "No gain was shown: the interval includes zero."
    if earlier and earlier[0]["high"] < 0:
        return "fail", "Answers were better than with no pack, but worse than with the predecessor."
    return "pass", "Answers were better with the pack than without it."
