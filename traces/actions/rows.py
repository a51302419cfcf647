"""Many rows by one prepared statement. The ORM's bulk methods would spend most of their time on SQL text."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import AutoField, DateTimeField, Field, ForeignKey, JSONField, Model, UUIDField

Rows = Sequence[Sequence[Any]]


def insert(model: type[Model], names: Sequence[str], rows: Rows) -> None:
    fields = _fields(model, names)
    columns, marks = ", ".join(f'"{field.column}"' for field in fields), ", ".join(["%s"] * len(fields))
    _execute(f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({marks})', fields, rows)


def insert_objects(objects: Sequence[Model]) -> None:
    """Like `bulk_create`, which SQLite would split into many statements. Automatic ids are not read back."""
    if objects:
        model = type(objects[0])
        fields = [field for field in model._meta.fields if not isinstance(field, AutoField)]
        values = [[field.pre_save(one, add=True) for field in fields] for one in objects]
        insert(model, [field.name for field in fields], values)
        for one in objects:
            one._state.adding = False


def update(model: type[Model], names: Sequence[str], rows: Rows) -> None:
    """Each row ends with its primary key."""
    fields = _fields(model, [*names, model._meta.pk.name])
    *changes, which = (f'"{field.column}" = %s' for field in fields)
    _execute(f'UPDATE "{model._meta.db_table}" SET {", ".join(changes)} WHERE {which}', fields, rows)


def _fields(model: type[Model], names: Sequence[str]) -> list[Field]:
    by_name = {field.name: field for field in model._meta.fields}
    return [by_name[name] for name in names]


def _execute(statement: str, fields: list[Field], rows: Rows) -> None:
    if not rows:
        return
    columns = map(_adapted, fields, zip(*rows, strict=True))
    with connection.cursor() as cursor:
        cursor.executemany(statement, list(zip(*columns, strict=True)))


def _adapted(field: Field, values: Sequence[Any]) -> Iterator[Any]:
    database = connections[DEFAULT_DB_ALIAS]
    if isinstance(field, DateTimeField):
        return map(cache(database.ops.adapt_datetimefield_value), values)
    if isinstance(field, ForeignKey | UUIDField):
        return map(cache(partial(field.get_db_prep_save, connection=database)), values)
    if isinstance(field, JSONField):
        return map(partial(field.get_db_prep_save, connection=database), values)
    return iter(values)
