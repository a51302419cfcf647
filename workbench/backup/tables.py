"""One table's rows, out of either database as JSON values, and into either."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from django.db import connection, connections, models
from django.db.models import Field, Model
from django.db.models.functions import Cast

from core.text import storable, storable_json

ROWS_AT_ONCE = 200
# The same in JSON as in both databases. A JSON column travels as its text, so that nothing rewrites it.
_PLAIN = (models.CharField, models.TextField, models.IntegerField, models.BooleanField, models.JSONField)

Changes = dict[int, Callable[[Any], Any]]


def fields_of(model: type[Model]) -> dict[str, Field]:
    """By the names of their columns."""
    return {str(field.column): field for field in model._meta.local_concrete_fields if not field.generated}


def read(model: type[Model]) -> Iterator[Sequence[Any]]:
    fields = fields_of(model).values()
    columns = [
        Cast(field.attname, models.TextField()) if isinstance(field, models.JSONField) else field.attname
        for field in fields
    ]
    rows = model._base_manager.order_by().values_list(*columns).iterator(ROWS_AT_ONCE)
    return changed(rows, {n: encode for n, field in enumerate(fields) if (encode := _encoder(field))})


def write(model: type[Model], columns: list[str], batches: Iterable[list[list[Any]]]) -> None:
    fields = fields_of(model)
    decoders = {n: decode for n, column in enumerate(columns) if (decode := _decoder(fields[column]))}
    quote = connection.ops.quote_name
    table = quote(model._meta.db_table)
    into = f"{table} ({', '.join(map(quote, columns))})"
    with connection.cursor() as cursor:
        # A migration may have put rows there, and the backup has them too.
        cursor.execute(f"DELETE FROM {table}")
        if connection.vendor == "sqlite":
            insert = f"INSERT INTO {into} VALUES ({', '.join(['%s'] * len(columns))})"
            for batch in batches:
                cursor.executemany(insert, list(changed(batch, decoders)))
        else:
            with connection.wrap_database_errors, cursor.copy(f"COPY {into} FROM STDIN") as copy:
                for batch in batches:
                    for row in changed(batch, decoders):
                        copy.write_row(row)


def changed(rows: Iterable[Sequence[Any]], changes: Changes) -> Iterator[list[Any]]:
    """Each function is applied to the values in its place, other than nulls."""
    for stored in rows:
        row = list(stored)
        for place, change in changes.items():
            if row[place] is not None:
                row[place] = change(row[place])
        yield row


def last_id(model: type[Model]) -> int:
    if not (field := model._meta.auto_field):
        return 0
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
        else:
            cursor.execute(
                "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))",
                [model._meta.db_table, field.column],
            )
        given = cursor.fetchone()[0]
    return max(given or 0, model._base_manager.aggregate(top=models.Max("pk"))["top"] or 0)


def count_on_from(model: type[Model], last: int) -> None:
    """Sweeps remember how far they have read by id, so even a deleted row's must not be given out again."""
    if not last or not (field := model._meta.auto_field):
        return
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table, last])
        else:
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", [table, field.column, last])


def _encoder(field: Field) -> Callable[[Any], str] | None:
    match _stored_as(field):
        case models.BinaryField():
            return lambda value: b64encode(value).decode()
        # JSON has no infinity, and no exact form for the other two.
        case models.FloatField() | models.DecimalField() | models.DurationField():
            return str
    return None


def _decoder(field: Field) -> Callable[[Any], Any] | None:
    stored, database = _stored_as(field), connections[connection.alias]
    if isinstance(stored, _PLAIN):
        return _fit_for_postgresql(stored) if database.vendor == "postgresql" else None
    return lambda value: stored.get_db_prep_value(stored.to_python(value), database, prepared=True)


def _fit_for_postgresql(field: Field) -> Callable[[Any], Any] | None:
    """SQLite takes NUL in text, and also half a surrogate pair in JSON."""
    if isinstance(field, models.JSONField):
        return storable_json
    return storable if isinstance(field, models.CharField | models.TextField) else None


def _stored_as(field: Field) -> Field:
    return _stored_as(field.target_field) if isinstance(field, models.ForeignKey) else field
