"""What every way in produces, and what the store accepts."""

from dataclasses import dataclass, field
from datetime import datetime

from core.speakers import Kind, Speaker


@dataclass(slots=True)
class ParsedMessage:
    speaker: Speaker
    text: str
    kind: Kind = Kind.TEXT
    # The source's own name for this message, the same on every reading. Without one, a message is
    # known by its speaker, its text and how many times that pair came before it.
    key: str = ""
    written_at: datetime | None = None
    trace_id: str = ""
    span_id: str = ""
    # In a fork, the `external_id` of the conversation that this message may have been copied from.
    copied_from: str = ""
    # Pairs a tool's result with its call while reading. Not stored.
    call_id: str = field(default="", compare=False)
    # Set by the store: see `traces.models.Message`.
    backfill_only: bool = field(default=False, compare=False)


@dataclass(slots=True)
class ParsedConversation:
    external_id: str
    source: str
    messages: list[ParsedMessage] = field(default_factory=list)
    title: str = ""
