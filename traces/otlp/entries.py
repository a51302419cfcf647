"""The messages of a conversation while it is being rebuilt, and the form they end in."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from core.speakers import Kind
from traces.otlp.steps import VOICES, Step
from traces.shapes import ParsedMessage

_EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass(slots=True, eq=False)
class Entry:
    ref: str
    # The step that first showed it.
    step: Step
    time: int
    number: int
    # A letter of `VOICES`: the ref's own, until it turns out that no person wrote this.
    voice: str
    thread: "Thread | None" = None
    # The tool span that it belongs to.
    tool: Step | None = None
    # Entries found later that stand just before it.
    before: "list[Entry] | None" = None


@dataclass(slots=True, eq=False)
class Thread:
    """What one agent's calls to a model have seen. A sub-agent has its own."""

    entries: list[Entry] = field(default_factory=list)
    members: set[Entry] = field(default_factory=set)
    # Its last call, with the answer. The next call usually starts with just these.
    last_refs: list[str] = field(default_factory=list)
    last_entries: list[Entry] = field(default_factory=list)
    delegated: bool = False


class Placed(NamedTuple):
    """A message of the rebuilt conversation, without its text."""

    key: str
    voice: str
    failed: bool
    time: int
    trace_id: str
    span_id: str

    @property
    def ref(self) -> str:
        return self.key.partition(":")[0]

    def with_text(self, text: str) -> ParsedMessage:
        speaker, kind = VOICES[self.voice]
        written_at = _EPOCH + timedelta(microseconds=self.time // 1000) if self.time else None
        kind = Kind.TOOL_ERROR if self.failed else kind
        return ParsedMessage(speaker, text, kind, self.key, written_at, self.trace_id, self.span_id)


def in_order(entries: list[Entry]) -> Iterator[Entry]:
    waiting = entries[::-1]
    while waiting:
        entry = waiting.pop()
        if entry.before:
            waiting += [entry, *reversed(entry.before)]
            entry.before = None
        else:
            yield entry
