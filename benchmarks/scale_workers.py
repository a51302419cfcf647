"""A backfill with one worker process and with four, on PostgreSQL: python -m benchmarks.scale_workers

The model is a fake that takes 500 ms a call, and yields an item from every third conversation.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

import httpx2
import psutil

from benchmarks.backfill_scale import conversation, cpu_seconds
from tests.fake_model import FakeModel
from tests.real_server import eventually
from tests.scripted import Extractor
from tests.team import Broker, Postgres, Team

MODEL_SECONDS = 0.5


def slow_model() -> FakeModel:
    extractor = Extractor()
    return FakeModel(lambda request: time.sleep(MODEL_SECONDS) or extractor(request))


def measure(workers: int, threads: int, size: int) -> float:
    with (
        tempfile.TemporaryDirectory() as folder,
        slow_model() as model,
        Postgres() as database,
        Broker() as broker,
        Team(Path(folder), database, broker, model, workers, GLEANWELL_WORKER_THREADS=str(threads)) as team,
    ):
        team.start()
        # A worker loads its libraries and the embedding model once in its life, so another project does that.
        backfill(*project_with(team, "warming", range(0, 6 * workers * threads, 3)))
        api, goal = project_with(team, "timed", range(size))
        processes = [psutil.Process(one.pid) for one in team.processes.values()]
        model.requests.clear()
        began, cpu_before = time.perf_counter(), cpu_seconds(processes)
        done = backfill(api, goal)
        seconds, cpu = time.perf_counter() - began, cpu_seconds(processes) - cpu_before
    assert (done["processed"], done["failed"]) == (size, 0), done
    waiting = len(model.requests) * MODEL_SECONDS / (seconds * workers * threads)
    print(
        f"{workers} x {threads} threads: {size} conversations in {seconds:.1f} s, {done['new_items']} items,"
        f" {len(model.requests)} calls, {waiting:.0%} of the time in them, {cpu / size * 1000:.0f} ms of CPU each",
        flush=True,
    )
    return seconds


def project_with(team: Team, name: str, numbers: range) -> tuple[httpx2.Client, str]:
    api, chance = team.api(team.token(name)), random.Random(0)
    api.post("imports", json={"conversations": [conversation(n, chance) for n in numbers]}).raise_for_status()
    return api, api.post("goals", json={"name": "Rules", "instruction": "Keep rules."}).json()["id"]


def backfill(api: httpx2.Client, goal: str) -> dict:
    path = f"backfills/{api.post(f'goals/{goal}/backfills', json={}).json()['id']}"
    eventually(lambda: api.get(path).json()["status"] not in ("queued", "running"), 900)
    return api.get(path).json()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, nargs="+", default=[4, 1])
    parser.add_argument(
        "--per-thread", type=int, default=150, help="conversations for each thread of one worker"
    )
    options = parser.parse_args()
    for threads in options.threads:
        one, four = (measure(workers, threads, threads * options.per_thread) for workers in (1, 4))
        print(f"Four workers of {threads} threads are {one / four:.2f} times as fast as one.", flush=True)


if __name__ == "__main__":
    main()
