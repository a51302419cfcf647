"""A project's seals, on each item that it serves and on the list of them.

Readers pin one key, and the seals vouch for every author's.
"""

from collections.abc import Mapping
from typing import Any

from core import signing
from core.errors import Invalid
from core.signing.shapes import GLEANWELL
from knowledge.statements import wording_in

_SEALED = ("id", "tier", "type", "url")


def seal(signer: signing.Signer, item: Mapping[str, Any]) -> str:
    """`item` is as the snapshot gives it. The same item always gets the same seal."""
    return str(signer.sign("seal", **_fields(item))["signature"])


def proven_item(proof: Mapping[str, Any], address: str) -> dict[str, Any]:
    """The item as the snapshot gave it, if its author signed the words and `address` sealed them."""
    try:
        wording = wording_in(signing.verify("claim", proof["claim"]))
        body = {**_fields(proof), "spec": GLEANWELL, "author": address}
        signing.verify("seal", {"body": body, "signature": proof["seal"]})
    except (KeyError, TypeError):
        raise Invalid("Its claim or the project's seal is missing.", code="invalid_record") from None
    return {**proof, "title": wording.title, "content": wording.content, "tags": list(wording.tags)}


def seal_listing(signer: signing.Signer, project: str, digest: str) -> str:
    """`digest` is that of every served claim's id."""
    return str(signer.sign("listing", project=project, claims=digest)["signature"])


def check_listing(signature: str, project: str, digest: str, address: str) -> None:
    body = {"project": project, "claims": digest, "spec": GLEANWELL, "author": address}
    try:
        signing.verify("listing", {"body": body, "signature": signature})
    except Invalid as problem:
        raise Invalid(
            "The list of items is not the one that the project sealed: one was removed, or added.",
            code=problem.code,
        ) from None


def _fields(item: Mapping[str, Any]) -> dict[str, Any]:
    return {"claim_id": item["claim"]["claim_id"], **{name: item[name] for name in _SEALED}}
