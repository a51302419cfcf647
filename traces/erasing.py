"""Erased text in a conversation's id, where blacking it out is not enough."""

from hashlib import sha256

from core.redaction import erased


def id_after(external_id: str) -> str:
    """Ids that differ must still differ, so an id that holds erased text gives way to its digest."""
    if erased.black_out(external_id) == external_id:
        return external_id
    return f"erased~{sha256(ascii(external_id).encode()).hexdigest()[:16]}"
