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
        # A column for each slot, so that a scan is a few long passes.
        self._signs = np.zeros((0, capacity), dtype=np.uint64)
        # Zero where a slot has no vector.
        self._scales = np.zeros(capacity, dtype=np.float32)

    def grow(self, capacity: int) -> None:
        self._signs = np.pad(self._signs, ((0, 0), (0, capacity - len(self._scales))))
        self._rows, self._scales = _longer(self._rows, capacity), _longer(self._scales, capacity)

    def put(self, slot: int, vector: np.ndarray | None) -> None:
        if vector is None:
            self._scales[slot] = 0
            return
        signs = _signs(vector)
        if not self._rows.size:
            self._rows = np.zeros((len(self._scales), len(vector)), dtype=np.int8)
            self._signs = np.zeros((len(signs), len(self._scales)), dtype=np.uint64)
        self._rows[slot], self._scales[slot] = _quantise(vector)
        self._signs[:, slot] = signs

    def present(self, slots: np.ndarray) -> np.ndarray:
        present: np.ndarray = self._scales[slots] > 0
        return present

    def likeness(self, vector: np.ndarray, count: int) -> np.ndarray:
        """Roughly, to each of the first `count` slots. Up to about 1, and positive wherever a slot has a vector."""
        if count <= _MOST_SCANNED_IN_FULL or not self._rows.size:
            likeness: np.ndarray = (1.01 + self.cosines(vector, slice(count))) / 2
        else:
            differing = np.zeros(count, dtype=np.uint16)
            for words, word in zip(self._signs, _signs(vector), strict=True):
                differing += np.bitwise_count(words[:count] ^ word)
            likeness = 1.01 - differing * np.float32(1 / len(vector))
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


def _signs(vector: np.ndarray) -> np.ndarray:
    packed = np.packbits(vector > 0).tobytes()
    return np.frombuffer(packed + bytes(-len(packed) % 8), dtype=np.uint64)


def _quantise(vector: np.ndarray) -> tuple[np.ndarray, float]:
    scale = float(np.abs(vector).max()) / 127
    return np.rint(vector / (scale or 1)), scale
