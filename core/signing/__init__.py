"""Signs and verifies records in the fg-agent-knowledge/v1 format. Imports no Django."""

import base64
import hashlib
import json
import unicodedata
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import Any

import base58
from nacl.exceptions import BadSignatureError
from nacl.signing import SigningKey, VerifyKey
from pydantic import ValidationError

from core.errors import Invalid
from core.signing.shapes import SHAPES, spec_of

# {"body", "signature"}, and "claim_id" for a claim.
Envelope = dict[str, Any]

ADDRESS_PREFIX = "amp:key:"
_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"), ensure_ascii=False, check_circular=False)
_CODES = {"extra_forbidden": "unknown_field", "future_timestamp": "future_timestamp"}


class Signer:
    def __init__(self, seed: bytes) -> None:
        self._key = SigningKey(seed)
        self.address = ADDRESS_PREFIX + base58.b58encode(bytes(self._key.verify_key)).decode()

    def sign(self, context: str, **fields: Any) -> Envelope:
        body = {**fields, "spec": spec_of(context), "author": self.address}
        message = signed_bytes(context, body)
        envelope = {"body": body, "signature": base64.b64encode(self._key.sign(message).signature).decode()}
        if context == "claim":
            envelope["claim_id"] = hashlib.sha256(message).hexdigest()
        return envelope


def verify(context: str, envelope: Any) -> dict[str, Any]:
    """The body, exactly as it was received and signed. Raises Invalid with the cause."""
    fields = {"body", "signature", "claim_id"} if context == "claim" else {"body", "signature"}
    if not isinstance(envelope, dict) or not {"body", "signature"} <= envelope.keys():
        raise Invalid(f"A signed {context} needs a body and a signature.", code="invalid_record")
    if unknown := envelope.keys() - fields:
        raise Invalid(f"The {context} has an unknown field: {min(unknown)!a}.", code="unknown_field")
    body: dict[str, Any] = envelope["body"]
    _check_shape(context, body)
    try:
        message = signed_bytes(context, body)
        signature = base64.b64decode(envelope["signature"], validate=True)
        # One signature has one spelling.
        if base64.b64encode(signature).decode() != envelope["signature"]:
            raise ValueError
        public_key(body["author"]).verify(message, signature)
    except (BadSignatureError, ValueError, TypeError):
        raise Invalid(f"The {context}'s signature does not match its body.", code="bad_signature") from None
    if "claim_id" in envelope and envelope["claim_id"] != hashlib.sha256(message).hexdigest():
        raise Invalid("The claim_id is not the hash of the claim's body.", code="bad_signature")
    return body


def signed_bytes(context: str, body: Any) -> bytes:
    return _tag(context) + canonical(body)


def canonical(value: Any) -> bytes:
    """Never parse these bytes: NFC can join a combining mark to the letter of an escape such as `\\n`.

    The format demands that, and no two texts collide because of it. So bodies are stored apart from them.
    """
    return unicodedata.normalize("NFC", _ENCODER.encode(value)).encode()


def claim_id_of(body: Any) -> str:
    return hashlib.sha256(signed_bytes("claim", body)).hexdigest()


def timestamp(moment: datetime | None = None) -> str:
    return (moment or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


@lru_cache(maxsize=4096)
def public_key(address: str) -> VerifyKey:
    try:
        if not address.startswith(ADDRESS_PREFIX) or address != address.strip():
            raise ValueError
        return VerifyKey(base58.b58decode(address.removeprefix(ADDRESS_PREFIX)))
    except ValueError:
        raise Invalid(
            f"An address is {ADDRESS_PREFIX} and then an Ed25519 public key in base58.", code="bad_address"
        ) from None


def keys_in(chain: Any, pinned: str = "") -> list[str]:
    """The addresses in a chain of keys, oldest first, each named by the one before it. `pinned` must be one."""
    try:
        addresses = [chain["first"]]
        public_key(chain["first"])
        for succession in chain["successions"]:
            body = verify("succession", succession)
            if body["author"] != addresses[-1]:
                raise Invalid("A key was not handed on by the one before it.", code="bad_signature")
            addresses.append(body["successor"])
    except (KeyError, TypeError, AttributeError):
        raise Invalid("The list of keys is missing or damaged.", code="invalid_record") from None
    if pinned and pinned not in addresses:
        raise Invalid(f"It is signed by {addresses[-1]}, not by the pinned key {pinned}.", code="key_changed")
    return addresses


def _check_shape(context: str, body: Any) -> None:
    try:
        SHAPES[context].model_validate(body)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        where = ascii(".".join(map(str, first["loc"])) or "body")
        code = _CODES.get(first["type"], "invalid_record")
        if code == "unknown_field":
            raise Invalid(f"The {context} has an unknown field: {where}.", code=code) from None
        raise Invalid(
            f"The {context}'s {where}: {first['msg'].removeprefix('Value error, ')}.", code=code
        ) from None


@cache
def _tag(context: str) -> bytes:
    tag = f"{spec_of(context)}/{context}".encode()
    return len(tag).to_bytes(2, "big") + tag
