"""Embeddings from an OpenAI-compatible endpoint."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import httpx2
import numpy as np

from core.errors import Unavailable
from core.redaction import redact
from core.text import storable

# Within the 512 tokens that the smallest models take. Keywords cover the rest of a text.
LONGEST_TEXT = 1500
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
        url = f"{self.base_url.rstrip('/')}/embeddings"
        body = {"model": self.model, "input": [storable(text[:LONGEST_TEXT]) for text in texts]}
        headers = {"Authorization": f"Bearer {self.api_key}"} if self.api_key else {}
        try:
            reply = _client().post(url, json=body, headers=headers, timeout=self.timeout_seconds)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise Unavailable(f"The embedding endpoint did not answer ({type(error).__name__}).") from None
        if not reply.is_success:
            said = redact(reply.text.replace(self.api_key, "[key]") if self.api_key else reply.text)[:300]
            failure = Rejected if reply.status_code in (400, 413, 422) else Unavailable
            raise failure(f"The embedding endpoint answered {reply.status_code}: {said}")
        try:
            rows: list[Any] = sorted(reply.json()["data"], key=lambda row: row.get("index", 0))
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


@cache
def _client() -> httpx2.Client:
    return httpx2.Client()
