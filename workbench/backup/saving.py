"""Making a backup, while the server runs or not. The database is only read, and is not migrated first."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

from django.db import DatabaseError, connection, transaction
from django.utils import timezone

from core import vault
from core.errors import Conflict, NotFound, Unavailable
from core.files import drafting
from workbench.backup import archive, schema, sealed, tables
from workbench.backup.targets import whereabouts


@dataclass(frozen=True)
class Saved:
    path: Path
    manifest: archive.Manifest
    # Stored secrets that the backup's key does not open.
    locked: int


def back_up(path: Path, *, is_folder: bool = False, overwrite: bool = False) -> Saved:
    """In a folder, the file is named for the time."""
    try:
        if is_folder or path.is_dir():
            path /= f"gleanwell-{timezone.now():%Y%m%d-%H%M%S}.zip"
        if path.exists() and not (overwrite and path.is_file()):
            raise FileExistsError
        with drafting(path.resolve(), mode=0o600, durable=True, overwrite=overwrite) as file, _snapshot():
            return Saved(path, *_write(file))
    except FileExistsError:
        raise Conflict(
            f"{path} exists. Choose another name, or pass --overwrite.", code="file_exists"
        ) from None
    except OSError as error:
        raise Unavailable(f"Could not write {path}: {error.strerror}. No backup was made.") from None
    except DatabaseError as error:
        raise Unavailable(f"Could not read {whereabouts()}, so no backup was made: {error}") from None


def _write(file: BinaryIO) -> tuple[archive.Manifest, int]:
    if not (migrations := schema.applied()):
        raise NotFound(
            f"There is nothing in {whereabouts()}. Set GLEANWELL_HOME or DATABASE_URL as the server has them."
        )
    if not schema.are_known(migrations):
        raise Conflict(f"A newer Gleanwell has used {whereabouts()}. Back it up with that one.")
    models = schema.models_after(migrations)
    opened, locked = sealed.try_key(models.values())
    if locked and not opened:
        raise Conflict(
            "The secret key here opens none of the stored keys, so a backup could not restore them."
            " Set GLEANWELL_SECRET_KEY or GLEANWELL_HOME as the server has them.",
            code="wrong_secret_key",
        )
    manifest = archive.Manifest(
        release=version("gleanwell"),
        made_at=timezone.now(),
        migrations=migrations,
        secret_keys=vault.own_keys(),
        tables={},
    )
    writer = archive.Writer(file)
    with writer.zip:
        for name, model in models.items():
            manifest.tables[name] = archive.Table(
                columns=list(tables.fields_of(model)),
                rows=writer.add_table(name, tables.read(model)),
                last_id=tables.last_id(model),
            )
        writer.add_manifest(manifest)
    return manifest, locked


@contextmanager
def _snapshot() -> Iterator[None]:
    """Every read sees one moment, and no writer waits."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                yield
            return
        # `atomic` would take SQLite's write lock.
        cursor.execute("BEGIN DEFERRED")
        try:
            yield
        finally:
            connection.rollback()
