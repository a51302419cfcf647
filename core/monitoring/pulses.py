"""Each process says every few seconds that it lives, and hands in what it has counted."""

import logging
import threading
from datetime import timedelta

from django.db import DatabaseError, close_old_connections, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from core import vault
from core.clock import trusted_now
from core.models import Pulse
from core.monitoring import alive, meters

logger = logging.getLogger(__name__)

KINDS = ("web", "worker", "scheduler")
KEPT_FOR = timedelta(days=1)


def beat(kind: str) -> None:
    pulse = Pulse(alive.own_name(kind), kind, vault.key_mark(), timezone.now())
    with meters.handing_in() as save_totals, transaction.atomic():
        pulse.save()
        save_totals()
    alive.mark(kind)


def keep_beating(kind: str) -> threading.Event:
    """Until the event is set."""
    stopped = threading.Event()

    def run() -> None:
        while not stopped.is_set():
            try:
                beat(kind)
            except (DatabaseError, OSError) as error:
                logger.warning("Could not record that this %s is alive: %s", kind, error)
            close_old_connections()
            stopped.wait(alive.BEAT_SECONDS)
        connection.close()

    threading.Thread(target=run, name="pulse", daemon=True).start()
    return stopped


def living() -> QuerySet[Pulse]:
    return Pulse.objects.filter(seen_at__gt=timezone.now() - timedelta(seconds=alive.DEAD_AFTER_SECONDS))


def forget_dead_processes() -> None:
    Pulse.objects.filter(seen_at__lt=trusted_now() - KEPT_FOR).delete()
