"""An item's words, as they may be stored."""

import hashlib
import re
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

_CODE_OR_WORD = re.compile(r"(`+)(?s:.+?)\1|~~~(?s:.+?)~~~|[^\s`]+|`")
# A word of prose, in any punctuation. A flag, a path or a name with an underscore is none.
_PROSE_WORD = re.compile(r"[(\"'“‘¿¡*]*[^\W_]+(?:[-'’，、][^\W_]+)*[)\"'”’*.,;:!?。]*")


@dataclass(frozen=True)
class Wording:
    title: str
    content: str
    tags: tuple[str, ...] = ()
    # The paths and URIs of what it is about.
    refs: tuple[str, ...] = ()

    @property
    def fingerprint(self) -> str:
        return fingerprint_of(self.content)

    def says_the_same(self, other: "Wording") -> bool:
        """Under other tags it is still the same statement."""
        return (self.title, self.content, self.refs) == (other.title, other.content, other.refs)

    @property
    def text(self) -> str:
        """What the search index holds."""
        return "\n".join([self.title, self.content, *self.tags])

    @property
    def whole(self) -> str:
        return "\n".join([self.text, *self.refs])


def fingerprint_of(content: str) -> str:
    """Prose may differ in case, spacing and a closing full stop. Code may not: `-D` is not `-d`."""
    parts: list[str] = []
    for found in _CODE_OR_WORD.finditer(content):
        word = found[0]
        # A capital after a small letter, as in userId, marks a name from code.
        is_prose = _PROSE_WORD.fullmatch(word) and not re.search(r"[a-z][A-Z]", word)
        gap = " " if parts and content[found.start() - 1].isspace() else ""
        parts.append(gap + (word.casefold() if is_prose else word))
    # In `git add .` the stop is an argument.
    return hashlib.sha256(re.sub(r"(?<=[^\s./])\.\Z", "", "".join(parts)).encode()).hexdigest()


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
