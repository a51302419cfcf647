"""Which slots hold which terms. A write can be read at once, with no commit in between."""

import math
from array import array
from bisect import bisect_left, insort
from collections.abc import Collection, Iterator

import numpy as np

# A lookup reads its rarest terms first and stops here, so its cost does not follow the size of the index.
_MAX_POSTINGS = 50_000


class Keywords:
    def __init__(self) -> None:
        self._postings: dict[str, array[int]] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._postings)

    def add(self, slot: int, terms: Collection[str]) -> None:
        for term in terms:
            slots = self._postings.get(term)
            if slots is None:
                self._postings[term] = array("I", (slot,))
            elif slots[-1] < slot:
                slots.append(slot)
            else:
                insort(slots, slot)

    def remove(self, slot: int, terms: Collection[str]) -> None:
        for term in terms:
            slots = self._postings[term]
            del slots[bisect_left(slots, slot)]
            if not slots:
                del self._postings[term]

    def holders(self, term: str, visible: np.ndarray) -> np.ndarray:
        slots = np.array(self._postings.get(term, ()), dtype=np.intp)
        holders: np.ndarray = slots[visible[slots]]
        return holders

    def coverage(self, terms: Collection[str], visible: np.ndarray) -> np.ndarray:
        """For each slot, the share of the terms that it holds, with rare terms counting for more.

        Unlike BM25 this runs from 0 to 1, so a weak match stays weak when no better one exists.
        """
        covered = np.zeros(len(visible), dtype=np.float32)
        entries = np.count_nonzero(visible)
        total, read = 0.0, 0
        for size, term in sorted((len(self._postings.get(term, ())), term) for term in terms):
            if read and read + size > _MAX_POSTINGS:
                break
            read += size
            holders = self.holders(term, visible)
            weight = math.log(1 + entries / max(len(holders), 1))
            covered[holders] += weight
            total += weight
        return covered / total if total else covered
