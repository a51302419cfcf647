"""Tags have one spelling, and levels: an item tagged `testing:unit` is also under `testing`."""

from collections.abc import Iterable


def spelled(tag: str) -> str:
    return " ".join(tag.lower().split())


def is_under(tag: str, parent: str) -> bool:
    """A tag is under itself."""
    return f"{tag}:".startswith(f"{parent}:")


def with_parents(tags: Iterable[str]) -> set[str]:
    split = (tag.split(":") for tag in tags)
    return {":".join(levels[: depth + 1]) for levels in split for depth in range(len(levels))}
