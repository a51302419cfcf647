"""What can hold up background work while every process runs: rows that fail, and the clock."""

from django.utils import timezone

from core import jobs
from core.clock import TOLERANCE
from core.models import Clock
from gleanwell.monitoring.doctor import Finding
from workbench.timekeeping import DOUBT_SECONDS

MOST_NAMED = 5


def set_aside() -> Finding:
    if not (count := jobs.failing().count()):
        return Finding("ok", "Nothing is set aside.")
    first = jobs.failing().order_by("id")[:MOST_NAMED]
    named = "; ".join(f"{job.handler} on {job.subject} ({job.failure})" for job in first)
    return Finding(
        "warning",
        f"Rows set aside after an error: {count:,}. Other work goes on. {named}{'; …' * (count > MOST_NAMED)}",
        "The server's log has each error. They are tried again every hour, or now with"
        " `gleanwell manage retry_jobs`.",
    )


def clock() -> Finding:
    now, stored = timezone.now(), Clock.objects.first()
    said = f"The clock says {now:%Y-%m-%d %H:%M} UTC"
    if stored and now < stored.trusted_at - TOLERANCE:
        return Finding(
            "warning",
            f"{said}, but the server has already run at {stored.trusted_at:%Y-%m-%d %H:%M} UTC.",
            "Set the clock. If it is right, run `gleanwell manage trust_clock`.",
        )
    if stored and now > stored.trusted_at + TOLERANCE:
        return Finding(
            "ok",
            f"{said}. Old data is deleted as of {stored.trusted_at:%Y-%m-%d %H:%M} UTC"
            f" until the scheduler has run for {DOUBT_SECONDS // 60} minutes.",
        )
    return Finding("ok", f"{said}.")
