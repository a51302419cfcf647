"""Ingestion, extraction, search and review at once on the large project: python -m benchmarks.scale_together FOLDER

Conversations arrive at a million a day. The model is a fake that takes 500 ms a call. Requests are sent on a fixed
schedule and timed from when they were due, so a server that stalls cannot hide it by holding up its clients.
"""

import random
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx2
import numpy as np
import psutil

from benchmarks.backfill_scale import MOMENTS, THINGS, VERBS
from benchmarks.scale_workers import slow_model
from benchmarks.seeding import PROJECT, arguments, copies, process_inside, signed_in
from tests.real_server import Server

MINUTE, A_DAY = 60, 86_400
TURNS = 10
# One conversation in this many holds a rule.
RULE_EVERY = 10
THREADS = 16


class Load:
    def __init__(self, server: Server) -> None:
        self.api, self.pages = server.api(server.token(PROJECT, "administrator")), signed_in(server)
        self.chance, self.numbers = random.Random(0), count()
        self.api.patch("settings", json={"daily_token_cap": None, "auto_extract": True}).raise_for_status()
        # This waits for the search index to be filled.
        self.search()
        self.queue = self._pending()
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.errors: Counter[str] = Counter()

    def ingest(self) -> None:
        number, messages = next(self.numbers), []
        for _ in range(TURNS):
            messages.append(
                {"role": "user", "content": f"Please {self._phrase()}, and then {self._phrase()}."}
            )
            reply = " ".join(f"I will {self._phrase()}." for _ in range(10))
            messages.append({"role": "assistant", "content": reply})
        if number % RULE_EVERY == 0:
            messages[-2]["content"] = f"No. Always {self._phrase()}."
        body = {"external_id": f"load-{number}", "messages": messages}
        self.api.post("conversations", json=body).raise_for_status()

    def search(self) -> None:
        query = f"how do we {self._phrase()} in ba{self.chance.randrange(400)}?"
        assert self.api.get("search", params={"q": query, "limit": 10}).raise_for_status().json()["results"]

    def open_queue(self) -> None:
        self.pages.get("review").raise_for_status()

    def decide(self) -> None:
        verdict = {"verdict": self.chance.choice(["approve", "approve", "reject"])}
        self.api.post(f"promotions/{self.queue.pop()}/verdicts", json=verdict).raise_for_status()

    def keep_up(self, action: Callable[[], None], a_second: float, seconds: float) -> None:
        def timed(due: float) -> None:
            try:
                action()
            except (httpx2.HTTPError, AssertionError) as error:
                self.errors[f"{action.__name__}: {error!r:.80}"] += 1
            self.seconds[action.__name__].append(time.perf_counter() - due)

        began, chance = time.perf_counter(), random.Random(action.__name__)
        with ThreadPoolExecutor(8) as clients:
            sent = []
            for number in range(round(a_second * seconds)):
                due = began + (number + chance.random()) / a_second
                time.sleep(max(0, due - time.perf_counter()))
                sent.append(clients.submit(timed, due))
        for one in sent:
            one.result()

    def _phrase(self) -> str:
        pick = self.chance.choice
        service = "".join(pick("bdfgklmnprstvz") + pick("aeiou") for _ in range(4))
        return f"{pick(VERBS)} the {pick(THINGS)} of {service} {pick(MOMENTS)}"

    def _pending(self) -> list[str]:
        """Less the top of the queue, where the stage's own are, which are not all the reviewer's to decide."""
        found, url = [], "promotions?status=pending&limit=200"
        while len(found) < 2000:
            page = self.api.get(url).raise_for_status().json()
            found, url = found + [one["id"] for one in page["results"]], page["next"]
        return found[:200:-1]


def report(load: Load, minutes: int, processes: dict[str, psutil.Process]) -> None:
    """Each minute, as it passes."""
    began, seen, cpu = time.monotonic(), Counter(), {name: _cpu(one) for name, one in processes.items()}
    for minute in range(1, minutes + 1):
        time.sleep(max(0, began + MINUTE * minute - time.monotonic()))
        parts = [f"minute {minute}"]
        for name, taken in sorted(load.seconds.items()):
            parts.append(f"{name} p95 {1000 * np.percentile(taken[seen[name] :] or [np.nan], 95):.0f} ms")
            seen[name] = len(taken)
        for name, process in processes.items():
            share, cpu[name] = (_cpu(process) - cpu[name]) / MINUTE, _cpu(process)
            parts.append(f"{name} {process.memory_info().rss / 2**20:.0f} MiB {share:.2f} cores")
        print(", ".join(parts), flush=True)


def _cpu(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--minutes", type=int, default=10)
    options = parser.parse_args()
    with slow_model() as model, copies(options, model, ["large"]) as (server,):
        server.env |= {"GLEANWELL_WORKER_THREADS": str(THREADS), "GLEANWELL_IDLE_SECONDS": "5"}
        load = Load(server.start())
        rates = {load.ingest: 1_000_000 / A_DAY, load.search: 3, load.open_queue: 1, load.decide: 1}
        children = psutil.Process(server.process.pid).children()
        processes = {one.cmdline()[one.cmdline().index("gleanwell.processes") + 1]: one for one in children}
        with ThreadPoolExecutor(len(rates)) as senders:
            sending = [
                senders.submit(load.keep_up, *rate, MINUTE * options.minutes) for rate in rates.items()
            ]
            report(load, options.minutes, processes)
        for one in sending:
            one.result()
        for name, taken in sorted(load.seconds.items()):
            times = "p50 {:.0f} ms, p95 {:.0f} ms, p99 {:.0f} ms, slowest {:.0f} ms"
            print(
                f"{name}: {len(taken):,} requests,",
                times.format(*1000 * np.percentile(taken, [50, 95, 99, 100])),
            )
        print(f"Failed requests: {load.errors.total()}", *load.errors.items())
        print(f"Errors in the server's log: {server.log.read_text().count('ERROR')}")
        with process_inside(server) as inside:
            print(inside.submit(extraction_so_far).result(), f"Model calls: {len(model.requests):,}.")


def extraction_so_far() -> str:
    from django.db.models import Count, Sum

    from extraction.models import Run
    from traces.models import Conversation

    sent = Conversation.objects.filter(external_id__startswith="load-")
    runs = Run.objects.filter(conversation__in=sent)
    ended = runs.exclude(finished_at=None).values_list("conversation__created_at", "finished_at")
    delays = np.percentile([(end - start).total_seconds() for start, end in ended], [50, 95, 100])
    statuses = dict(runs.values_list("status").annotate(Count("id")))
    return (
        f"Stored {sent.count():,} conversations. Runs: {statuses},"
        f" {runs.aggregate(found=Sum('new_items'))['found']:,} new items."
        f" From arrival to read: p50 {delays[0]:.1f} s, p95 {delays[1]:.1f} s, slowest {delays[2]:.1f} s."
    )


if __name__ == "__main__":
    main()
