"""The database, the secret key and the disk."""

import shutil
import tempfile
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from core import vault
from core.files import model_folder
from core.monitoring import pulses
from core.monitoring.alive import DEAD_AFTER_SECONDS
from gleanwell.monitoring.doctor import Finding
from workbench.backup import schema, sealed
from workbench.backup.targets import whereabouts

CONNECT_SECONDS = 5
SHORTEST_GOOD_KEY = 50
GB = 10**9
TOO_LITTLE, LITTLE = GB // 5, 2 * GB
_START = "Start the server with `gleanwell serve` or `gleanwell run web`, which migrates it."


def database() -> Finding:
    if connection.vendor == "sqlite":
        remedy = "Check the file's owner and the disk. If it is damaged, use `gleanwell restore`."
        if not Path(connection.settings_dict["NAME"]).exists():
            remedy = f"Set GLEANWELL_HOME or DATABASE_URL as the server has them. If it is new: {_START}"
            return Finding("failed", f"There is no database at {whereabouts()}.", remedy)
    else:
        remedy = "Start PostgreSQL, and check the host, user, password and name in DATABASE_URL."
        # The pool would try for half a minute, and then not say why it failed.
        connection.settings_dict["OPTIONS"] |= {"pool": False, "connect_timeout": CONNECT_SECONDS}
    try:
        executor = MigrationExecutor(connection)
    except DatabaseError as error:
        return Finding("failed", f"Could not open {whereabouts()}: {str(error).splitlines()[0]}", remedy)
    if not schema.are_known(schema.applied()):
        return Finding("failed", f"A newer Gleanwell has used {whereabouts()}.", "Upgrade this one.")
    if plan := executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return Finding("failed", f"Migrations not yet applied to {whereabouts()}: {len(plan)}.", _START)
    return Finding("ok", f"Opened {whereabouts()}, and it is migrated.")


def keys() -> Finding:
    opened, locked = sealed.try_key(apps.get_models())
    if locked:
        return Finding(
            "failed",
            f"The secret key does not open {locked} of the {opened + locked} stored secrets.",
            "Put back secret.key or GLEANWELL_SECRET_KEY. To change the key, set GLEANWELL_OLD_SECRET_KEY"
            " to the old one and run `gleanwell manage reseal`.",
        )
    if others := list(pulses.living().exclude(key_mark=vault.key_mark()).values_list("name", flat=True)):
        remedy = (
            "Give every process the same GLEANWELL_SECRET_KEY, and restart them."
            f" One that has stopped is listed for {DEAD_AFTER_SECONDS} s more."
        )
        return Finding("failed", f"These processes have another secret key: {', '.join(others)}.", remedy)
    if (file := settings.SECRET_FILE).exists() and file.stat().st_mode & 0o077:
        return Finding("warning", f"Other users may read {file}.", "Run `chmod 600` on it.")
    if stale := sealed.try_key(apps.get_models(), [settings.SECRET_KEY])[1]:
        return Finding(
            "warning",
            f"Only the old key opens {stale} of the stored secrets.",
            "Run `gleanwell manage reseal`.",
        )
    if len(settings.SECRET_KEY) < SHORTEST_GOOD_KEY:
        remedy = "Make one with `openssl rand -hex 32`, and change to it with `gleanwell manage reseal`."
        return Finding("warning", f"The secret key has fewer than {SHORTEST_GOOD_KEY} characters.", remedy)
    return Finding("ok", f"The secret key opens every stored secret ({opened}).")


def disk() -> Finding:
    try:
        with tempfile.TemporaryFile(dir=settings.HOME, buffering=0) as probe:
            probe.write(b"\0")
    except OSError as error:
        remedy = "Free some space, or give this user the folder."
        return Finding("failed", f"Cannot write in {settings.HOME}: {error.strerror}.", remedy)
    models = next(folder for folder in model_folder().parents if folder.exists())
    for_data, for_models = shutil.disk_usage(settings.HOME).free, shutil.disk_usage(models).free
    detail = f"{for_data / GB:.1f} GB free in {settings.HOME}, and {for_models / GB:.1f} GB for models."
    if connection.vendor != "sqlite":
        detail += " PostgreSQL's own disk cannot be seen from here."
    if min(for_data, for_models) >= LITTLE:
        return Finding("ok", detail)
    remedy = "Free some space. A retention period, under Settings, stops old traces from piling up."
    return Finding("failed" if for_data < TOO_LITTLE else "warning", detail, remedy)
