"""The erased texts of the project that this request or job works for. `core.erasures` sets them."""

from collections.abc import Iterable
from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple
from uuid import UUID

from core.marks import BLACK

if TYPE_CHECKING:
    from core.redaction.recognising import Recogniser


class Erased(NamedTuple):
    project_id: UUID | None = None
    # The project's `erasures_version` when they were loaded.
    version: UUID | None = None
    recogniser: "Recogniser | None" = None


# Fewer characters of an erased text tell nothing, and may be there by chance.
SHORTEST_START = 4

NOTHING = Erased()
current: ContextVar[Erased] = ContextVar("erased", default=NOTHING)


def black_out(text: str) -> str:
    recogniser = current.get().recogniser
    return recogniser.black_out(text) if recogniser else text


def found_in(texts: Iterable[str]) -> set[str]:
    """The erased texts that stand in these, as they are spelled there."""
    recogniser = current.get().recogniser
    return {found for text in texts for found in recogniser.find(text)} if recogniser else set()


def black_out_cut(title: str, found: Iterable[str]) -> str:
    """Also blacks out the start of a `found` text at the very end, for a title that was cut from a longer text."""
    title = black_out(title)
    words = title.removesuffix("…").removesuffix("...").rstrip()
    for whole in (" ".join(text.split()) for text in found):
        start = words.find(whole[:SHORTEST_START], max(0, len(words) - len(whole)))
        while start >= 0 and not whole.startswith(words[start:]):
            start = words.find(whole[:SHORTEST_START], start + 1)
        if start >= 0:
            return title[:start] + BLACK * (len(words) - start) + title[len(words) :]
    return title
