"""Search over HTTP on a real server with 100,000 items, beside Hindsight with 10,000, and a restart.

python -m benchmarks.search_http CORPUS_FOLDER SERVER_FOLDER [HINDSIGHT_URL]
Both are filled on the first run. Hindsight should run on loopback with HINDSIGHT_API_LLM_PROVIDER=none.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import httpx2
import numpy as np
import psutil

from benchmarks.search_corpus import load
from benchmarks.seeding import seeded_server

PEER_ITEMS = 10_000


def main(corpus: Path, folder: Path, peer_url: str) -> None:
    texts, vectors, queries, _ = load(corpus)
    with seeded_server(folder, texts, vectors) as (server, token), server.api(token) as api:
        started = time.perf_counter()
        server.start()
        ready = time.perf_counter() - started
        assert api.get("search", params={"q": queries[0]}).json()["results"]
        print(f"Restart: ready after {ready:.1f} s, first answer after {time.perf_counter() - started:.1f} s")
        sides = {"Gleanwell": lambda query: api.get("search", params={"q": query, "limit": 10})}
        if peer_url:
            sides["Hindsight"] = _hindsight(peer_url, texts[:PEER_ITEMS])
        times: dict[str, list[float]] = {name: [] for name in sides}
        # In turns, so that both meet the same load. The first round only warms them.
        for start in [0, *range(0, len(queries), 20)]:
            for name, search in sides.items():
                for query in queries[start : start + 20]:
                    started = time.perf_counter()
                    search(query).raise_for_status()
                    times[name].append(time.perf_counter() - started)
        for name, taken in times.items():
            print(
                "{}: p50 {:.1f} ms, p95 {:.1f} ms".format(name, *np.percentile(taken[20:], [50, 95]) * 1000)
            )
        web = next(one for one in psutil.Process(server.process.pid).children() if "web" in one.cmdline())
        print(f"The web process holds {web.memory_info().rss / 1e6:.0f} MB")


def _hindsight(url: str, texts: list[str]) -> Callable[[str], httpx2.Response]:
    bank = httpx2.Client(base_url=f"{url}/v1/default/banks/benchmark/", trust_env=False, timeout=600)
    if not bank.get("memories/list", params={"limit": 1}).json().get("total"):
        for start in range(0, len(texts), 250):
            items = [{"content": text} for text in texts[start : start + 250]]
            bank.post("memories", json={"items": items}).raise_for_status()
    print(f"Hindsight holds {bank.get('memories/list', params={'limit': 1}).json()['total']:,} facts")
    return lambda query: bank.post("memories/recall", json={"query": query})


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), "".join(sys.argv[3:]))
