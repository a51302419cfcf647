"""Times `gleanwell knowledge pull` and `find` as whole commands, against a real server.

python -m benchmarks.mirror CORPUS_FOLDER [ITEMS]
"""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks.search_corpus import load
from benchmarks.seeding import seeded_server


def main(corpus: Path, items: int) -> None:
    texts, vectors, queries, _ = load(corpus)
    with (
        tempfile.TemporaryDirectory() as scratch,
        seeded_server(Path(scratch), texts[:items], vectors) as seeded,
    ):
        server, token = seeded
        server.start()
        folder = Path(scratch, ".gleanwell", "knowledge")

        def timed(label: str, *arguments: str) -> None:
            before = {path: path.stat().st_mtime_ns for path in folder.glob("*")}
            started = time.perf_counter()
            done = server.run("knowledge", *arguments, GLEANWELL_URL=server.url, GLEANWELL_TOKEN=token)
            taken = time.perf_counter() - started
            assert done.returncode == 0, done.stderr
            written = sum(before.get(path) != path.stat().st_mtime_ns for path in folder.glob("*"))
            print(f"{label}: {taken:.2f} s, {written:,} files written")

        timed("first pull", "pull")
        timed("first find", "find", queries[0])
        timed("later find", "find", queries[0])
        for _ in range(3):
            timed("pull with nothing changed", "pull")
        with server.api(token) as api:
            item = api.get("items", params={"limit": 1}).json()["results"][0]
            api.patch(f"items/{item['id']}", json={"status": "archived"}).raise_for_status()
        timed("pull with one item withdrawn", "pull")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 10_000)
