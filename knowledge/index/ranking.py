"""Weighs meaning against words, and decides what is too weak to return."""

import math
from dataclasses import dataclass

import numpy as np

# Below this, a vector says nothing about an entry.
_NOISE = 0.15
# Duplicates in other words start at about 0.25.
_NEIGHBOUR_FLOOR = 0.2
# Shares of the query's terms that let an entry in: against the verdict of its vector, and without one.
_MOST_TERMS = 0.6
_SOME_TERMS = 0.15
_FILE_BOOST = 0.5
# Age alone takes at most this share of a score, and half of that after this many days.
_MOST_FOR_AGE, _OLD_DAYS = 0.06, 90


@dataclass(frozen=True)
class Candidates:
    """One position in each array for each candidate."""

    slots: np.ndarray
    cosine: np.ndarray
    has_cosine: np.ndarray
    coverage: np.ndarray
    exact: np.ndarray
    about: np.ndarray
    term_count: np.ndarray


def for_search(found: Candidates, entries: int, dimensions: int) -> np.ndarray:
    """Scores, zero for candidates to leave out."""
    best = found.cosine.max()
    close = (found.cosine >= max(_NOISE, best / 3)) & (best >= _best_by_chance(entries, dimensions))
    # An entry about the files at hand needs less, but still something, in common with the query.
    at_hand = (found.about > 0) & ((found.cosine >= _NOISE) | (found.coverage > 0))
    fits = close | at_hand | _shares_terms(found) | (found.exact > 0)
    return np.where(fits, _score(found) + found.exact + _FILE_BOOST * found.about, 0)


def standing(confidence: float, staleness_days: int, *, suspect: bool) -> float:
    """What a score is multiplied by. It orders close matches, and buries no rule merely for being old."""
    age = _MOST_FOR_AGE * staleness_days / (staleness_days + _OLD_DAYS)
    return (0.75 + confidence / 2) * (1 - age) * (0.9 if suspect else 1)


def for_merging(found: Candidates) -> np.ndarray:
    return np.where((found.cosine >= _NEIGHBOUR_FLOOR) | _shares_terms(found), _score(found), 0)


def _best_by_chance(entries: int, dimensions: int) -> float:
    """An unrelated query's best cosine. Like any maximum of noise, it grows with the number of entries."""
    # Measured with off-topic queries: their cosines spread a sixth less with the large model than the small.
    spread = 0.08 if dimensions <= 384 else 0.066
    return min(0.3, spread * max(2.5, math.sqrt(2 * math.log(entries))))


def _shares_terms(found: Candidates) -> np.ndarray:
    return found.coverage >= np.where(found.has_cosine, _MOST_TERMS, _SOME_TERMS)


def _score(found: Candidates) -> np.ndarray:
    # Stands in for a missing cosine. Of two entries with the same terms, the shorter is more about them.
    by_words = found.coverage * (0.4 + 0.2 / np.sqrt(found.term_count + 1))
    # Squared, so that a word or two in common hardly moves an entry and a full match does.
    score: np.ndarray = np.where(found.has_cosine, found.cosine.clip(0), by_words) + 0.3 * found.coverage**2
    return score
