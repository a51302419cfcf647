"""Secrets at rest: sealed when they are needed again, hashed when they only need checking.

A column that holds sealed bytes is named `sealed_...`, which is how a restore finds what to seal again.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress

from django.conf import settings
from django.utils.crypto import salted_hmac
from nacl.exceptions import CryptoError
from nacl.secret import SecretBox

from core.errors import Unavailable


def seal(secret: bytes, key: str = "") -> bytes:
    return bytes(_box(key or settings.SECRET_KEY).encrypt(secret))


def unseal(sealed: bytes | memoryview, keys: Sequence[str] = ()) -> bytes:
    for key in keys or own_keys():
        with suppress(CryptoError):
            return _box(key).decrypt(bytes(sealed))
    raise Unavailable(
        "A stored secret was sealed with another key. Restore secret.key or GLEANWELL_SECRET_KEY.",
        code="wrong_secret_key",
    )


def own_keys() -> list[str]:
    """This server's secret key, and the one that it replaces."""
    return [settings.SECRET_KEY, *map(str, settings.SECRET_KEY_FALLBACKS)]


def key_mark() -> str:
    """Shows whether two processes have the same secret key, without showing it."""
    return salted_hmac("gleanwell.key_mark", "", algorithm="sha256").hexdigest()[:16]


def digest(token: str) -> str:
    """Tokens are long and random, so a plain hash is enough."""
    return hashlib.sha256(token.encode()).hexdigest()


def _box(key: str) -> SecretBox:
    return SecretBox(salted_hmac("gleanwell.vault", "", key, algorithm="sha256").digest())
