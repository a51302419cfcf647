"""The scheduler and a worker, in the test's own process."""

from core import jobs
from core.models import Job
from gleanwell import scheduler

# The broker is a real server's.
SWEEPS = [sweep for sweep in scheduler.SWEEPS if sweep is not scheduler.announce_jobs]


def sweep_all(turns=3):
    """Every sweep, whatever its interval. Several turns, as one sweep's result is another's work."""
    for _ in range(turns):
        for sweep in SWEEPS:
            sweep()
        jobs.work()


def failing():
    return list(Job.objects.exclude(failure="").values_list("handler", "failure"))
