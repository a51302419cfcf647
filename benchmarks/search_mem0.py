"""mem0's side of `benchmarks.search_index`. It runs in mem0's own environment.

python -m benchmarks.search_mem0 CORPUS_FOLDER POSTGRES_URL
Prints the median milliseconds of `Memory.search`, given each query's vector, and of its vector lookup alone.
"""

import json
import os
import sys
import tempfile
import time
import uuid
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from benchmarks.search_corpus import load


def main(corpus: Path, url: str) -> None:
    os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": tempfile.mkdtemp()}
    # Left alone, PostgreSQL misjudges mem0's filter and scans the table. This shows mem0 at its best.
    os.environ["PGOPTIONS"] = "-c enable_seqscan=off"
    import psycopg
    from mem0 import Memory

    texts, vectors, queries, query_vectors = load(corpus)
    store = {"connection_string": url, "embedding_model_dims": vectors.shape[1], "hnsw": True}
    # Neither model is ever called.
    unused = {"provider": "openai", "config": {"api_key": "unused"}}
    memory = Memory.from_config(
        {"vector_store": {"provider": "pgvector", "config": store}, "llm": unused, "embedder": unused}
    )
    known = dict(zip(queries, query_vectors.tolist(), strict=True))
    memory.embedding_model = SimpleNamespace(embed=lambda query, purpose: known[query])
    memory.vector_store.create_col()
    with psycopg.connect(url, autocommit=True) as database:
        if not database.execute("SELECT 1 FROM mem0 LIMIT 1").fetchone():
            # Loaded in bulk. mem0 then builds its own index again.
            database.execute("DROP INDEX mem0_hnsw_idx")
            with database.cursor().copy("COPY mem0 FROM STDIN") as rows:
                for text, vector in zip(texts, vectors, strict=True):
                    payload = {"data": text, "text_lemmatized": text.lower(), "user_id": "team"}
                    rows.write_row(
                        (uuid.uuid4(), str(vector.astype(float).round(5).tolist()), json.dumps(payload))
                    )
            memory.vector_store.create_col()
            database.execute("VACUUM ANALYZE mem0")
    filters = {"user_id": "team"}
    medians = []
    for lookup in (
        lambda query: memory.search(query, filters=filters, top_k=10),
        lambda query: memory.vector_store.search(query, known[query], 10, filters),
    ):
        times = []
        for query in queries * 2:
            started = time.perf_counter()
            lookup(query)
            times.append(time.perf_counter() - started)
        medians.append(np.median(times[len(queries) :]) * 1000)
    print(*medians)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
