"""Texts, vectors and queries for the search benchmarks, made once and kept in a folder.

python -m benchmarks.search_corpus TEAM_DATA_FOLDER CORPUS_FOLDER
An entry is two lines of prose from the transcripts. Its vector is the mean of those lines' real vectors,
as embedding 100,000 texts takes half an hour. The queries are those in labels.jsonl.
"""

import json
import random
import sys
from pathlib import Path

import numpy as np

ENTRIES = 100_000
LINES = 5_000


def load(corpus: Path) -> tuple[list[str], np.ndarray, list[str], np.ndarray]:
    """The entries and their vectors, then the queries and theirs."""
    texts, queries = json.loads((corpus / "texts.json").read_text())
    return texts, np.load(corpus / "entries.npy"), queries, np.load(corpus / "queries.npy")


def main(data: Path, corpus: Path) -> None:
    # Imported here, as a peer's environment reads the corpus without Gleanwell installed.
    from benchmarks.redaction import transcript_strings
    from core.embeddings.fetching import fetch
    from core.embeddings.local import wanted

    fetch(model := wanted())
    strings = transcript_strings(data / "sessions")
    lines = {" ".join(line.split()) for text in strings for line in text.splitlines()}
    chance = random.Random(1)
    prose = chance.sample(sorted(one for one in lines if 40 < len(one) < 100 and one.count(" ") > 6), LINES)
    pairs = [divmod(number, LINES) for number in chance.sample(range(LINES**2), ENTRIES)]
    vectors = model.embed(prose)[np.array(pairs)].sum(axis=1)
    labels = map(json.loads, (data / "labels.jsonl").read_text().splitlines())
    queries = [query for label in labels for query in label["queries"]]
    corpus.mkdir(parents=True, exist_ok=True)
    np.save(corpus / "entries.npy", vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    np.save(corpus / "queries.npy", model.embed(queries))
    (corpus / "texts.json").write_text(json.dumps([[f"{prose[a]} {prose[b]}" for a, b in pairs], queries]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
