"""Locks by name, which hold across a PostgreSQL server's clients."""

from django.db import connection

MIGRATING = "gleanwell migrate"


def take_turn(name: str) -> None:
    """Holds the lock until the transaction ends. SQLite's transactions take turns by themselves."""
    if connection.vendor != "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [name])
