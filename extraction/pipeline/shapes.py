"""What the pipeline takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.speakers import Kind, Speaker

# How many of a goal's latest rejections steer its prompts.
MOST_REJECTIONS = 5


@dataclass(frozen=True, slots=True)
class Turn:
    id: int
    speaker: Speaker
    kind: Kind
    text: str
    # A turn that was read earlier is context, never evidence.
    new: bool = True


@dataclass(frozen=True)
class Rejection:
    content: str
    reason: str


@dataclass(frozen=True)
class Aim:
    instruction: str
    # Characters of the conversation to read. None is the default budget.
    budget: int | None = None
    whole: bool = False
    rejections: Sequence[Rejection] = ()


@dataclass(frozen=True)
class Finding:
    title: str
    content: str
    turn_id: int
    speaker: Speaker
    # The turn's own characters, from `start` on.
    quote: str
    start: int
    correction: bool
    confidence: float


@dataclass(frozen=True)
class Dropped:
    title: str
    quote: str
    reason: str


@dataclass(frozen=True)
class Passage:
    turn_id: int
    speaker: Speaker
    start: int
    end: int


@dataclass(frozen=True)
class Extraction:
    findings: list[Finding]
    dropped: list[Dropped]
    read: list[Passage]
    # Why something was left unread or unanswered. Empty if nothing was.
    partial: str = ""


@dataclass(frozen=True, slots=True)
class Excerpt:
    """A passage together with its turn, as the pipeline's stages hand it on."""

    turn: Turn
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.turn.text[self.start : self.end]

    @property
    def size(self) -> int:
        return self.end - self.start


@dataclass(frozen=True)
class Window:
    """The excerpts of one prompt."""

    excerpts: Sequence[Excerpt]
    # What came just before: shown to make sense of the rest, and not to be quoted.
    lead_in: Excerpt | None = None
    # What screening took it for, on a model that screens.
    kind: str = ""
    is_principle: bool = False


@dataclass(frozen=True)
class Proposal:
    """An item as the model wrote it, before any check."""

    title: str
    content: str
    quote: str
    # Why it should not be kept, where that is known already.
    objection: str = ""
