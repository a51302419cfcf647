"""Checking a stored record's signature again."""

from typing import Any

from core import signing
from core.errors import Invalid


def fault_in_signature(context: str, record: Any, project_id: Any) -> str:
    """Empty if its `envelope` verifies, and was signed with its `key`, which is of this project."""
    try:
        author = signing.verify(context, record.envelope)["author"]
    except Invalid as problem:
        return problem.detail
    # The commons' key belongs to no project.
    is_known = record.key and record.key.address == author and record.key.project_id in (project_id, None)
    return "" if is_known else "It is signed by a key other than the one on record."
