"""Putting a new database in place of the configured one: whole, or not at all."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError, connection, transaction
from filelock import FileLock, Timeout

from core.errors import Conflict
from core.locks import MIGRATING, take_turn
from workbench.backup import schema

# Migrating fills these, so rows in them are nobody's data.
BOOKKEEPING = {"django_migrations", "django_content_type", "auth_permission"}
# Every release has these. Many a Django program has a `core_project`.
LANDMARKS = {"core_project", "traces_conversation", "knowledge_claim"}
# PostgreSQL still lists a session for a moment after its client has gone.
LEAVING_SECONDS = 2


def whereabouts() -> str:
    name = connection.settings_dict["NAME"]
    return str(name) if connection.vendor == "sqlite" else f"the PostgreSQL database {name}"


@contextmanager
def emptied(*, replace: bool) -> Iterator[None]:
    """Inside, the database has no tables. It is as it was before if the block raises."""
    replacement: AbstractContextManager[None]
    replacement = _new_file(replace) if connection.vendor == "sqlite" else _one_transaction(replace)
    try:
        with FileLock(settings.HOME / "serve.lock", timeout=0), replacement:
            yield
    except Timeout:
        raise _in_use(f"Gleanwell is running on {settings.HOME}.") from None


@contextmanager
def _new_file(replace: bool) -> Iterator[None]:
    """Built beside the old one, which may be too damaged to open."""
    path = Path(connection.settings_dict["NAME"]).resolve()
    draft = path.with_name(f"{path.name}.restoring")
    try:
        _own_tables(replace=replace)
    except DatabaseError as error:
        if not replace:
            raise _not_empty(f"{path} cannot be read ({error}).") from None
    connection.close()
    with _sole_use_of(path):
        _remove(draft, "", "-journal", "-wal", "-shm")
        connection.settings_dict["NAME"] = draft
        try:
            with connection.cursor() as cursor:
                # A draft that fails is thrown away, so it is synced once, at the end.
                cursor.execute("PRAGMA journal_mode=MEMORY")
                cursor.execute("PRAGMA synchronous=OFF")
                cursor.execute("PRAGMA cache_size=-65536")
            with connection.constraint_checks_disabled(), transaction.atomic():
                yield
            connection.close()
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            _remove(path, "-journal", "-wal", "-shm")
            draft.replace(path)
        finally:
            connection.close()
            connection.settings_dict["NAME"] = path
            _remove(draft, "", "-wal", "-shm")


@contextmanager
def _sole_use_of(path: Path) -> Iterator[None]:
    with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as old:
        try:
            # SQLite leaves WAL mode only for its sole client, and first moves the log into the file.
            old.execute("PRAGMA journal_mode=MEMORY")
            old.execute("BEGIN EXCLUSIVE")
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise _in_use(f"Another process has {path} open.") from None
        yield


@contextmanager
def _one_transaction(replace: bool) -> Iterator[None]:
    # A pool's spare connections would look like a running server's.
    connection.close()
    connection.close_pool()  # type: ignore[attr-defined]
    connection.settings_dict["OPTIONS"].pop("pool", None)
    deadline = time.monotonic() + LEAVING_SECONDS
    while others := _other_sessions():
        if time.monotonic() > deadline:
            raise _in_use(f"Other sessions are connected to {whereabouts()}: {others}.")
        time.sleep(0.1)
    with transaction.atomic(), connection.cursor() as cursor:
        # A server that starts meanwhile waits for this before it migrates.
        take_turn(MIGRATING)
        for table in _own_tables(replace=replace):
            cursor.execute(f"DROP TABLE {connection.ops.quote_name(table)} CASCADE")
        yield
        # Until autovacuum came by, every query would be planned for empty tables.
        cursor.execute("ANALYZE")


def _other_sessions() -> int:
    with connection.cursor() as cursor:
        # Background workers have no user. Only a privileged role can see what kind another's session is.
        cursor.execute(
            "SELECT count(*) FROM pg_stat_activity"
            " WHERE datname = current_database() AND pid <> pg_backend_pid() AND usesysid IS NOT NULL"
        )
        return int(cursor.fetchone()[0])


def _own_tables(*, replace: bool) -> list[str]:
    """By the apps that the database itself names, as a newer release may have made tables unknown here."""
    prefixes = ("django_", *(f"{app}_" for app, _ in schema.applied()))
    tables = [table for table in connection.introspection.table_names() if not table.startswith("sqlite_")]
    own = [table for table in tables if table.startswith(prefixes)]
    # SQLite's file is replaced whole.
    at_stake = tables if connection.vendor == "sqlite" else own
    if filled := {table for table in at_stake if table not in BOOKKEEPING and _has_rows(table)}:
        if not (LANDMARKS | filled) <= set(own) or schema.began_as_another_programs():
            raise Conflict(
                f"Another program keeps its data in {whereabouts()}. Nothing was changed.", code="not_ours"
            )
        if not replace:
            raise _not_empty(f"There is data in {whereabouts()}.")
    return own


def _has_rows(table: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT 1 FROM {connection.ops.quote_name(table)} LIMIT 1")
        return cursor.fetchone() is not None


def _remove(path: Path, *endings: str) -> None:
    for ending in endings:
        Path(f"{path}{ending}").unlink(missing_ok=True)


def _in_use(cause: str) -> Conflict:
    return Conflict(f"{cause} Stop the server first. Nothing was changed.", code="server_running")


def _not_empty(cause: str) -> Conflict:
    return Conflict(f"{cause} Pass --replace to discard it for the backup's.", code="not_empty")
