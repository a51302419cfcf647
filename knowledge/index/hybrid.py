"""The keyword and vector index behind search, `find` and the merge shortlist. It lives in memory."""

import sys
import threading
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from knowledge.index import ranking
from knowledge.index.keywords import Keywords
from knowledge.index.labels import names_for, ref_label
from knowledge.index.terms import identifiers, is_mostly_latin, query_terms, terms
from knowledge.index.vectors import Vectors

Hits = list[tuple[str, float]]

# How many entries get an exact cosine, beyond the limit: of the roughly nearest, and of the best by words.
_NEAREST = 1000
_BEST_BY_WORDS = 300
_FREE = 0


@dataclass(frozen=True)
class Scope:
    """Entries in one of the groups, with all of the labels, and among the keys if those are given."""

    groups: Collection[str]
    labels: Collection[str] = ()
    keys: Collection[str] | None = None


class Index:
    """Safe to share between threads. Vectors have unit length; a group says who may find an entry."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._keywords = Keywords()
        self._labelled = Keywords()
        self._vectors = Vectors()
        self._latin_only = True
        self._group_codes: dict[str, int] = {}
        self._slots: dict[str, int] = {}
        self._free: list[int] = []
        # By slot.
        self._keys: list[str] = []
        self._texts: list[str] = []
        self._labels: list[tuple[str, ...]] = []
        self._groups = np.zeros(0, dtype=np.intp)
        self._term_counts = np.zeros(0, dtype=np.int32)

    def __len__(self) -> int:
        return len(self._slots)

    def put(
        self, key: str, text: str, vector: np.ndarray | None, group: str, labels: Collection[str] = ()
    ) -> None:
        """Insert or replace. An entry without a vector is found by its words."""
        with self._lock:
            if key not in self._slots:
                self._slots[key] = self._free.pop() if self._free else self._new_slot()
            slot = self._slots[key]
            self._keys[slot] = key
            self._vectors.put(slot, self._trusted(vector, text))
            self._describe(slot, text, labels)
            self._groups[slot] = self._group_codes.setdefault(group, len(self._group_codes) + 1)

    def set_vector(self, key: str, vector: np.ndarray | None) -> None:
        with self._lock:
            slot = self._slots[key]
            self._vectors.put(slot, self._trusted(vector, self._texts[slot]))

    def forget_vectors(self, *, latin_only: bool) -> None:
        """Makes way for another model's. `latin_only` says whether that model reads only Latin script."""
        with self._lock:
            self._vectors, self._latin_only = Vectors(len(self._groups)), latin_only

    def text_of(self, key: str) -> str:
        return self._texts[self._slots[key]]

    def remove(self, key: str) -> None:
        with self._lock:
            if (slot := self._slots.pop(key, None)) is not None:
                self._describe(slot, "", ())
                self._groups[slot] = _FREE
                self._free.append(slot)

    def search(
        self, query: str, vector: np.ndarray | None, scope: Scope, *, limit: int, files: Collection[str] = ()
    ) -> Hits:
        """Keys with positive scores, best first, for a typed query. Empty if nothing fits.

        Entries about the `files` rank higher. With a blank query, they are what is found.
        """
        if not any(map(str.isalnum, query)):
            if query.strip() or not files:
                return []
            with self._lock:
                about = self._about(files, self._visible(scope))
                slots = _highest(about, limit)
                return self._hits(slots, about[slots], limit)
        wanted, exact = query_terms(query), identifiers(query)
        with self._lock:
            visible = self._visible(scope)
            found = self._candidates(wanted, exact, files, self._trusted(vector, query), visible, limit)
            if found is None:
                return []
            size = int(np.count_nonzero(visible)), 0 if vector is None else len(vector)
            return self._hits(found.slots, ranking.for_search(found, *size), limit)

    def neighbours(self, text: str, vector: np.ndarray | None, scope: Scope, *, limit: int) -> Hits:
        """The entries most like a statement, best first. Only clearly unrelated ones are left out."""
        wanted = terms(text)
        with self._lock:
            found = self._candidates(wanted, (), (), self._trusted(vector, text), self._visible(scope), limit)
            return [] if found is None else self._hits(found.slots, ranking.for_merging(found), limit)

    def keys(self, scope: Scope) -> list[str]:
        with self._lock:
            return [self._keys[slot] for slot in np.flatnonzero(self._visible(scope)).tolist()]

    def count_labels(self, prefix: str, scope: Scope) -> dict[str, int]:
        """The labels that begin so, without that beginning, and how many entries each has."""
        with self._lock:
            visible = self._visible(scope)
            labels = [label for label in self._labelled if label.startswith(prefix)]
            counts = {label: len(self._labelled.holders(label, visible)) for label in labels}
        return {label.removeprefix(prefix): count for label, count in counts.items() if count}

    def _new_slot(self) -> int:
        slot = len(self._keys)
        if slot == len(self._groups):
            added = max(256, slot // 2)
            self._groups = np.pad(self._groups, (0, added))
            self._term_counts = np.pad(self._term_counts, (0, added))
            self._vectors.grow(slot + added)
        self._keys.append("")
        self._texts.append("")
        self._labels.append(())
        return slot

    def _describe(self, slot: int, text: str, labels: Collection[str]) -> None:
        if text != self._texts[slot]:
            new = terms(text)
            self._keywords.remove(slot, terms(self._texts[slot]))
            self._keywords.add(slot, new)
            self._texts[slot], self._term_counts[slot] = text, len(new)
        self._labelled.remove(slot, self._labels[slot])
        self._labels[slot] = tuple(map(sys.intern, labels))
        self._labelled.add(slot, self._labels[slot])

    def _trusted(self, vector: np.ndarray | None, text: str) -> np.ndarray | None:
        """To a model that reads only Latin script, any two Chinese or Russian sentences are alike."""
        return None if self._latin_only and not is_mostly_latin(text) else vector

    def _visible(self, scope: Scope) -> np.ndarray:
        allowed = np.zeros(len(self._group_codes) + 1, dtype=bool)
        allowed[[self._group_codes[group] for group in scope.groups if group in self._group_codes]] = True
        visible = allowed.take(self._groups[: len(self._keys)])
        narrowings = [self._labelled.holders(label, visible) for label in scope.labels]
        if scope.keys is not None:
            narrowings.append(np.array([self._slots[key] for key in scope.keys if key in self._slots], int))
        for slots in narrowings:
            kept = np.zeros_like(visible)
            kept[slots] = True
            visible &= kept
        return visible

    def _about(self, files: Collection[str], visible: np.ndarray) -> np.ndarray:
        """From 0 to 1: how surely each entry names one of the files, in its refs or its words."""
        about = np.zeros(len(visible), dtype=np.float32)
        for name, weight in {pair for file in files for pair in names_for(file).items()}:
            slots = self._labelled.holders(ref_label(name), visible)
            # In running text, a bare name such as `docs` is only a word.
            if "/" in name or "." in name:
                slots = np.append(slots, self._keywords.holders(name.lstrip("."), visible))
            about[slots] = np.maximum(about[slots], weight)
        return about

    def _candidates(
        self,
        wanted: Collection[str],
        exact_terms: Collection[str],
        files: Collection[str],
        vector: np.ndarray | None,
        visible: np.ndarray,
        limit: int,
    ) -> ranking.Candidates | None:
        if not visible.any():
            return None
        coverage, about = self._keywords.coverage(wanted, visible), self._about(files, visible)
        exact = np.zeros_like(coverage)
        for term in exact_terms:
            holders = self._keywords.holders(term, visible)
            # A name that many entries hold says less about each, but still puts them before near misses.
            exact[holders] += 0.3 + 1 / max(len(holders), 1)
        by_words, nearest = coverage + exact + about, np.zeros(0, dtype=np.intp)
        if vector is not None:
            likeness = self._vectors.likeness(vector, len(visible)) * visible
            nearest = _highest(likeness, limit + _NEAREST)
            # Of many entries with the same words, the nearer ones go on.
            by_words += likeness * (by_words > 0)
        shortlisted = np.zeros_like(visible)
        shortlisted[nearest] = shortlisted[_highest(by_words, limit + _BEST_BY_WORDS)] = True
        slots = np.flatnonzero(shortlisted)
        if not len(slots):
            return None
        return ranking.Candidates(
            slots=slots,
            cosine=np.zeros(len(slots)) if vector is None else self._vectors.cosines(vector, slots),
            has_cosine=self._vectors.present(slots) & (vector is not None),
            coverage=coverage[slots],
            exact=exact[slots],
            about=about[slots],
            term_count=self._term_counts[slots],
        )

    def _hits(self, slots: np.ndarray, scores: np.ndarray, limit: int) -> Hits:
        bar = np.sort(scores)[-limit] if len(scores) > limit else 0
        kept = (scores >= bar) & (scores > 0)
        hits = zip((self._keys[slot] for slot in slots[kept].tolist()), scores[kept].tolist(), strict=True)
        return sorted(hits, key=lambda hit: (-hit[1], hit[0]))[:limit]


def _highest(values: np.ndarray, count: int) -> np.ndarray:
    """The positions of the highest positive values."""
    # A sample's best values set a bar that few pass, which spares ordering the rest.
    sample = np.sort(values[::16])
    bar = sample[-count // 8] if len(sample) > count else 0
    positions = np.flatnonzero(values >= bar) if bar > 0 else np.zeros(0, dtype=np.intp)
    if len(positions) < count:
        positions = np.flatnonzero(values > 0)
    if len(positions) > count:
        positions = positions[np.argpartition(values[positions], -count)[-count:]]
    return positions
