"""Counts the records that a format's reader does not know. They show that an agent has changed its files."""

from typing import Any

from traces import limits
from traces.cleaning import label

MOST_TYPES = 20
TYPE_CHARACTERS = 60
OTHER_TYPES = "other types"


class UnknownRecords:
    """By format and type. The names come from a file, so they are redacted, shortened and limited in number."""

    def __init__(self) -> None:
        self.counts: dict[tuple[str, str], int] = {}

    def __bool__(self) -> bool:
        return bool(self.counts)

    def add(self, format: str, type: str, count: int = 1) -> None:
        key = label(format, limits.SOURCE_CHARACTERS), label(type, TYPE_CHARACTERS)
        if key not in self.counts and len(self.counts) >= MOST_TYPES:
            key = key[0], OTHER_TYPES
        self.counts[key] = self.counts.get(key, 0) + count

    def as_json(self) -> list[dict[str, Any]]:
        return [
            {"format": format, "type": type, "count": count} for (format, type), count in self.counts.items()
        ]

    def __str__(self) -> str:
        listed = ", ".join(f"{type} ({count:,})" for (_, type), count in self.counts.items())
        return f"Some records are of unknown types, so messages may be missing or have the wrong speaker: {listed}."
