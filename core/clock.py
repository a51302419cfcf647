"""Time that a wrong clock or a sleeping laptop cannot falsify. workbench.timekeeping keeps it up to date."""

import time
from datetime import datetime, timedelta

from django.utils import timezone

from core.models import Clock

# Clocks that differ by no more than this count as agreeing.
TOLERANCE = timedelta(minutes=1)
LONGEST_STEP_SECONDS = 3


class Stopwatch:
    """Counts the seconds that its reader has been at work. A long gap between readings counts as a short one."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.read_at = time.monotonic()

    def read(self) -> float:
        before, self.read_at = self.read_at, time.monotonic()
        self.seconds += min(max(self.read_at - before, 0), LONGEST_STEP_SECONDS)
        return self.seconds


def trusted_now() -> datetime:
    """The time by which to delete old data. It follows a clock that jumps ahead only once the jump has lasted."""
    now, clock = timezone.now(), Clock.objects.first()
    return min(now, min(clock.trusted_at, clock.read_at) + TOLERANCE) if clock else now
