"""The two embedding models that run on this machine. Using one never downloads it."""

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from core import environment
from core.errors import Unavailable
from core.files import model_folder
from core.text import storable

MAX_TOKENS = 256
TOKENIZER, WEIGHTS = "tokenizer.json", "onnx/model_quantized.onnx"
# Far more than those tokens cover. Spares tokenizing a megabyte only to drop it.
_MAX_CHARACTERS = 8000


@dataclass(frozen=True)
class LocalModel:
    name: str

    @property
    def folder(self) -> Path:
        return model_folder() / self.name.split("/")[1]

    def is_ready(self) -> bool:
        folder = self.folder
        return folder in _encoders or all((folder / name).is_file() for name in (TOKENIZER, WEIGHTS))

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        encoder = self._encoder()
        # One at a time: the small model scales its int8 activations by the whole input, so in a batch each
        # text would shift the vectors of the others.
        return np.array([encoder.encode(text) for text in texts], dtype=np.float32)

    def _encoder(self) -> "_Encoder":
        folder = self.folder
        with _lock:
            if folder not in _encoders:
                if not self.is_ready():
                    raise Unavailable(f"The embedding model {self.name} has not been fetched yet.")
                try:
                    _encoders[folder] = _Encoder(folder)
                except Exception as error:  # Neither library has a base class for its errors.
                    raise Unavailable(
                        f"The embedding model in {folder} does not load ({error}). "
                        "Delete that folder, and the next `gleanwell serve` fetches it again."
                    ) from error
            return _encoders[folder]


SMALL = LocalModel("Xenova/all-MiniLM-L6-v2")
LARGE = LocalModel("sentence-transformers/all-mpnet-base-v2")


def wanted() -> LocalModel:
    return SMALL if environment.EMBEDDING_MODEL.read() == "small" else LARGE


def best() -> LocalModel:
    """The small model stands in until the large one has arrived."""
    model = wanted()
    return model if model.is_ready() else SMALL


class _Encoder:
    def __init__(self, folder: Path) -> None:
        # onnxruntime reports to its makers unless this is set before it is imported.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        tokenizer = Tokenizer.from_file(folder / TOKENIZER)
        tokenizer.padding = None
        tokenizer.truncation = Truncation(max_length=MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        # On the caller's thread: a pool would spin between calls and take a core from the chat model.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            str(folder / WEIGHTS), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [one.name for one in self._session.get_inputs()]

    def encode(self, text: str) -> np.ndarray:
        ids = np.array([self._tokenizer.encode(storable(text[:_MAX_CHARACTERS])).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        tokens = self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0]
        mean: np.ndarray = tokens.mean(axis=0)
        mean /= np.linalg.norm(mean)
        return mean


_lock = threading.Lock()
_encoders: dict[Path, _Encoder] = {}
