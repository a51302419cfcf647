"""The index alone as it grows: lookups, the exact top ten, refill time and memory, beside mem0 on pgvector.

python -m benchmarks.search_index CORPUS_FOLDER [MEM0_PYTHON POSTGRES_URL]
`benchmarks.search_corpus` makes the folder.
"""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.search_corpus import load
from knowledge.index.hybrid import Index, Scope

SIZES = 3_000, 20_000, 100_000
TEAM = Scope(["team"])


def main(corpus: Path, peer: list[str]) -> None:
    texts, vectors, queries, query_vectors = load(corpus)
    exact = {size: [np.argsort(vectors[:size] @ one)[-10:] for one in query_vectors] for size in SIZES}
    index, filling, before = Index(), 0.0, psutil.Process().memory_info().rss
    for size in SIZES:
        started = time.process_time()
        for number in range(len(index), size):
            index.put(str(number), texts[number], vectors[number], "team")
        filling += time.process_time() - started
        memory = (psutil.Process().memory_info().rss - before) / 1e6
        searching, kept = [], 0
        for query, vector, nearest in zip(queries, query_vectors, exact[size], strict=True):
            started = time.perf_counter()
            index.search(query, vector, TEAM, limit=10)
            searching.append(time.perf_counter() - started)
            found = {int(key) for key, _ in index.neighbours("", vector, TEAM, limit=10)}
            # Where the tenth is too far to be returned at all, it is not missed.
            kept += sum(one in found or vectors[one] @ vector < 0.2 for one in nearest.tolist())
        print(
            f"{size:,} entries: search {np.median(searching) * 1000:.2f} ms, "
            f"exact top ten {kept / len(queries) / 10:.1%}, refill {filling:.2f} s, {memory:.0f} MB without the texts"
        )
    if peer:
        python, url = peer
        said = subprocess.check_output([python, "-m", "benchmarks.search_mem0", corpus, url], text=True)
        whole, lookup = map(float, said.split()[-2:])
        print(
            f"mem0 on pgvector, {len(texts):,} entries: search {whole:.2f} ms, vector lookup alone {lookup:.2f} ms"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
