"""JSON schemas for replies, in the plain form that every endpoint accepts."""

from typing import Any


def object_of(**fields: dict[str, Any]) -> dict[str, Any]:
    """A model writes the fields in this order."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
