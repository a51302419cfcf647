"""A backfill's time and memory as it grows, on a real server: python -m benchmarks.backfill_scale

The model is a fake that answers at once, and yields an item from every third conversation.
"""

import argparse
import random
import tempfile
import time
from collections import deque
from pathlib import Path

import psutil

from tests.fake_model import FakeModel
from tests.real_server import Server
from tests.scripted import Extractor

VERBS = "run check build sign lint tag cache review pin test".split()  # noqa: SIM905
THINGS = "images schemas exports invoices backups workers reports queues tokens bundles".split()  # noqa: SIM905
MOMENTS = ["before a release", "after a merge", "on staging", "in the nightly job", "when a customer asks"]


def conversation(number: int, rng: random.Random) -> dict[str, object]:
    service = "".join(rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(5))
    rule = f"Always {rng.choice(VERBS)} the {rng.choice(THINGS)} of {service} {rng.choice(MOMENTS)}."
    turns = [
        ("human", f"Please look at the {rng.choice(THINGS)} of {service}."),
        ("agent", "I have looked, and made one small change."),
        ("human", rule if number % 3 == 0 else "Thanks, that is all for now."),
    ]
    messages = [{"speaker": speaker, "text": text} for speaker, text in turns]
    return {"external_id": str(number), "source": "benchmark", "messages": messages}


def measure(size: int) -> tuple[float, float, float]:
    """Milliseconds, and CPU milliseconds, per conversation. Peak MiB of all the server's processes."""
    with tempfile.TemporaryDirectory() as folder, FakeModel(Extractor()) as model:
        model.requests = deque(maxlen=0)
        with Server(Path(folder), model) as server:
            api = server.start().api(server.token("benchmark"))
            rng = random.Random(size)
            for start in range(0, size, 500):
                batch = [conversation(number, rng) for number in range(start, min(start + 500, size))]
                api.post("imports", json={"conversations": batch}).raise_for_status()
            api.patch("settings", json={"daily_token_cap": None}).raise_for_status()
            goal = api.post("goals", json={"name": "Rules", "instruction": "Keep rules."}).json()["id"]

            processes = psutil.Process(server.process.pid).children()
            began, cpu_before, peak = time.monotonic(), cpu_seconds(processes), 0
            backfill = api.post(f"goals/{goal}/backfills", json={}).json()
            while backfill["status"] in ("queued", "running"):
                time.sleep(1)
                backfill = api.get(f"backfills/{backfill['id']}").json()
                peak = max(peak, sum(process.memory_info().rss for process in processes))
            seconds, cpu = time.monotonic() - began, cpu_seconds(processes) - cpu_before
    print(
        f"{size:,} conversations: {backfill['status']} in {seconds:.0f} s, {backfill['failed']} failed,"
        f" {backfill['new_items']:,} items. {seconds / size * 1000:.1f} ms each"
        f" ({cpu / size * 1000:.1f} ms of CPU), peak {peak / 2**20:.0f} MiB.",
        flush=True,
    )
    return seconds / size, cpu / size, peak


def cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[10_000, 100_000])
    results = [measure(size) for size in parser.parse_args().sizes]
    wall, cpu, memory = (last / first for first, last in zip(results[0], results[-1], strict=True))
    print(f"Last over first: time each {wall:.2f}, CPU each {cpu:.2f}, peak memory {memory:.2f}.")


if __name__ == "__main__":
    main()
