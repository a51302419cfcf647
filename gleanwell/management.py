"""Starting Django from outside a request: commands and the server's processes."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.core.management import call_command, execute_from_command_line
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from core.errors import Problem, Unavailable
from core.files import data_folder
from core.locks import MIGRATING
from gleanwell.planner import describe_tables


def start_django() -> None:
    # Not setdefault: a developer's shell often names another project's settings.
    os.environ["DJANGO_SETTINGS_MODULE"] = "gleanwell.settings"
    django.setup()


def migrate() -> None:
    try:
        with _alone():
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                call_command("migrate", verbosity=0, skip_checks=True)
            describe_tables()
    except OperationalError as error:
        raise Unavailable(f"Could not open the database: {error}") from None


@contextmanager
def _alone() -> Iterator[None]:
    """Processes start together, and on PostgreSQL they may be on different machines."""
    if connection.vendor == "sqlite":
        with FileLock(data_folder() / "migrate.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(hashtext(%s))", [MIGRATING])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(hashtext(%s))", [MIGRATING])


def manage(arguments: list[str]) -> None:
    try:
        start_django()
        execute_from_command_line(["gleanwell manage", *arguments])
    except Problem as problem:
        sys.exit(f"Error: {problem.detail}")
