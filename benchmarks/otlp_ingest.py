"""Spans a second until they can be read, and disk, beside Phoenix and as the load grows.

    python -m benchmarks.otlp_ingest LOAD_GENERATOR [--phoenix PYTHON] [--scale]

LOAD_GENERATOR is the path of otlp_load.py. PYTHON is the interpreter of an environment with arize-phoenix.
"""

import argparse
import importlib.util
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import httpx2
import psutil

from benchmarks.peer_phoenix import phoenix_process
from benchmarks.timing import wait_until_healthy
from core.redaction import redact
from tests.real_server import Server, eventually, free_port

CONVERSATIONS, TURNS, BATCH = 200, 10, 100
RUNS = 3
# For a server to finish starting.
SETTLE_SECONDS = 4


@dataclass(frozen=True)
class Result:
    spans: int
    sent_bytes: int
    seconds: float
    disk_bytes: int
    memory_bytes: int

    def show(self, name: str) -> None:
        print(
            f"{name:<38}{self.spans:>7,} spans{self.sent_bytes / 1e6:>7.1f} MB sent{self.seconds:>7.2f} s"
            f"{self.spans / self.seconds:>8,.0f} spans/s{self.disk_bytes / 1e6:>7.1f} MB on disk"
            f"{self.memory_bytes / 2**20:>6.0f} MiB",
            flush=True,
        )


class Load:
    def __init__(self, generator: ModuleType, convention: str, conversations: int, turns: int) -> None:
        self.generator = generator
        self.corpus = generator.conversations(conversations, turns, 1)
        self.batches = generator.batches(generator.spans(self.corpus, convention, 1), BATCH)
        self.spans = sum(batch.spans for batch in self.batches)

    def send(self, url: str, headers: dict[str, str]) -> None:
        report = self.generator.send(f"{url}/v1/traces", self.batches, headers, max_seconds=300)
        assert report["acknowledged"] == self.spans, report

    def result(self, seconds: float, folder: Path, pid: int) -> Result:
        """Disk is the whole data folder, with SQLite's log. Memory is that of all the server's processes."""
        disk = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        server = psutil.Process(pid)
        memory = sum(one.memory_info().rss for one in [server, *server.children(recursive=True)])
        return Result(self.spans, sum(len(batch.body) for batch in self.batches), seconds, disk, memory)


def listed(api: httpx2.Client, path: str) -> list[dict[str, Any]]:
    rows, url = [], f"{path}?limit=200"
    while url:
        page = api.get(url).json()
        rows, url = rows + page["results"], page["next"]
    return rows


def gleanwell(load: Load) -> Result:
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder), GLEANWELL_IDLE_SECONDS="600") as server,
    ):
        token = server.start().token("benchmark")
        api = server.api(token)
        api.get("me").raise_for_status()
        time.sleep(SETTLE_SECONDS)
        started = time.perf_counter()
        load.send(server.url, {"authorization": f"Bearer {token}"})
        stored = listed(api, "conversations")
        seconds = time.perf_counter() - started

        assert len(stored) == len(load.corpus)
        assert {one["message_count"] for one in stored} == {1 + 4 * len(load.corpus[0].turns)}
        sent = {conversation.id: conversation for conversation in load.corpus}
        for conversation in stored[:: len(stored) // 10]:
            texts = [one["text"] for one in listed(api, f"conversations/{conversation['id']}/messages")]
            turns = sent[conversation["external_id"]].turns
            assert (texts[1::4], texts[4::4]) == (
                [redact(one.user) for one in turns],
                [redact(one.assistant) for one in turns],
            )
        return load.result(seconds, Path(folder) / "home", server.process.pid)


def phoenix(load: Load, python: str) -> Result:
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with tempfile.TemporaryDirectory() as folder, phoenix_process(python, Path(folder), port) as server:
        wait_until_healthy(url)
        time.sleep(SETTLE_SECONDS)
        started = time.perf_counter()
        load.send(url, {})
        with closing(sqlite3.connect(f"file:{folder}/phoenix.db?mode=ro", uri=True)) as database:
            eventually(
                lambda: database.execute("SELECT count(*) FROM spans").fetchone() == (load.spans,), 240
            )
        return load.result(time.perf_counter() - started, Path(folder), server.pid)


def median(load: Load) -> Result:
    return sorted((gleanwell(load) for _ in range(RUNS)), key=lambda result: result.seconds)[RUNS // 2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("generator", type=Path)
    parser.add_argument("--convention", default="openinference", choices=["openinference", "genai"])
    parser.add_argument("--phoenix")
    parser.add_argument(
        "--scale", action="store_true", help="also ten times the conversations, and the turns"
    )
    options = parser.parse_args()
    spec = importlib.util.spec_from_file_location("otlp_load", options.generator)
    assert spec and spec.loader
    generator = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(generator)

    load = Load(generator, options.convention, CONVERSATIONS, TURNS)
    ours = median(load)
    ours.show(f"Gleanwell, median of {RUNS}")
    if options.phoenix:
        peer = phoenix(load, options.phoenix)
        peer.show("Phoenix")
        print(
            f"  {peer.seconds / ours.seconds:.1f} times its speed, {ours.disk_bytes / peer.disk_bytes:.2f} of its disk"
        )
    for conversations, turns in [(10 * CONVERSATIONS, TURNS), (CONVERSATIONS, 10 * TURNS)] * options.scale:
        larger = gleanwell(Load(generator, options.convention, conversations, turns))
        larger.show(f"{conversations:,} conversations of {turns} turns")
        size, duration = larger.sent_bytes / ours.sent_bytes, larger.seconds / ours.seconds
        print(f"  {size:.1f} times the bytes, {duration:.1f} times the time")


if __name__ == "__main__":
    main()
