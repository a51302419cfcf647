"""Searches a pulled folder with no server."""

import hashlib
import io
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from core.embeddings import Embedder, local
from core.errors import NotFound, Unavailable
from core.files import model_folder, write_atomically
from knowledge.index.hybrid import Index, Scope
from knowledge.index.labels import labels_of
from knowledge.mirror import documents
from knowledge.mirror.manifest import Entry
from knowledge.mirror.reading import Pulled, read_folder

_WORTH_A_NOTICE = 100
# Beyond this the first search would take the large model more than ten seconds.
_MOST_FOR_LARGE_MODEL = 500
_GROUP = "pulled"


@dataclass(frozen=True)
class Hit(Pulled):
    score: float

    @property
    def is_approved(self) -> bool:
        return self.entry.proof.get("tier") != "local"


def find(
    folder: Path,
    query: str,
    *,
    limit: int,
    notify: Callable[[str], None],
    labels: Collection[str] = (),
    files: Collection[str] = (),
) -> list[Hit]:
    """The folder's unreviewed items, if they were pulled, are searched too. An item's id finds that item."""
    if (pulled := read_folder(folder)) is None:
        raise NotFound(
            f"Nothing has been pulled into {folder}. Run `gleanwell knowledge pull`, or pass --dir."
        )
    if not (folder / documents.LOCAL).is_symlink():
        pulled += read_folder(folder / documents.LOCAL) or []
    if named := [Hit(**vars(hit), score=1) for hit in pulled if hit.entry.id == query.strip()]:
        return named[:1]
    texts = ["\n".join([hit.entry.title, hit.content, *hit.entry.tags]) for hit in pulled]
    vectors: Sequence[np.ndarray | None] = [None] * len(texts)
    query_vector = None
    model = local.SMALL if len(texts) > _MOST_FOR_LARGE_MODEL else local.best()
    if texts and query.strip() and model.is_ready():
        try:
            query_vector, vectors = model.embed([query])[0], _vectors(folder, model, texts, notify)
        except Unavailable as problem:
            notify(f"Searching by keyword only. {problem.detail}")
    index, by_key = Index(), {str(hit.path): hit for hit in pulled}
    for hit, text, vector in zip(pulled, texts, vectors, strict=True):
        index.put(str(hit.path), text, vector, _GROUP, _labels(hit.entry) if labels or files else ())
    found = index.search(query, query_vector, Scope([_GROUP], labels), limit=limit, files=files)
    return [Hit(**vars(by_key[key]), score=score) for key, score in found]


def _labels(entry: Entry) -> set[str]:
    return labels_of(entry.proof.get("tier", ""), entry.proof.get("type", ""), entry.tags, entry.refs)


def _vectors(
    folder: Path, model: Embedder, texts: list[str], notify: Callable[[str], None]
) -> list[np.ndarray]:
    """Each text is embedded once. The cache is only a help: a damaged or read-only one costs time."""
    path = model_folder().parent / "vectors" / f"{_key(ascii((model.name, folder.resolve())))}.npy"
    known: dict[str, np.ndarray] = {}
    with suppress(OSError, ValueError, EOFError):
        stored = np.load(path)
        known = dict(zip(stored["key"].tolist(), stored["vector"], strict=True))
    keys = [_key(text) for text in texts]
    missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
    # Also when items have gone, so that a purged one leaves no vector behind.
    if known.keys() != set(keys):
        if len(missing) >= _WORTH_A_NOTICE:
            notify(f"Indexing {len(missing):,} items. Later searches skip this.")
        known.update(zip(missing, model.embed(list(missing.values())), strict=True))
        file, row = io.BytesIO(), np.dtype([("key", "U32"), ("vector", "f4", len(known[keys[0]]))])
        np.save(file, np.array([(key, known[key]) for key in keys], dtype=row))
        with suppress(OSError):
            write_atomically(path, file.getvalue(), mode=0o600)
    return [known[key] for key in keys]


def _key(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
