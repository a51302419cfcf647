"""Secrets at rest: sealed when they are needed again, hashed when they only need checking."""

import hashlib

from django.conf import settings
from django.utils.crypto import salted_hmac
from nacl.exceptions import CryptoError
from nacl.secret import SecretBox

from core.errors import Unavailable


def seal(secret: bytes) -> bytes:
    return bytes(_box().encrypt(secret))


def unseal(sealed: bytes | memoryview) -> bytes:
    try:
        return _box().decrypt(bytes(sealed))
    except CryptoError:
        raise Unavailable(
            "A stored secret was sealed with another key. Restore secret.key or GLEANWELL_SECRET_KEY.",
            code="wrong_secret_key",
        ) from None


def digest(token: str) -> str:
    """Tokens are long and random, so a plain hash is enough."""
    return hashlib.sha256(token.encode()).hexdigest()


def _box() -> SecretBox:
    return SecretBox(salted_hmac("gleanwell.vault", "", settings.SECRET_KEY, algorithm="sha256").digest())
