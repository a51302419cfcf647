"""The tables as some set of migrations leaves them, so that no step depends on today's models."""

from collections.abc import Iterable
from itertools import takewhile

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

from workbench.backup.archive import Migration


def applied() -> list[Migration]:
    return sorted(MigrationRecorder(connection).applied_migrations())


def are_known(migrations: Iterable[Migration]) -> bool:
    return set(migrations) <= MigrationLoader(None).disk_migrations.keys()


def began_as_another_programs() -> bool:
    """As when a server was once started with another project's DATABASE_URL in its shell."""
    apps = MigrationRecorder(connection).migration_qs.order_by("id").values_list("app", flat=True)
    return not set(takewhile(lambda app: app != "core", apps)) <= MigrationLoader(None).migrated_apps


def models_after(migrations: Iterable[Migration]) -> dict[str, type[Model]]:
    """By the names of their tables."""
    loader = MigrationLoader(None)
    apps = loader.project_state(_steps(loader, migrations)).apps
    everything = apps.get_models(include_auto_created=True)
    # django-allauth is loaded with no migrations, and so has models but no tables.
    stored = (model for model in everything if model._meta.app_label in loader.migrated_apps)
    return {model._meta.db_table: model for model in stored if model._meta.managed and not model._meta.proxy}


def create(migrations: Iterable[Migration]) -> None:
    """In an empty database. Unlike the `migrate` command, this adds no permissions or content types."""
    executor = MigrationExecutor(connection)
    steps = _steps(executor.loader, migrations)
    executor.migrate(steps, plan=[(executor.loader.graph.nodes[step], False) for step in steps])
    if connection.vendor == "postgresql":
        # Adding a foreign key leaves it checked row by row for the rest of the transaction.
        with connection.cursor() as cursor:
            cursor.execute("SET CONSTRAINTS ALL DEFERRED")


def _steps(loader: MigrationLoader, migrations: Iterable[Migration]) -> list[Migration]:
    return sorted(set(migrations) & loader.graph.nodes.keys())
