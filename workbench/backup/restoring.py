"""Restoring a backup into the schema that it was made from. Migrating forward is the caller's next step."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.db import DatabaseError, DataError, connection
from django.db.models import Model

from core.errors import Invalid, Unavailable
from workbench.backup import archive, schema, sealed, tables, targets


def check(path: Path) -> archive.Manifest:
    """That it is whole, and that this release can restore it."""
    with _restorable(path) as backup:
        return backup.manifest


def restore(path: Path, *, replace: bool = False) -> archive.Manifest:
    with _restorable(path) as backup:
        try:
            with targets.emptied(replace=replace):
                schema.create(backup.manifest.migrations)
                models = schema.models_after(backup.manifest.migrations)
                for name in backup.manifest.tables:
                    _load(backup, name, models[name])
                connection.check_constraints()
        except (DatabaseError, OSError) as error:
            raise Unavailable(
                f"Could not restore into {targets.whereabouts()}, and nothing was changed: {error}"
            ) from None
        return backup.manifest


@contextmanager
def _restorable(path: Path) -> Iterator[archive.Reader]:
    with archive.opened(path) as backup:
        if not schema.are_known(backup.manifest.migrations):
            raise archive.too_new(backup.manifest.release)
        yield backup


def _load(backup: archive.Reader, name: str, model: type[Model]) -> None:
    table = backup.manifest.tables[name]
    resealing = sealed.resealing(table.columns, backup.manifest.secret_keys)
    batches = (list(tables.changed(batch, resealing)) for batch in backup.batches(name))
    try:
        tables.write(model, table.columns, batches)
    except DataError as error:
        # SQLite checks neither lengths nor ranges.
        raise Invalid(
            f"The table {name} has a value that this database cannot hold. Nothing was changed. {error}",
            code="unstorable_value",
        ) from None
    tables.count_on_from(model, table.last_id)
