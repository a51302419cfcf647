"""Refusing a write that was made from a view of something that has since changed.

Whatever people can change has a `state`: the values that they decide on, under the labels that pages give them.
A page or an API reply carries the state's version, and the write sends that version back.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from core.errors import Conflict

State = Mapping[str, Any]


class Stale(Conflict):
    code = "stale"

    def __init__(self, name: str, state: State) -> None:
        super().__init__(
            f"{name} has changed since you opened it, so nothing was saved. Read it, then try again."
        )
        self.state = state


def version_of(state: State) -> str:
    return hashlib.sha256(json.dumps(state, sort_keys=True, default=str).encode()).hexdigest()[:16]


def require_version(seen: str | None, state: State, name: str) -> None:
    """Call this under the lock that guards the write. `name` starts a sentence, as in "This goal".

    Pages always name a version. A program may leave it out, as None, to write whatever the state is.
    """
    if seen is not None and seen != version_of(state):
        raise Stale(name, state)


def shown(value: Any, empty: str = "none") -> str:
    """A setting's value as a state gives it to a reader."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(value) or empty
    return empty if value is None else f"{value:,}" if isinstance(value, int) else str(value)
