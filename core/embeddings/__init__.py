"""Turns text into vectors, with a model on this machine or through an OpenAI-compatible endpoint."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """Vectors compare only with vectors that were made under the same name."""

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """One float32 row of unit length for each text. Raises Unavailable."""
