"""Clears the old versions of rewritten rows from the database's files."""

import time
from collections.abc import Callable
from functools import partial

from django.db import connection
from psycopg.errors import Diagnostic, LockNotAvailable

from core.models import Erasure
from workbench.erase.columns import tables
from workbench.purge.actions import truncate_log

# Rebuilding stops writers, so it is done only where it takes a second or two.
LARGEST_REBUILT_BYTES = 256 * 2**20
PATIENCE_SECONDS, POLL_SECONDS = 2, 0.02


def renew_statistics() -> None:
    """PostgreSQL's planner keeps samples of each column."""
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE {', '.join(_table_names())}")


def clear_files(erasure: Erasure) -> bool:
    """False if a reader, such as a backup, is in the way. A caller's own transaction leaves nothing to do yet."""
    if connection.in_atomic_block:
        return True
    if connection.vendor == "sqlite":
        return _clear_sqlite()
    rebuilds = [partial(_vacuum, name) for name in (*_table_names(), "pg_statistic")]
    return all(map(_soon, [partial(_is_seen_by_all, erasure), *rebuilds]))


def _clear_sqlite() -> bool:
    """SQLite zeroes what it deletes, but not always the place that a row has moved from within a page."""
    if not truncate_log():
        return False
    with connection.cursor() as cursor:
        cursor.execute("SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()")
        if cursor.fetchone()[0] <= LARGEST_REBUILT_BYTES:
            cursor.execute("VACUUM")
    return truncate_log()


def _is_seen_by_all(erasure: Erasure) -> bool:
    """A snapshot from before the erasure's last step would keep the old rows through any vacuum.

    This query's own snapshot is as old as the oldest open write in any database, as a vacuum's would be.
    """
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT 1 FROM pg_stat_activity, {Erasure._meta.db_table} erasure WHERE erasure.id = %s"
            " AND datname = current_database() AND age(backend_xmin) >= age(erasure.xmin)",
            [erasure.id],
        )
        return not cursor.fetchone()


def _vacuum(name: str) -> bool:
    """False if the table is in use. Waiting for its lock would stop everyone who asks for the table meanwhile.

    A `lock_timeout` would not do: behind PgBouncer it would be set on another connection, and stay there.
    """
    warnings = []

    def note(warning: Diagnostic) -> None:
        warnings.append(warning.sqlstate)

    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_total_relation_size(%s)", [name])
        is_small = cursor.fetchone()[0] <= LARGEST_REBUILT_BYTES
        connection.connection.add_notice_handler(note)
        try:
            cursor.execute(f"VACUUM (SKIP_LOCKED, FULL {is_small}) {name}")
        finally:
            connection.connection.remove_notice_handler(note)
    return LockNotAvailable.sqlstate not in warnings


def _soon(attempt: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not attempt():
        if time.monotonic() > deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True


def _table_names() -> list[str]:
    return [connection.ops.quote_name(table.model._meta.db_table) for table in tables().values()]
