"""What an import would do with each entry, as the command and the page show it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from knowledge.wording import fingerprint_of
from traces.loose import as_text, dig

_LABELS = {"new": "new", "known": "known", "error": "refused"}


@dataclass(frozen=True)
class Row:
    status: str
    title: str
    content: str
    lines: str
    detail: str
    item_id: Any

    @property
    def label(self) -> str:
        return _LABELS[self.status]


class Preview:
    """A dry run stores nothing, so the server calls a rule new in each file that has it. This counts it once."""

    def __init__(self) -> None:
        self.seen: set[str] = set()

    def rows(self, entries: Sequence[Any], results: Sequence[Mapping[str, Any]]) -> list[Row]:
        return [self._row(entry, result) for entry, result in zip(entries, results, strict=True)]

    def _row(self, entry: Any, result: Mapping[str, Any]) -> Row:
        content, status, detail = as_text(entry.get("content")), result["status"], result["detail"]
        if status == "new" and content:
            if (fingerprint := fingerprint_of(content)) in self.seen:
                status, detail = "known", "Also earlier in this import."
            self.seen.add(fingerprint)
        title = str(dig(entry, "insight", "summary") or entry.get("title") or content)
        return Row(
            status,
            " ".join(title.split()),
            content,
            dig(entry, "source", "lines") or "",
            detail,
            result["id"],
        )
