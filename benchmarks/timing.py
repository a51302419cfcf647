"""The stopwatch that the benchmarks of scale share."""

import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import httpx2

# Something that takes longer is not done again.
PATIENCE_SECONDS = 2


@dataclass(frozen=True)
class Lap:
    seconds: float
    failure: str = ""
    note: str = ""


@dataclass
class Comparison:
    """Times the small and the large project in turn, so that whatever else the machine does slows both."""

    rounds: int
    medians: list[tuple[float, float]] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)

    def time(self, name: str, small: Callable[[], Lap], large: Callable[[], Lap]) -> None:
        """The first round warms the caches, and counts only if it is the only one."""
        laps = [(small(), large())]
        while len(laps) <= self.rounds and laps[-1][1].seconds < PATIENCE_SECONDS:
            laps.append((small(), large()))
        self.add(name, laps[1:] or laps)

    def add(self, name: str, laps: list[tuple[Lap, Lap]]) -> None:
        if failure := next((lap.failure for pair in laps for lap in pair if lap.failure), ""):
            self.failed.append(f"{name}: {failure}")
            return
        small, large = (
            1000 * statistics.median(lap.seconds for lap in side) for side in zip(*laps, strict=True)
        )
        self.medians.append((small, large))
        notes = " | ".join(lap.note for lap in laps[-1] if lap.note)
        print(f"{large / small:7.1f} x{small:7.1f} ms{large:9.1f} ms  {name}  {notes}", flush=True)

    def summarise(self) -> None:
        within = sum(large <= 2 * small for small, large in self.medians)
        ratio = statistics.median(large / small for small, large in self.medians)
        print(f"{within} of {len(self.medians)} take at most twice as long. The median ratio is {ratio:.2f}.")
        for limit in (100, 1000):
            print(
                f"{sum(large > limit for _, large in self.medians)} take over {limit} ms in the large project."
            )
        for failure in self.failed:
            print(f"Not timed: {failure}")


def wait_until_healthy(url: str, seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    with httpx2.Client(trust_env=False, timeout=seconds) as client:
        while time.monotonic() < deadline:
            with suppress(httpx2.TransportError):
                if client.get(f"{url}/healthz").is_success:
                    return
            time.sleep(0.02)
    raise TimeoutError(f"{url} did not become healthy")
