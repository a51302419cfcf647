"""Tells a failure of the database or the disk, for which no row is to blame, from a failure on one row."""

import sqlite3

from django.db import Error, InterfaceError, OperationalError

from core import full_disk

SQLITE_CODES = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
)
# A lost connection, a read-only standby, too few resources, a shutdown, and a failure of the system.
POSTGRESQL_STATES = ("08", "25006", "53", "57P", "58")


def caused(error: Exception) -> bool:
    if full_disk.caused(error):
        return True
    if not isinstance(error, Error):
        return False
    if code := getattr(error.__cause__, "sqlite_errorcode", None):
        # The higher bits only add detail.
        return code & 0xFF in SQLITE_CODES
    if state := getattr(error.__cause__, "sqlstate", None):
        return bool(state.startswith(POSTGRESQL_STATES))
    # The database gave no answer at all.
    return isinstance(error, OperationalError | InterfaceError)
