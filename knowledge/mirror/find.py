"""Searches a pulled folder with no server."""

import hashlib
import io
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from core import embeddings
from core.errors import NotFound, Unavailable
from core.files import model_folder, write_atomically
from knowledge.index import Index
from knowledge.mirror import documents, manifest, staging
from knowledge.mirror.manifest import Entry

# About a second of embedding.
_WORTH_A_NOTICE = 500
_GROUP = "pulled"


@dataclass(frozen=True)
class Hit:
    path: Path
    entry: Entry
    content: str
    score: float


def find(folder: Path, query: str, *, limit: int, notify: Callable[[str], None]) -> list[Hit]:
    pulled = manifest.load(folder)
    if pulled is None:
        raise NotFound(
            f"Nothing has been pulled into {folder}. Run `gleanwell knowledge pull`, or pass --dir."
        )
    contents = _contents(folder, [name for name, entry in pulled.files.items() if entry.id])
    texts = [f"{pulled.files[name].title}\n{content}" for name, content in contents.items()]
    vectors: Sequence[np.ndarray | None] = [None] * len(texts)
    query_vector = None
    if texts and embeddings.is_downloaded():
        try:
            query_vector, vectors = embeddings.embed([query])[0], _vectors(folder, texts, notify)
        except Unavailable as problem:
            notify(f"Searching by keyword only. {problem.detail}")
    index = Index()
    for name, text, vector in zip(contents, texts, vectors, strict=True):
        index.put(name, " ".join([text, *pulled.files[name].tags]), vector, _GROUP)
    hits = index.search(query, query_vector, groups=[_GROUP], limit=limit)
    return [Hit(folder / name, pulled.files[name], contents[name], score) for name, score in hits]


def _contents(folder: Path, names: list[str]) -> dict[str, str]:
    is_half_done = staging.is_half_done(folder)
    contents = {}
    for name in names:
        path = staging.committed_path(folder, name) if is_half_done else folder / name
        # A link in a cloned repository could lead to any of the user's files.
        if not path.is_symlink():
            with suppress(FileNotFoundError, IsADirectoryError):
                contents[name] = documents.content_of(path.read_bytes())
    return contents


def _vectors(folder: Path, texts: list[str], notify: Callable[[str], None]) -> list[np.ndarray]:
    """Each text is embedded once. The cache is only a help: a damaged or read-only one costs time."""
    path = model_folder().parent / "vectors" / f"{_key(ascii((embeddings.MODEL, folder.resolve())))}.npy"
    row = np.dtype([("key", "U32"), ("vector", "f4", embeddings.DIMENSIONS)])
    known: dict[str, np.ndarray] = {}
    with suppress(OSError, ValueError, EOFError):
        stored = np.load(path)
        known = dict(zip(stored["key"].tolist(), stored["vector"], strict=True))
    keys = [_key(text) for text in texts]
    if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
        if len(missing) >= _WORTH_A_NOTICE:
            notify(f"Indexing {len(missing):,} items. Later searches skip this.")
        known.update(zip(missing, embeddings.embed(list(missing.values())), strict=True))
        file = io.BytesIO()
        np.save(file, np.array([(key, known[key]) for key in keys], dtype=row))
        with suppress(OSError):
            write_atomically(path, file.getvalue(), mode=0o600)
    return [known[key] for key in keys]


def _key(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
