"""Scores findings against labels: which lessons were found, and how many findings were worth a look."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from extraction.pipeline.shapes import Finding, Turn

# Editors and word processors change these unasked: quote marks, emphasis, invisible characters and the kind of dash.
_IGNORED = re.compile("[\"'`´‘’‚‛“”„‟«»‹›′″＂＇*\u00ad\u200b-\u200f\u2060\ufeff]")
_DASHES = re.compile("[-‐‑‒–—−]+")


@dataclass(frozen=True)
class Label:
    conversation: str
    # Words of the message that states the lesson.
    quote: str
    # Any sensible reviewer would keep it. The others are arguable, and count for precision only.
    must: bool = True
    # Shared by labels that say the same thing.
    topic: str = ""


@dataclass(frozen=True)
class Scored:
    conversation: str
    finding: Finding
    label: Label | None


@dataclass(frozen=True)
class Score:
    conversations: int
    # In the queue's order: the most confident first.
    items: list[Scored]
    found: list[Label]
    missed: list[Label]

    @property
    def recall(self) -> float:
        return len(self.found) / max(len(self.found) + len(self.missed), 1)

    @property
    def items_per_conversation(self) -> float:
        return len(self.items) / max(self.conversations, 1)

    def precision(self, first: int | None = None) -> float:
        items = self.items[:first]
        return sum(item.label is not None for item in items) / max(len(items), 1)


def plain(text: str) -> str:
    """The form in which a label is looked for in a message."""
    folded = unicodedata.normalize("NFKC", _IGNORED.sub("", text).casefold())
    return " ".join(_DASHES.sub("-", folded).split())


def score(results: Mapping[str, tuple[Sequence[Turn], Sequence[Finding]]], labels: Sequence[Label]) -> Score:
    """`results` has each conversation's turns and findings. Labels of other conversations are left out."""
    items: list[Scored] = []
    found: list[Label] = []
    missed: list[Label] = []
    for name, (turns, findings) in results.items():
        quoted = {finding.turn_id for finding in findings}
        texts = {turn.id: plain(turn.text) for turn in turns if turn.id in quoted}
        own = [label for label in labels if label.conversation == name]
        unclaimed = list(own)
        hit: list[Label] = []
        for finding in sorted(findings, key=lambda finding: -finding.confidence):
            matching = [label for label in own if plain(label.quote) in texts[finding.turn_id]]
            hit += matching
            # Each label counts for one item at most.
            label = next((label for label in matching if label in unclaimed), None)
            if label:
                unclaimed.remove(label)
            items.append(Scored(name, finding, label))
        topics = {label.topic for label in hit if label.topic}
        for label in own:
            if label.must:
                (found if label in hit or label.topic in topics else missed).append(label)
    return Score(len(results), sorted(items, key=lambda item: -item.finding.confidence), found, missed)
