"""Starting Django from outside a request: commands and the server's processes."""

import os
import sys

import django
from django.core.management import call_command, execute_from_command_line
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from core.errors import Problem
from core.files import data_folder


def start_django() -> None:
    # Not setdefault: a developer's shell often names another project's settings.
    os.environ["DJANGO_SETTINGS_MODULE"] = "gleanwell.settings"
    django.setup()


def migrate() -> None:
    with FileLock(data_folder() / "migrate.lock"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)


def manage(arguments: list[str]) -> None:
    start_django()
    try:
        execute_from_command_line(["gleanwell manage", *arguments])
    except Problem as problem:
        sys.exit(f"Error: {problem.detail}")
