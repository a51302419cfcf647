"""How a webhook's source shows that it has the secret: by the Standard Webhooks scheme, or by sending it."""

import base64
import hmac
import time
from collections.abc import Mapping
from typing import Any

from core.errors import Invalid, Unauthenticated

PREFIX = "whsec_"
KEY_BYTES = range(24, 65)
TOLERANCE_SECONDS = 300
HEADERS = ("webhook-id", "webhook-timestamp", "webhook-signature")


class Unverified(Unauthenticated):
    code = "bad_signature"


def secret_of(key: bytes) -> str:
    return PREFIX + base64.b64encode(key).decode()


def key_of(secret: str) -> bytes:
    try:
        key = base64.b64decode(secret.strip().removeprefix(PREFIX), validate=True)
    except ValueError:
        key = b""
    if len(key) not in KEY_BYTES:
        raise Invalid(f"A secret is {PREFIX} and then {KEY_BYTES[0]} to {KEY_BYTES[-1]} bytes in base64.")
    return key


def verify(key: bytes, headers: Mapping[str, str], query: Mapping[str, Any], body: bytes) -> str:
    """The message's id, which only a signed message is sure to have."""
    # A secret that was pasted into a URL has each plus sign read as a space.
    secret = query.get("secret", "").replace(" ", "+") or _bearer(headers.get("Authorization", ""))
    if "webhook-signature" in headers or not secret:
        return _verify_signature(key, headers, body)
    if not hmac.compare_digest(secret.encode(errors="replace"), secret_of(key).encode()):
        raise Unverified("That is not this webhook's secret.", code="bad_secret")
    return headers.get("webhook-id") or headers.get("Idempotency-Key", "")


def _bearer(authorization: str) -> str:
    scheme, _, token = authorization.strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _verify_signature(key: bytes, headers: Mapping[str, str], body: bytes) -> str:
    message_id, timestamp, signatures = (headers.get(name, "") for name in HEADERS)
    if not (message_id and timestamp and signatures):
        raise Unverified(
            f"Send the headers {', '.join(HEADERS)}. A source that cannot sign sends the secret"
            " as Authorization: Bearer SECRET, or as ?secret=SECRET.",
            code="missing_signature",
        )
    signed = f"{message_id}.{timestamp}.".encode("latin-1") + body
    expected = b"v1," + base64.b64encode(hmac.digest(key, signed, "sha256"))
    # There are several while the sender changes its secret.
    if not any(hmac.compare_digest(expected, one.encode()) for one in signatures.split()):
        raise Unverified("The signature does not match the body and this webhook's secret.")
    if not timestamp.isdecimal() or abs(time.time() - float(timestamp)) > TOLERANCE_SECONDS:
        detail = f"The timestamp is not within {TOLERANCE_SECONDS} seconds of the server's clock."
        raise Unverified(detail, code="stale_timestamp")
    return message_id
