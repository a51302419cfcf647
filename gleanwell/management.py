"""Starting Django from outside a request: commands and the server's processes."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import django
from django.apps import apps
from django.conf import settings
from django.core.management import call_command, execute_from_command_line
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from core import environment
from core.errors import Problem, Unavailable
from core.files import data_folder
from core.locks import MIGRATING
from gleanwell.planner import describe_tables

logger = logging.getLogger(__name__)

CONNECT_SECONDS = 5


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
            _check_secret_key()
    except OperationalError as error:
        raise Unavailable(f"Could not open the database: {error}") from None


@contextmanager
def _alone() -> Iterator[None]:
    """Processes start together, and on PostgreSQL they may be on different machines."""
    if connection.vendor == "sqlite":
        with FileLock(data_folder() / "migrate.lock"):
            yield
        return
    import psycopg

    # In a transaction of its own: behind PgBouncer, a session's lock may be left on a connection for ever.
    parameters: dict[str, Any] = connection.get_connection_params() | {"connect_timeout": CONNECT_SECONDS}
    with connection.wrap_database_errors, closing(psycopg.connect(**parameters)) as holder:
        holder.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [MIGRATING])
        yield
        holder.rollback()


def _check_secret_key() -> None:
    """A lost secret.key is not replaced behind its owner's back. A key in the environment was someone's choice."""
    from core.models import User
    from workbench.backup import sealed

    opened, locked = sealed.try_key(apps.get_models())
    if opened or not locked:
        if settings.SECRET_KEY_IS_NEW and User.objects.filter(last_login__isnull=False).exists():
            logger.warning("There was no secret.key, so a new one was made. Everyone must sign in again.")
    elif environment.SECRET_KEY.read():
        logger.error("GLEANWELL_SECRET_KEY is not this database's key. Nothing can be signed until it is.")
    else:
        if settings.SECRET_KEY_IS_NEW:
            settings.SECRET_FILE.unlink(missing_ok=True)
        raise Unavailable(
            f"This database's secret key is not in {settings.SECRET_FILE}: the file was lost, emptied or replaced."
            " Put it back, set GLEANWELL_SECRET_KEY to what it held, or restore a backup.",
            code="wrong_secret_key",
        )


def manage(arguments: list[str]) -> None:
    try:
        start_django()
        execute_from_command_line(["gleanwell manage", *arguments])
    except Problem as problem:
        sys.exit(f"Error: {problem.detail}")
