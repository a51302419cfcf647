"""Turns due rows into jobs, and due jobs into Celery messages.

The sweeps run here and not as tasks, so that they go on while every worker waits for a model.
"""

import logging
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing

from django.conf import settings
from django.db import close_old_connections

from core import jobs
from core.actions.accounts import forget_expired_sessions
from core.attempts import forget_old_attempts
from core.clock import Stopwatch
from core.monitoring import alive, pulses
from core.submissions import forget_old_submissions
from core.tasks import work
from extraction.actions.backfills import feed_backfills
from extraction.actions.scheduling import schedule_idle_conversations
from knowledge.gaps.actions import forget_old_gaps
from knowledge.gaps.closing import schedule_closing
from knowledge.vectors import schedule_embedding
from memory.actions.deriving import schedule_deriving
from packs.actions.packs import delete_expired_packs
from recurrence.actions.counting import recount_due_items
from recurrence.actions.reading import schedule_reading
from recurrence.actions.splitting import finish_splits
from review.actions.following import schedule_subscriptions
from review.actions.nominating import nominate_due_items
from traces.actions.sources import forget_old_activity
from workbench.corrections import follow_corrected_conversations
from workbench.digest import schedule_digests
from workbench.erase.actions import forget_unconfirmed
from workbench.figures import count_large_projects
from workbench.measures.taking import schedule_measuring
from workbench.purge.actions import purge_withdrawn_entries
from workbench.retention.actions import schedule_expiry
from workbench.timekeeping import end_waits, watch_clock
from workbench.upkeep.surveying import schedule_surveys

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.5


def announce_jobs() -> None:
    for job_id in jobs.take_unannounced():
        work.delay(job_id)


def beat() -> None:
    """A sweep like the others, so that a scheduler that hangs in one stops counting as alive."""
    pulses.beat("scheduler")


def trim_broker() -> None:
    """The SQLAlchemy transport never deletes what it has delivered."""
    if settings.BROKER_FILE.exists():
        with closing(sqlite3.connect(settings.BROKER_FILE, timeout=30)) as broker, broker:
            if broker.execute("SELECT 1 FROM sqlite_master WHERE name = 'kombu_message'").fetchone():
                broker.execute("DELETE FROM kombu_message WHERE NOT visible")


# Each sweep, with the seconds between its turns. A sweep that works on rows in Python does so in a core.batches.Batch.
SWEEPS: dict[Callable[[], None], float] = {
    watch_clock: 0,
    end_waits: 5,
    beat: alive.BEAT_SECONDS,
    jobs.release_expired: 1,
    schedule_idle_conversations: 0,
    feed_backfills: 0,
    follow_corrected_conversations: 0,
    nominate_due_items: 0,
    schedule_subscriptions: 2,
    purge_withdrawn_entries: 5,
    schedule_embedding: 1,
    schedule_deriving: 2,
    schedule_closing: 5,
    schedule_reading: 2,
    recount_due_items: 1,
    finish_splits: 10,
    announce_jobs: 0,
    delete_expired_packs: 60,
    schedule_digests: 10,
    count_large_projects: 30,
    schedule_measuring: 5,
    schedule_surveys: 30,
    schedule_expiry: 5,
    trim_broker: 600,
    forget_unconfirmed: 600,
    forget_old_gaps: 3600,
    forget_old_activity: 3600,
    forget_old_attempts: 3600,
    forget_expired_sessions: 3600,
    forget_old_submissions: 600,
    pulses.forget_dead_processes: 3600,
}


def run() -> None:
    due, stopwatch = dict.fromkeys(SWEEPS, 0.0), Stopwatch()
    while True:
        for sweep, interval in SWEEPS.items():
            if stopwatch.read() < due[sweep]:
                continue
            try:
                sweep()
            except Exception:
                logger.exception("%s failed and will be tried again", sweep.__name__)
                interval = max(interval, 5)
            due[sweep] = stopwatch.read() + interval
            close_old_connections()
        time.sleep(TICK_SECONDS)
