"""The erased texts of the project that this request or job works for. `core.erasures` sets them."""

from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple
from uuid import UUID

if TYPE_CHECKING:
    from core.redaction.recognising import Recogniser


class Erased(NamedTuple):
    project_id: UUID | None = None
    # The project's `erasures_version` when they were loaded.
    version: UUID | None = None
    recogniser: "Recogniser | None" = None


NOTHING = Erased()
current: ContextVar[Erased] = ContextVar("erased", default=NOTHING)


def black_out(text: str) -> str:
    recogniser = current.get().recogniser
    return recogniser.black_out(text) if recogniser else text
