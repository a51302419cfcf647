"""The index alone as it grows: lookups between puts, the exact top ten, refill time and memory.

python -m benchmarks.search_index FOLDER_OF_JSONL_GZ VECTOR_CACHE.npy
Entries are pairs of lines from the transcripts. The first run embeds them, which takes minutes.
"""

import random
import sys
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.redaction import transcript_strings
from core.embeddings import embed
from knowledge.index import Index

SIZES = 3_000, 33_000, 100_000
PROBES = 200


def main(folder: Path, cache: Path) -> None:
    lines = {" ".join(line.split()) for text in transcript_strings(folder) for line in text.splitlines()}
    prose = sorted(line for line in lines if 40 < len(line) < 100 and line.count(" ") > 6)
    chance = random.Random(1)
    texts = [" ".join(chance.sample(prose, 2)) for _ in range(SIZES[-1] + PROBES)]
    if not cache.exists():
        np.save(cache, embed(texts))
    vectors = np.load(cache)
    index, filling, before = Index(), 0.0, psutil.Process().memory_info().rss
    for size in SIZES:
        started = time.process_time()
        for number in range(len(index), size):
            index.put(str(number), texts[number], vectors[number], "team")
        filling += time.process_time() - started
        memory = (psutil.Process().memory_info().rss - before) / 1e6
        merging, searching, kept = [], [], 0
        for probe in range(-PROBES, 0):
            text, vector = texts[probe], vectors[probe]
            started = time.perf_counter()
            index.neighbours(text, vector, groups=["team"], limit=10)
            index.put("probe", text, vector, "other")
            merging.append(time.perf_counter() - started)
            started = time.perf_counter()
            index.search(" ".join(text.split()[:8]), vector, groups=["team"], limit=10)
            searching.append(time.perf_counter() - started)
        index.remove("probe")
        for vector, cosines in zip(vectors[-PROBES:], vectors[-PROBES:] @ vectors[:size].T, strict=True):
            found = {int(key) for key, _ in index.neighbours("", vector, groups=["team"], limit=10)}
            kept += len(found & set(np.argsort(cosines)[-10:].tolist()))
        del cosines
        print(
            f"{size:,} entries: shortlist and put {np.median(merging) * 1000:.2f} ms, "
            f"search {np.median(searching) * 1000:.2f} ms, exact top ten {kept / PROBES / 10:.1%}, "
            f"refill {filling:.2f} s, {memory:.0f} MB without the texts"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
