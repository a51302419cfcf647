"""The columns that the secret key seals: signing keys, model keys, webhook keys."""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from functools import partial

from django.conf import settings
from django.db.models import Model

from core import vault
from core.errors import Unavailable
from workbench.backup.tables import Changes, fields_of

PREFIX = "sealed_"


def try_key(models: Iterable[type[Model]]) -> tuple[int, int]:
    """How many stored secrets this server's key opens, and how many it does not."""
    opens = [
        _opened(value, vault.own_keys()) is not None
        for model in models
        for column in fields_of(model)
        if column.startswith(PREFIX)
        for value in model._base_manager.values_list(column, flat=True)
        if value
    ]
    return opens.count(True), opens.count(False)


def resealing(columns: list[str], secret_keys: list[str]) -> Changes:
    """From a backup's key to this server's. Replacing the server's would lock out whatever else it seals."""
    if secret_keys == [settings.SECRET_KEY]:
        return {}
    return {n: partial(_reseal, secret_keys) for n, column in enumerate(columns) if column.startswith(PREFIX)}


def _reseal(secret_keys: list[str], encoded: str) -> str:
    secret = _opened(b64decode(encoded), secret_keys) if encoded else None
    return encoded if secret is None else b64encode(vault.seal(secret)).decode()


def _opened(sealed: bytes, secret_keys: list[str]) -> bytes | None:
    try:
        return vault.unseal(sealed, secret_keys)
    except Unavailable:
        return None
