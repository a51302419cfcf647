"""Background work on leased rows.

The rows are the truth. A Celery message only wakes a worker, which then takes due jobs, most urgent first,
until none is left. So a lost message, a flushed broker or a killed worker delays work and never loses it.
"""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import IntEnum
from functools import cache

from django.db import DatabaseError, IntegrityError, close_old_connections, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from core import erasures, full_disk, outages
from core.clock import Stopwatch
from core.models import Job
from core.monitoring import meters

logger = logging.getLogger(__name__)

LEASE_SECONDS = 15
RENEW_SECONDS = 3
# From when a lease is first seen to have ended. A worker that has only slept renews it in this time.
GRACE_SECONDS = 5
OUTAGE_PAUSE_SECONDS = 2
SET_ASIDE_SECONDS = 3600
ANNOUNCE_AGAIN_SECONDS = 10
ANNOUNCE_AT_ONCE = 32
MOST_CRASHES = 8

# In a worker: the lane of each job that it is running, by lease.
_held: dict[uuid.UUID, str] = {}
# In the scheduler: when by the stopwatch each lease is to be released, by its job's id and its end.
_watched: dict[tuple[int, datetime | None], float] = {}
_stopwatch = Stopwatch()


class Priority(IntEnum):
    WAITED_FOR = 0
    LIVE = 1
    BULK = 2


class Later(Exception):
    """Raised by a handler to have its job, and the others in its group, wait."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class Aside(Later):
    """Only its own job waits, and at the back of the queue, so that others are tried before it is again."""


@dataclass
class Handler:
    """`run` may be called again after a crash, so it must be safe to repeat."""

    run: Callable[[str], None]
    # Told the subject and the reason when `run` has crashed too often. Without it, the job is set aside.
    give_up: Callable[[str, str], None] | None = None


# For testing that jobs get done.
NOTHING = Handler(lambda subject: None)


def new_job(handler: str, subject: object, priority: Priority, *, lane: str = "", group: str = "") -> Job:
    own = str(subject)
    return Job(handler=handler, subject=own, priority=priority, lane=lane or own, group=group or own)


def enqueue(jobs: Iterable[Job]) -> None:
    Job.objects.bulk_create(jobs, ignore_conflicts=True)


def set_aside(job: Job, error: Exception) -> None:
    """Hands the workers a row on which a sweep or a larger job has failed."""
    job.crashes, job.failure, job.due_at = 1, type(error).__name__, _after(1)
    enqueue([job])


def failing() -> QuerySet[Job]:
    return Job.objects.exclude(failure="")


def retry_failing() -> int:
    return failing().update(due_at=timezone.now(), crashes=0)


def wake() -> None:
    """Has waiting jobs look again, after a change that may have cleared their way."""
    Job.objects.filter(due_at__gt=timezone.now()).update(due_at=timezone.now())


def work() -> None:
    while not full_disk.is_resting() and (job := _take()):
        assert job.lease
        _held[job.lease] = job.lane
        try:
            _perform(job)
        finally:
            del _held[job.lease]


def release_expired() -> None:
    """Goes by how long it has watched a lease stay unrenewed. After a sleep, the clock alone would end them all."""
    global _watched
    leases = list(Job.objects.filter(lease__isnull=False).values_list("id", "lease_until"))
    seconds = _stopwatch.read()
    _watched = {lease: _watched.get(lease, seconds + LEASE_SECONDS) for lease in leases}
    for job_id, until in leases:
        if until and until < timezone.now():
            _watched[job_id, until] = min(_watched[job_id, until], seconds + GRACE_SECONDS)
        if seconds >= _watched[job_id, until]:
            unrenewed = Job.objects.filter(id=job_id, lease__isnull=False, lease_until=until)
            unrenewed.update(lease=None, announced_at=None, crashes=F("crashes") + 1)


def take_unannounced() -> list[int]:
    stale = _after(-ANNOUNCE_AGAIN_SECONDS)
    first = _due().values_list("id", "announced_at")[:ANNOUNCE_AT_ONCE]
    ids = [job_id for job_id, announced_at in first if not announced_at or announced_at < stale]
    Job.objects.filter(id__in=ids).update(announced_at=timezone.now())
    return ids


@cache
def start_heartbeat() -> None:
    """Renews this process's leases for as long as it lives, however slow a model is."""

    def beat() -> None:
        while True:
            time.sleep(RENEW_SECONDS)
            try:
                Job.objects.filter(lease__in=list(_held)).update(lease_until=_after(LEASE_SECONDS))
            except DatabaseError as error:
                logger.warning("Could not renew leases: %s", error)
            close_old_connections()

    threading.Thread(target=beat, name="heartbeat", daemon=True).start()


def _due() -> QuerySet[Job]:
    busy_lanes = Job.objects.filter(lease__isnull=False).values("lane")
    return (
        Job.objects.filter(due_at__lte=timezone.now()).exclude(lane__in=busy_lanes).order_by("priority", "id")
    )


def _take() -> Job | None:
    while True:
        # If this process stalled and lost a lease, its thread is still on that job.
        free = _due().filter(lease=None).exclude(lane__in=list(_held.values()))
        try:
            with transaction.atomic():
                if job := free.select_for_update(skip_locked=True).first():
                    job.lease, job.lease_until = uuid.uuid4(), _after(LEASE_SECONDS)
                    job.save(update_fields=["lease", "lease_until"])
                return job
        except IntegrityError:
            continue  # Another worker took a job in the same lane.


def _perform(job: Job) -> None:
    mine = Q(id=job.id, lease=job.lease)
    outcome, started = "done", time.monotonic()

    def put_back(seconds: float, **fields: object) -> None:
        Job.objects.filter(mine).update(lease=None, announced_at=None, due_at=_after(seconds), **fields)

    try:
        handler: Handler = import_string(job.handler)
        if job.crashes < MOST_CRASHES:
            with erasures.following():
                handler.run(job.subject)
        elif handler.give_up:
            handler.give_up(
                job.subject, f"The worker crashed on this {job.crashes} times. See the server's log."
            )
        else:
            outcome = "waiting"
            put_back(SET_ASIDE_SECONDS, crashes=MOST_CRASHES - 1, failure=job.failure or "WorkerDied")
    except erasures.JustErased:
        outcome = "waiting"
        put_back(0)
    except Aside as aside:
        outcome = "waiting"
        _queue_again(job, aside.seconds)
    except Later as later:
        outcome, due_at = "waiting", _after(later.seconds)
        waiting = Job.objects.filter(mine | Q(group=job.group, lease=None, due_at__lt=due_at))
        waiting.update(lease=None, announced_at=None, due_at=due_at, failure="")
    except Exception as error:
        logger.exception("%s failed on %s", job.handler, job.subject)
        if full_disk.caused(error):
            full_disk.rest()
        if outages.caused(error):
            outcome = "waiting"
            put_back(OUTAGE_PAUSE_SECONDS)
        else:
            outcome, crashes = "crashed", min(job.crashes, MOST_CRASHES)
            put_back(2**crashes, crashes=crashes + 1, failure=type(error).__name__)
    else:
        # This finds nothing if the job was put back.
        Job.objects.filter(mine).delete()
    meters.JOBS.labels(job.handler, outcome).inc()
    facts = {"handler": job.handler, "subject": job.subject, "outcome": outcome}
    logger.info("Job", extra={"facts": facts | {"ms": round((time.monotonic() - started) * 1000)}})


@transaction.atomic
def _queue_again(job: Job, seconds: float) -> None:
    """As a new row, since ids are the queue's order."""
    if Job.objects.filter(id=job.id, lease=job.lease).delete()[0]:
        again = new_job(job.handler, job.subject, Priority(job.priority), lane=job.lane, group=job.group)
        again.due_at, again.crashes = _after(seconds), job.crashes
        enqueue([again])


def _after(seconds: float) -> datetime:
    return timezone.now() + timedelta(seconds=seconds)
