"""Times that other programs report. Imports no Django."""

from datetime import UTC, datetime, timedelta

# Programs write the year 1, 1970 or 9999 for a time that they do not know.
EARLIEST, LATEST = datetime(1971, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)


def plausible(time: datetime | None) -> datetime | None:
    return time if time and EARLIEST <= time < LATEST else None


def within(distance: timedelta, time: datetime) -> tuple[datetime, datetime]:
    """The period around a stored time, which may lie at the very end of the calendar."""
    first, last = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
    return time - min(distance, time - first), time + min(distance, last - time)
