"""Unit vectors, kept twice: as one bit a dimension to scan, and as one byte a dimension to score the nearest.

A scan needs no graph to build after a restart, and loses nothing to a filter or to removals.
"""

import numkong
import numpy as np

# Up to here, comparing the bytes of every vector takes under a millisecond.
_MOST_SCANNED_IN_FULL = 20_000


class Vectors:
    def __init__(self, capacity: int = 0) -> None:
        self._rows = np.zeros((0, 0), dtype=np.int8)
        self._signs = np.zeros((0, 0), dtype=np.uint8)
        # Zero where a slot has no vector.
        self._scales = np.zeros(capacity, dtype=np.float32)

    def grow(self, capacity: int) -> None:
        self._scales = _longer(self._scales, capacity)
        self._rows, self._signs = _longer(self._rows, capacity), _longer(self._signs, capacity)

    def put(self, slot: int, vector: np.ndarray | None) -> None:
        if vector is None:
            self._scales[slot] = 0
            return
        signs = np.packbits(vector > 0)
        if not self._rows.size:
            self._rows = np.zeros((len(self._scales), len(vector)), dtype=np.int8)
            self._signs = np.zeros((len(self._scales), len(signs)), dtype=np.uint8)
        self._rows[slot], self._scales[slot] = _quantise(vector)
        self._signs[slot] = signs

    def present(self, slots: np.ndarray) -> np.ndarray:
        present: np.ndarray = self._scales[slots] > 0
        return present

    def likeness(self, vector: np.ndarray, count: int) -> np.ndarray:
        """Roughly, to each of the first `count` slots. Up to about 1, and positive wherever a slot has a vector."""
        if count <= _MOST_SCANNED_IN_FULL or not self._rows.size:
            likeness: np.ndarray = (1.01 + self.cosines(vector, slice(count))) / 2
        else:
            query = np.packbits(vector > 0)[None]
            differing = numkong.cdist(query, self._signs[:count], metric="hamming", dtype="uint1")
            likeness = 1.01 - np.asarray(differing, dtype=np.float32)[0] / len(vector)
        likeness *= self._scales[:count] > 0
        return likeness

    def cosines(self, vector: np.ndarray, slots: np.ndarray | slice) -> np.ndarray:
        """To about three decimals."""
        if not self._rows.size:
            return np.zeros_like(self._scales[slots])
        query, scale = _quantise(vector)
        products = numkong.cdist(query[None].astype(np.int8), self._rows[slots], metric="dot")
        cosines: np.ndarray = np.asarray(products, dtype=np.float32)[0] * self._scales[slots] * scale
        return cosines


def _longer(rows: np.ndarray, capacity: int) -> np.ndarray:
    """Unlike padding, this leaves the new rows untouched, so they take no memory until they are used."""
    longer = np.zeros((capacity, *rows.shape[1:]), dtype=rows.dtype)
    longer[: len(rows)] = rows
    return longer


def _quantise(vector: np.ndarray) -> tuple[np.ndarray, float]:
    scale = float(np.abs(vector).max()) / 127
    return np.rint(vector / (scale or 1)), scale
