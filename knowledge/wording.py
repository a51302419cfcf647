"""An item's words, as they may be stored."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from core.errors import Invalid
from core.redaction import redact
from knowledge.tags import spelled

LONGEST_TITLE = 200
LONGEST_CONTENT = 16_000
LONGEST_TAG = 64
MOST_TAGS = 32
LONGEST_REF = 500
MOST_REFS = 100


@dataclass(frozen=True)
class Wording:
    title: str
    content: str
    tags: tuple[str, ...] = ()
    # The paths and URIs of what it is about.
    refs: tuple[str, ...] = ()

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(" ".join(self.content.casefold().split()).rstrip(".").encode()).hexdigest()

    def says_the_same(self, other: "Wording") -> bool:
        """Under other tags it is still the same statement."""
        return (self.title, self.content, self.refs) == (other.title, other.content, other.refs)

    @property
    def text(self) -> str:
        """What the search index holds."""
        return "\n".join([self.title, self.content, *self.tags])


def clean_wording(title: str, content: str, tags: Iterable[str] = (), refs: Iterable[str] = ()) -> Wording:
    wording = Wording(
        title=" ".join(redact(title).split()),
        content=redact(content).replace("\r\n", "\n").strip(),
        tags=tuple(sorted({spelled(redact(tag)) for tag in tags} - {""})),
        refs=tuple(dict.fromkeys(redact(ref).strip() for ref in refs if ref.strip())),
    )
    return check_limits(wording)


def check_limits(wording: Wording) -> Wording:
    if not (0 < len(wording.title) <= LONGEST_TITLE):
        raise Invalid(f"An item needs a title of up to {LONGEST_TITLE} characters.")
    if not (0 < len(wording.content) <= LONGEST_CONTENT):
        raise Invalid(f"An item needs content of up to {LONGEST_CONTENT:,} characters.")
    if len(wording.tags) > MOST_TAGS or any(len(tag) > LONGEST_TAG for tag in wording.tags):
        raise Invalid(f"An item can have {MOST_TAGS} tags of up to {LONGEST_TAG} characters each.")
    if len(wording.refs) > MOST_REFS or any(len(ref) > LONGEST_REF for ref in wording.refs):
        raise Invalid(f"An item can have {MOST_REFS} refs of up to {LONGEST_REF} characters each.")
    return wording
