"""From starting `gleanwell serve` again to a healthy answer, beside Phoenix, and to the first answer to a search.

python -m benchmarks.scale_restart FOLDER [--phoenix PYTHON]
The servers take turns, and each start follows a SIGKILL. The first start of each is not counted.
"""

import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.peer_phoenix import phoenix_process
from benchmarks.seeding import PROJECT, SIZES, arguments, copies
from benchmarks.timing import wait_until_healthy
from tests.fake_model import FakeModel
from tests.real_server import Server, free_port
from tests.scripted import Extractor

ROUNDS = 3


def gleanwell(server: Server, token: str) -> tuple[float, float]:
    with server.api(token) as api:
        started = time.perf_counter()
        wait_until_healthy(server.start().url)
        healthy = time.perf_counter() - started
        assert api.get("search", params={"q": "pnpm"}).json()["results"]
        answered = time.perf_counter() - started
    server.kill()
    return healthy, answered


def phoenix(python: str, folder: Path) -> float:
    port, started = free_port(), time.perf_counter()
    with phoenix_process(python, folder, port):
        wait_until_healthy(f"http://127.0.0.1:{port}")
        return time.perf_counter() - started


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--phoenix", help="the interpreter of an environment with arize-phoenix")
    options, times = parser.parse_args(), defaultdict(list)
    with (
        FakeModel(Extractor()) as model,
        copies(options, model) as servers,
        tempfile.TemporaryDirectory() as theirs,
    ):
        tokens = [server.token(PROJECT, "reader", "reader") for server in servers]
        for _ in range(1 + ROUNDS):
            for size, server, token in zip(SIZES, servers, tokens, strict=True):
                healthy, answered = gleanwell(server, token)
                times[f"{size}, healthy"].append(healthy)
                times[f"{size}, first search"].append(answered)
            if options.phoenix:
                times["Phoenix, healthy"].append(phoenix(options.phoenix, Path(theirs)))
    medians = {name: statistics.median(taken[1:]) for name, taken in times.items()}
    for name, taken in times.items():
        share = f", {medians[name] / medians['Phoenix, healthy']:.2f} of Phoenix's" if options.phoenix else ""
        print(f"{name}: {medians[name]:.2f} s ({min(taken[1:]):.2f} to {max(taken[1:]):.2f}){share}")


if __name__ == "__main__":
    main()
