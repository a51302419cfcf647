"""Embeddings from an OpenAI-compatible endpoint."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from core.errors import Unavailable
from core.llm import transport
from core.llm.completions import error_in
from core.llm.errors import EndpointError
from core.llm.failures import ModelFailure, NeedsSetup, Overflow, Refused, Unreachable
from core.text import storable

# Within the 512 tokens that the smallest models take. Keywords cover the rest of a text.
LONGEST_TEXT = 1500
LARGEST_REPLY = 16 * 2**20
# Sentences with nothing in common, so that the mean of their vectors is what the model puts into any text.
UNRELATED = (
    "The ferry leaves the harbour at dawn.",
    "Whisk two eggs with a pinch of salt.",
    "Interest rates rose again last quarter.",
    "A violin has four strings.",
    "Rotate the log files every night.",
    "She scored in the final minute.",
    "Glaciers carve deep valleys.",
    "the treaty was signed after long talks",
    "Take one tablet before meals.",
    "how to water an orchid",
    "Prime numbers never run out.",
    "The jury could not agree.",
    "Wool shrinks in hot water.",
    "Why do cats purr?",
    "tighten the left brake cable",
    "Please send the invoice by Monday.",
)


class ReplyLost(Unavailable):
    """The texts were sent, and may have been paid for."""


class Rejected(Unavailable):
    """The endpoint works, but will not take one of these texts."""


@dataclass(frozen=True)
class RemoteModel:
    base_url: str
    api_key: str = field(repr=False)
    model: str
    # Some models give any two texts a cosine of 0.7. With their common part taken out, unrelated texts are
    # near zero whatever the model, and search can tell when nothing fits.
    centre: bytes = field(default=b"", repr=False)
    timeout_seconds: float = 60

    @property
    def name(self) -> str:
        return f"{self.model} at {self.base_url}"

    def find_centre(self) -> bytes:
        return bytes(self._request(UNRELATED).mean(axis=0).astype("<f4").tobytes())

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        vectors, centre = self._request(texts), np.frombuffer(self.centre, "<f4")
        if vectors.shape[1] != len(centre):
            raise Unavailable("The embedding endpoint's vectors have changed in length. Set it up again.")
        return _unit(vectors - centre)

    def _request(self, texts: Sequence[str]) -> np.ndarray:
        sent = [storable(text[:LONGEST_TEXT]) for text in texts]
        try:
            response = transport.post(
                self.base_url,
                "/embeddings",
                self.api_key,
                {"model": self.model, "input": sent},
                seconds=self.timeout_seconds,
                largest=LARGEST_REPLY,
            )
        except ModelFailure as failure:
            lost = Unavailable if isinstance(failure, Unreachable | NeedsSetup) else ReplyLost
            raise lost(f"The embedding endpoint failed. {failure}") from None
        if failed := error_in(response):
            error = EndpointError(failed, self.api_key, "\n".join(sent))
            problem = Rejected if isinstance(error.failure(), Refused | Overflow) else Unavailable
            raise problem(f"The embedding endpoint answered {error.status}: {error.said}")
        try:
            rows: list[Any] = sorted(response.body["data"], key=lambda row: row.get("index", 0))
            vectors = np.array([row["embedding"] for row in rows], dtype=np.float32)
            if (
                vectors.ndim == 2
                and len(vectors) == len(texts)
                and vectors.size
                and np.isfinite(vectors).all()
            ):
                return _unit(vectors)
        except (ValueError, KeyError, TypeError, AttributeError):
            pass
        raise Unavailable("The endpoint's reply is not a vector for each text. Check its base URL and model.")


def _unit(vectors: np.ndarray) -> np.ndarray:
    unit: np.ndarray = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    return unit
