"""Unit vectors as one byte a dimension, all of which are compared with every query.

A scan needs no graph to build after a restart, and loses nothing to a filter or to removals.
"""

import numkong
import numpy as np


class Vectors:
    def __init__(self) -> None:
        self._rows = np.zeros((0, 0), dtype=np.int8)
        # Zero where a slot has no vector.
        self._scales = np.zeros(0, dtype=np.float32)

    def grow(self, capacity: int) -> None:
        added = capacity - len(self._scales)
        self._rows = np.pad(self._rows, ((0, added), (0, 0)))
        self._scales = np.pad(self._scales, (0, added))

    def put(self, slot: int, vector: np.ndarray | None) -> None:
        if vector is None:
            self._scales[slot] = 0
            return
        if not self._rows.size:
            self._rows = np.zeros((len(self._scales), len(vector)), dtype=np.int8)
        self._rows[slot], self._scales[slot] = _quantise(vector)

    def present(self, slots: np.ndarray) -> np.ndarray:
        present: np.ndarray = self._scales[slots] > 0
        return present

    def cosines(self, vector: np.ndarray, count: int) -> np.ndarray:
        """With each of the first `count` slots, to about three decimals."""
        if not self._rows.size:
            return np.zeros(count, dtype=np.float32)
        query, scale = _quantise(vector)
        products = numkong.cdist(query[None].astype(np.int8), self._rows[:count], metric="dot")
        cosines: np.ndarray = np.asarray(products, dtype=np.float32)[0] * self._scales[:count] * scale
        return cosines


def _quantise(vector: np.ndarray) -> tuple[np.ndarray, float]:
    scale = float(np.abs(vector).max()) / 127
    return np.rint(vector / (scale or 1)), scale
