"""The keyword and vector index behind search, `find` and the merge shortlist. It lives in memory."""

import threading
from collections.abc import Collection

import numpy as np

from knowledge.index import ranking
from knowledge.index.keywords import Keywords
from knowledge.index.terms import identifiers, is_mostly_latin, query_terms, terms
from knowledge.index.vectors import Vectors

Hits = list[tuple[str, float]]

_SHORTLIST = 100
_FREE = 0


class Index:
    """Safe to share between threads. Vectors have unit length; a group says who may find an entry."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._keywords = Keywords()
        self._vectors = Vectors()
        self._group_codes: dict[str, int] = {}
        self._slots: dict[str, int] = {}
        self._free: list[int] = []
        # By slot.
        self._keys: list[str] = []
        self._texts: list[str] = []
        self._groups = np.zeros(0, dtype=np.intp)
        self._term_counts = np.zeros(0, dtype=np.int32)

    def __len__(self) -> int:
        return len(self._slots)

    def put(self, key: str, text: str, vector: np.ndarray | None, group: str) -> None:
        """Insert or replace. An entry without a vector is found by its words."""
        with self._lock:
            if key not in self._slots:
                self._slots[key] = self._free.pop() if self._free else self._new_slot()
            slot = self._slots[key]
            self._keys[slot] = key
            self._vectors.put(slot, _trusted(vector, text))
            self._set_text(slot, text)
            self._groups[slot] = self._group_codes.setdefault(group, len(self._group_codes) + 1)

    def remove(self, key: str) -> None:
        with self._lock:
            if (slot := self._slots.pop(key, None)) is not None:
                self._set_text(slot, "")
                self._groups[slot] = _FREE
                self._free.append(slot)

    def search(self, query: str, vector: np.ndarray | None, *, groups: Collection[str], limit: int) -> Hits:
        """Keys with positive scores, best first, for a typed query. Empty if nothing fits."""
        if not any(map(str.isalnum, query)):
            return []
        wanted, exact = query_terms(query), identifiers(query)
        with self._lock:
            visible = self._visible(groups)
            found = self._candidates(wanted, exact, _trusted(vector, query), visible, limit)
            if found is None:
                return []
            return self._hits(found.slots, ranking.for_search(found, int(np.count_nonzero(visible))), limit)

    def neighbours(
        self, text: str, vector: np.ndarray | None, *, groups: Collection[str], limit: int
    ) -> Hits:
        """The entries most like a statement, best first. Only clearly unrelated ones are left out."""
        wanted = terms(text)
        with self._lock:
            found = self._candidates(wanted, (), _trusted(vector, text), self._visible(groups), limit)
            return [] if found is None else self._hits(found.slots, ranking.for_merging(found), limit)

    def _new_slot(self) -> int:
        slot = len(self._keys)
        if slot == len(self._groups):
            added = max(256, slot // 2)
            self._groups = np.pad(self._groups, (0, added))
            self._term_counts = np.pad(self._term_counts, (0, added))
            self._vectors.grow(slot + added)
        self._keys.append("")
        self._texts.append("")
        return slot

    def _set_text(self, slot: int, text: str) -> None:
        if text != self._texts[slot]:
            new = terms(text)
            self._keywords.remove(slot, terms(self._texts[slot]))
            self._keywords.add(slot, new)
            self._texts[slot], self._term_counts[slot] = text, len(new)

    def _visible(self, groups: Collection[str]) -> np.ndarray:
        allowed = np.zeros(len(self._group_codes) + 1, dtype=bool)
        allowed[[self._group_codes[group] for group in groups if group in self._group_codes]] = True
        return allowed.take(self._groups[: len(self._keys)])

    def _candidates(
        self,
        wanted: Collection[str],
        exact_terms: Collection[str],
        vector: np.ndarray | None,
        visible: np.ndarray,
        limit: int,
    ) -> ranking.Candidates | None:
        if not visible.any():
            return None
        coverage = self._keywords.coverage(wanted, visible)
        cosine, exact = np.zeros_like(coverage), np.zeros_like(coverage)
        if vector is not None:
            cosine = self._vectors.cosines(vector, len(visible)) * visible
        for term in exact_terms:
            holders = self._keywords.holders(term, visible)
            # A name that many entries hold says less about each, but still puts them before near misses.
            exact[holders] += 0.3 + 1 / max(len(holders), 1)
        count = limit + _SHORTLIST
        slots = np.union1d(_highest(cosine, count), _highest(coverage + exact + cosine, count))
        if not len(slots):
            return None
        return ranking.Candidates(
            slots=slots,
            cosine=cosine[slots],
            has_cosine=self._vectors.present(slots) & (vector is not None),
            coverage=coverage[slots],
            exact=exact[slots],
            term_count=self._term_counts[slots],
        )

    def _hits(self, slots: np.ndarray, scores: np.ndarray, limit: int) -> Hits:
        hits = [
            (self._keys[slot], score) for slot, score in zip(slots, scores.tolist(), strict=True) if score > 0
        ]
        return sorted(hits, key=lambda hit: (-hit[1], hit[0]))[:limit]


def _trusted(vector: np.ndarray | None, text: str) -> np.ndarray | None:
    """The embedding model reads Latin script only. To it, any two Chinese or Russian sentences are alike."""
    return vector if is_mostly_latin(text) else None


def _highest(values: np.ndarray, count: int) -> np.ndarray:
    """The positions of the highest positive values."""
    # A sample's best values set a bar that few pass, which spares ordering the rest.
    sample = values[::16]
    bar = np.sort(sample)[-count] if len(sample) > count else 0
    positions = np.flatnonzero(values >= bar if bar > 0 else values > 0)
    if len(positions) > count:
        positions = positions[np.argpartition(values[positions], -count)[-count:]]
    return positions
