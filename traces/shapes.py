"""What every way in produces, and what the store accepts."""

from dataclasses import dataclass, field
from datetime import datetime

from core.speakers import Kind, Speaker

# Raise it in a release that reads or redacts any transcript differently. Importing again then corrects what is stored.
READER_VERSION = 1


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
    # The source's id for it, where that may change between readings and so cannot be its key. Not stored.
    source_id: str = field(default="", compare=False)
    # Later lines changed its speaker, so the server may hold it under the earlier one. Not stored.
    revised: bool = field(default=False, compare=False)
    reader_version: int = field(default=READER_VERSION, compare=False)
    # Set by the store: see `traces.models.Message`.
    mark: str = field(default="", compare=False)
    undated: bool = field(default=False, compare=False)
    backfill_only: bool = field(default=False, compare=False)


@dataclass(slots=True)
class ParsedConversation:
    external_id: str
    source: str
    messages: list[ParsedMessage] = field(default_factory=list)
    title: str = ""
    # See `traces.former_names`.
    former_id: str = field(default="", compare=False)
