"""Clears the old versions of rewritten rows from the database's files."""

from contextlib import suppress

from django.db import OperationalError, connection

from workbench.erase.columns import tables
from workbench.purge.actions import truncate_log

# Rebuilding stops writers, so it is done only where it takes a second or two.
LARGEST_REBUILT_BYTES = 256 * 2**20
LOCK_WAIT = "1s"


def clear_files() -> bool:
    """False if a reader, such as a backup, is in the way. A caller's own transaction leaves nothing to do yet."""
    if connection.in_atomic_block:
        return True
    return _clear_sqlite() if connection.vendor == "sqlite" else _clear_postgresql()


def _clear_sqlite() -> bool:
    """SQLite zeroes what it deletes, but not always the place that a row has moved from within a page."""
    if not truncate_log():
        return False
    with connection.cursor() as cursor:
        cursor.execute("SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()")
        if cursor.fetchone()[0] <= LARGEST_REBUILT_BYTES:
            cursor.execute("VACUUM")
    return truncate_log()


def _clear_postgresql() -> bool:
    """The planner's statistics hold samples of each column, so they are taken again and then cleared too."""
    names = [table.model._meta.db_table for table in tables().values()]
    with connection.cursor() as cursor:
        # A snapshot that began before the erasure would keep the old rows through any vacuum.
        cursor.execute(
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND backend_xmin IS NOT NULL"
            " AND backend_type = 'client backend' AND xact_start < now() - interval '1 second'"
        )
        if cursor.fetchone():
            return False
        cursor.execute("SELECT set_config('lock_timeout', %s, false)", [LOCK_WAIT])
        try:
            for name in [*names, "pg_statistic"]:
                cursor.execute("SELECT pg_total_relation_size(%s)", [name])
                options = "FULL, ANALYZE" if cursor.fetchone()[0] <= LARGEST_REBUILT_BYTES else "ANALYZE"
                cursor.execute(f"VACUUM ({options}) {connection.ops.quote_name(name)}")
        except OperationalError:
            return False
        finally:
            with suppress(OperationalError):
                cursor.execute("RESET lock_timeout")
    return True
