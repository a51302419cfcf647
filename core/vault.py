"""Secrets at rest: sealed when they are needed again, hashed when they only need checking.

A column that holds sealed bytes is named `sealed_...`, which is how a restore finds what to seal again.
"""

import hashlib

from django.conf import settings
from django.utils.crypto import salted_hmac
from nacl.exceptions import CryptoError
from nacl.secret import SecretBox

from core.errors import Unavailable


def seal(secret: bytes) -> bytes:
    return bytes(_box().encrypt(secret))


def unseal(sealed: bytes | memoryview, secret_key: str = "") -> bytes:
    """With this server's key, unless another is given."""
    try:
        return _box(secret_key).decrypt(bytes(sealed))
    except CryptoError:
        raise Unavailable(
            "A stored secret was sealed with another key. Restore secret.key or GLEANWELL_SECRET_KEY.",
            code="wrong_secret_key",
        ) from None


def digest(token: str) -> str:
    """Tokens are long and random, so a plain hash is enough."""
    return hashlib.sha256(token.encode()).hexdigest()


def _box(secret_key: str = "") -> SecretBox:
    key = salted_hmac("gleanwell.vault", "", secret_key or settings.SECRET_KEY, algorithm="sha256")
    return SecretBox(key.digest())
