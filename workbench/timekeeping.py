"""Watches the machine's clock, and corrects what a wrong clock left in the database."""

import logging
from collections import deque
from datetime import datetime, timedelta

from django.apps import apps
from django.db import transaction
from django.db.models import DateTimeField, Max, Model
from django.utils import timezone

from core import attempts, jobs
from core.clock import TOLERANCE, Stopwatch
from core.endpoints import LONGEST_RETRY_AFTER
from core.models import Attempts, Clock, EndpointHealth, Job, Pulse, Spending
from core.spending import spend
from knowledge.actions.items import SECOND_THOUGHTS
from knowledge.models import Item
from packs.trials.actions.outside import LONGEST_LEASE_SECONDS
from packs.trials.models import Task
from review.actions.following import READ_EVERY
from review.models import Subscription
from traces.models import HOLDS_TEXT, Conversation
from workbench.measures.taking import LONGEST_REST
from workbench.models import Census, Digest, Retention, Survey
from workbench.retention import actions as retention

logger = logging.getLogger(__name__)

# How long the scheduler must run with a clock that has jumped ahead before it trusts the jump.
DOUBT_SECONDS = 300
SAVE_EVERY = timedelta(seconds=10)
# Times that work waits for, with the most seconds ahead that a right clock sets each.
WAITS: dict[tuple[type[Model], str], float] = {
    (Attempts, "expires"): attempts.WINDOW_SECONDS,
    (Census, "measure_at"): LONGEST_REST,
    (Census, "taken_at"): 0,
    (Digest, "due_at"): max(Digest.Every.values) * 3600,
    (EndpointHealth, "retry_at"): LONGEST_RETRY_AFTER,
    (Item, "nominate_at"): SECOND_THOUGHTS.total_seconds(),
    (Job, "announced_at"): 0,
    (Job, "due_at"): max(LONGEST_RETRY_AFTER, jobs.SET_ASIDE_SECONDS),
    (Pulse, "seen_at"): 0,
    (Retention, "due_at"): retention.EVERY.total_seconds(),
    (Subscription, "due_at"): READ_EVERY.total_seconds(),
    (Survey, "taken_at"): 0,
    (Task, "lease_until"): LONGEST_LEASE_SECONDS,
}
# Expiry dates and the windows that people choose. Every other time says when something happened.
MAY_BE_AHEAD = {"expires_at", "expire_date", "since", "until"}

_stopwatch = Stopwatch()
# For the last DOUBT_SECONDS: the stopwatch's seconds, and what the clock said then.
_readings: deque[tuple[float, datetime]] = deque()


def watch_clock() -> None:
    now, seconds = timezone.now(), _stopwatch.read()
    stored = Clock.objects.first()
    clock = stored or _first_clock(now)
    if not _readings:
        _readings.append((seconds, clock.trusted_at))
    if stored and abs(now - clock.read_at) < SAVE_EVERY:
        return
    _readings.append((seconds, now))
    while _readings[0][0] < seconds - DOUBT_SECONDS:
        _readings.popleft()
    has_gone_back = now < clock.read_at - TOLERANCE
    if has_gone_back:
        logger.warning("The clock has gone back by %s.", clock.read_at - now)
        end_waits(only_impossible=False)
    # An earlier time than the trusted one may be a slow clock's, and must not be written over right times.
    if now > clock.trusted_at - TOLERANCE:
        if has_gone_back or not stored:
            _correct_future_times(now)
        if clock.read_at < clock.trusted_at - timedelta(days=1):
            _correct_early_arrivals(clock, now)
    earliest = min(reading + timedelta(seconds=seconds - then) for then, reading in _readings)
    clock.trusted_at, clock.read_at = max(clock.trusted_at, earliest), now
    clock.save()


def trust_clock() -> None:
    """For a person who knows that the clock is right."""
    now = timezone.now()
    _correct_future_times(now)
    Clock(id=1, trusted_at=now, read_at=now).save()


def end_waits(*, only_impossible: bool = True) -> None:
    """Work that starts early does no harm, so this needs no trust in the clock."""
    now = timezone.now()
    for (model, name), longest in WAITS.items():
        _bring_back(model, name, now, timedelta(seconds=longest if only_impossible else 0))


def _first_clock(now: datetime) -> Clock:
    """In a database of an earlier release, the pulses tell when the server last ran."""
    last_ran = Pulse.objects.filter(kind="scheduler").aggregate(at=Max("seen_at"))["at"] or now
    return Clock(id=1, trusted_at=last_ran, read_at=last_ran)


def _correct_future_times(now: datetime) -> None:
    for model in apps.get_models():
        # django-allauth's models have no tables.
        if model is not Clock and not model.__module__.startswith("allauth."):
            names = {field.name for field in model._meta.fields if isinstance(field, DateTimeField)}
            for name in names - MAY_BE_AHEAD:
                if (model, name) not in WAITS:
                    _bring_back(model, name, now, timedelta())
    with transaction.atomic():
        for spending in Spending.objects.filter(day__gt=(now + TOLERANCE).date()).select_for_update():
            spend(spending.project, spending.tokens, external=spending.external)
            spending.delete()


def _correct_early_arrivals(clock: Clock, now: datetime) -> None:
    """Conversations that arrived while the clock was slow would look old enough to expire."""
    slow_for = now - clock.trusted_at
    period = clock.read_at - slow_for - TOLERANCE, clock.read_at + TOLERANCE
    Conversation.objects.filter(HOLDS_TEXT, updated_at__range=period).update(updated_at=now)


def _bring_back(model: type[Model], name: str, now: datetime, allowed: timedelta) -> None:
    ahead = model._base_manager.filter(**{f"{name}__gt": now + allowed + TOLERANCE})
    # Looking first spares SQLite's write lock.
    if ahead.exists():
        ahead.update(**{name: now})
