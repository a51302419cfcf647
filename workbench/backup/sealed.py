"""The columns that the secret key seals: signing keys, model keys, webhook keys."""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from functools import partial

from django.conf import settings
from django.db.models import Model, QuerySet

from core import vault
from core.errors import Unavailable
from workbench.backup.tables import Changes, fields_of

PREFIX = "sealed_"


def try_key(models: Iterable[type[Model]], secret_keys: list[str] | None = None) -> tuple[int, int]:
    """How many stored secrets this server's keys open, or those given, and how many they do not."""
    opens = [_opened(value, secret_keys or vault.own_keys()) is not None for _, _, value in _stored(models)]
    return opens.count(True), opens.count(False)


def reseal_in_place(models: Iterable[type[Model]]) -> None:
    """From the old key to the present one. A secret that is replaced meanwhile keeps its new value."""
    for row, column, value in _stored(models):
        if (secret := _opened(value, vault.own_keys())) is not None:
            row.filter(**{column: value}).update(**{column: vault.seal(secret)})


def resealing(columns: list[str], secret_keys: list[str]) -> Changes:
    """From a backup's key to this server's. Replacing the server's would lock out whatever else it seals."""
    if secret_keys == [settings.SECRET_KEY]:
        return {}
    return {n: partial(_reseal, secret_keys) for n, column in enumerate(columns) if column.startswith(PREFIX)}


def _reseal(secret_keys: list[str], encoded: str) -> str:
    secret = _opened(b64decode(encoded), secret_keys) if encoded else None
    return encoded if secret is None else b64encode(vault.seal(secret)).decode()


def _stored(models: Iterable[type[Model]]) -> list[tuple[QuerySet, str, bytes]]:
    return [
        (model._base_manager.filter(pk=row_id), column, bytes(value))
        for model in models
        for column in fields_of(model)
        if column.startswith(PREFIX)
        for row_id, value in model._base_manager.values_list("pk", column)
        if value
    ]


def _opened(sealed: bytes, secret_keys: list[str]) -> bytes | None:
    try:
        return vault.unseal(sealed, secret_keys)
    except Unavailable:
        return None
