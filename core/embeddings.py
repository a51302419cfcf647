"""Turns text into vectors with a small local model, which is fetched once."""

import os
import threading
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from core.errors import Unavailable
from core.files import model_folder
from core.text import storable

MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
RETRY_SECONDS = 300

# Stored vectors compare only with vectors from the same weights.
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_FILES = _TOKENIZER, _WEIGHTS = "tokenizer.json", "onnx/model_quantized.onnx"
_MAX_TOKENS = 256
# Far more than those tokens cover. Spares tokenizing a megabyte only to drop it.
_MAX_CHARACTERS = 8000


class _Encoder:
    def __init__(self, folder: Path) -> None:
        # onnxruntime reports to its makers unless this is set before it is imported.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        tokenizer = Tokenizer.from_file(folder / _TOKENIZER)
        tokenizer.padding = None
        tokenizer.truncation = Truncation(max_length=_MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        # On the caller's thread: a pool would spin between calls and take a core from the chat model.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            str(folder / _WEIGHTS), options, providers=["CPUExecutionProvider"]
        )

    def encode(self, text: str) -> np.ndarray:
        ids = np.array([self._tokenizer.encode(storable(text[:_MAX_CHARACTERS])).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean: np.ndarray = self._session.run(None, inputs)[0][0].mean(axis=0)
        mean /= np.linalg.norm(mean)
        return mean


_lock = threading.Lock()
_encoders: dict[Path, _Encoder] = {}
_failures: dict[Path, tuple[float, str]] = {}


def embed(texts: Sequence[str]) -> np.ndarray:
    """One unit float32 row for each text, from its first 256 tokens. Raises Unavailable without the model."""
    vectors = np.empty((len(texts), DIMENSIONS), dtype=np.float32)
    if texts:
        encoder = _encoder()
        # One at a time: the model scales its int8 activations by the whole input, so in a batch each
        # text would shift the vectors of the others.
        for row, text in enumerate(texts):
            vectors[row] = encoder.encode(text)
    return vectors


def is_downloaded() -> bool:
    return all((_folder() / name).is_file() for name in _FILES)


def _folder() -> Path:
    return model_folder() / MODEL.split("/")[1]


def _encoder() -> _Encoder:
    folder = _folder()
    with _lock:
        if folder in _encoders:
            return _encoders[folder]
        retry_at, reason = _failures.get(folder, (0.0, ""))
        if time.monotonic() < retry_at and not is_downloaded():
            raise Unavailable(reason)
        try:
            _download(folder)
        except Unavailable as error:
            _failures[folder] = (time.monotonic() + RETRY_SECONDS, error.detail)
            raise
        try:
            _encoders[folder] = _Encoder(folder)
        except Exception as error:  # Neither library has a base class for its errors.
            raise Unavailable(
                f"The embedding model in {folder} does not load ({error}). "
                "Delete that folder, and it is fetched again."
            ) from error
        return _encoders[folder]


def _download(folder: Path) -> None:
    if is_downloaded():
        return
    from huggingface_hub import hf_hub_download

    try:
        for name in _FILES:
            hf_hub_download(MODEL, name, revision=_REVISION, local_dir=folder)
    except Exception as error:  # The hub's own errors, its HTTP client's and the disk's.
        raise Unavailable(
            f"The embedding model {MODEL} (23 MB) could not be fetched: {error} "
            f"Check the connection, or put its files {' and '.join(_FILES)} in {folder}."
        ) from error
