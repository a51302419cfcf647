"""Reading JSON that other programs wrote: a field that is absent or of the wrong type reads as empty."""

import json
from datetime import UTC, datetime
from typing import Any

from core.json_size import check_size

Record = dict[str, Any]


def dig(value: Any, *path: str) -> Any:
    for name in path:
        if not isinstance(value, dict):
            return None
        value = value.get(name)
    return value


def first(value: Any, *names: str) -> Any:
    """The first of these fields that holds something."""
    if isinstance(value, dict):
        for name in names:
            if (found := value.get(name)) not in (None, "", [], {}):
                return found
    return None


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_id(value: Any) -> str:
    return str(value) if isinstance(value, str | int) else ""


def as_record(value: Any) -> Record:
    return value if isinstance(value, dict) else {}


def as_records(value: Any) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_time(value: Any) -> datetime | None:
    """From ISO 8601 (UTC unless it says otherwise), or from seconds or milliseconds since 1970."""
    try:
        if isinstance(value, str):
            time = datetime.fromisoformat(value)
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        if isinstance(value, int | float):
            return datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
    except (ValueError, OverflowError, OSError):
        pass
    return None


def unwrap(value: Any) -> Any:
    """The object or list inside a JSON string, however many times it was encoded. Other text is kept."""
    inner = value
    while isinstance(inner, str) and inner.lstrip()[:1] in ("{", "[", '"'):
        check_size(inner)
        try:
            inner = json.loads(inner)
        except (ValueError, RecursionError):
            break
    return inner if isinstance(inner, dict | list) else value
