"""On a full disk a job can still be taken and pay a model, but cannot store the answer or count its cost."""

import errno
import sqlite3
import time

SHORTEST_REST_SECONDS, LONGEST_REST_SECONDS = 2, 300
# This long after a rest with no new failure, the trouble is over.
FORGET_SECONDS = 180
POSTGRESQL_DISK_FULL = "53100"

_since = _until = float("-inf")


def caused(error: BaseException | None) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    cause = error and error.__cause__
    return (
        getattr(cause, "sqlite_errorcode", None) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)
        or getattr(cause, "sqlstate", None) == POSTGRESQL_DISK_FULL
    )


def rest() -> None:
    """Keeps this process from taking jobs, for half as long as the disk has been full."""
    global _since, _until
    now = time.monotonic()
    if now > _until + FORGET_SECONDS:
        _since = now
    _until = now + min(max((now - _since) / 2, SHORTEST_REST_SECONDS), LONGEST_REST_SECONDS)


def is_resting() -> bool:
    return time.monotonic() < _until
