"""Gets the local embedding models onto this machine."""

import logging
import threading
import time

import httpx2
from filelock import FileLock

from core.embedded.download import download, pinned_files
from core.embeddings.local import LARGE, MAX_TOKENS, SMALL, TOKENIZER, WEIGHTS, LocalModel, wanted
from core.errors import Unavailable
from core.files import write_atomically

logger = logging.getLogger(__name__)

RETRY_SECONDS = 300
_CHECKPOINT = "model.safetensors"
# Stored vectors compare only with vectors from the same weights, so these are pinned: the revision, then each
# file's size and SHA-256.
_SOURCES = {
    SMALL: (
        "751bff37182d3f1213fa05d7196b954e230abad9",
        {
            TOKENIZER: (711661, "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
            WEIGHTS: (22972370, "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"),
        },
    ),
    LARGE: (
        "e8c3b32edf5434bc2275fc9bab85f82640a19130",
        {
            TOKENIZER: (466021, "b8be2c30ba5dd723a6d5ee26d013da103d5408d92ddcb23747622f9e48f1d842"),
            _CHECKPOINT: (437971872, "78c0197b6159d92658e319bc1d72e4c73a9a03dd03815e70e555c5ef05615658"),
        },
    ),
}


def fetch(model: LocalModel) -> None:
    """Takes up an interrupted download where it stopped."""
    if model.is_ready():
        return
    folder = model.folder
    try:
        files = pinned_files(model.name, *_SOURCES[model])
        (folder / WEIGHTS).parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "fetch.lock"):
            if not model.is_ready():
                download(files, folder, lambda done, total: None)
            if not model.is_ready():
                from core.embeddings.mpnet import convert

                write_atomically(folder / WEIGHTS, convert(folder / _CHECKPOINT, MAX_TOKENS), durable=True)
                (folder / _CHECKPOINT).unlink()
    except (httpx2.HTTPError, httpx2.InvalidURL, Unavailable, OSError) as error:
        raise Unavailable(
            f"The embedding model {model.name} could not be fetched: {str(error).rstrip('.')}. "
            f"Check the connection, set HF_ENDPOINT to a mirror, or copy {folder} from another machine."
        ) from error


def fetch_in_background() -> None:
    """The small model first, so that search goes by meaning within seconds."""
    models = [SMALL, wanted()]

    def keep_trying() -> None:
        while models:
            try:
                fetch(models[0])
                models.pop(0)
            except Unavailable as problem:
                logger.warning("%s", problem.detail)
                time.sleep(RETRY_SECONDS)

    threading.Thread(target=keep_trying, name="embedding models", daemon=True).start()
