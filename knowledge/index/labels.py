"""What an entry is filed under, beside its words: its tier, type and tags, and the files it is about."""

from collections.abc import Iterable

TAG = "tag "
_MOST_FOLDERS = 12


def labels_of(tier: str, type: str, tags: Iterable[str], refs: Iterable[str] = ()) -> set[str]:
    """An entry tagged `testing:unit` is also under `testing`."""
    found = {f"tier {tier}", f"type {type}", *(ref_label("/".join(_parts(ref))) for ref in refs)}
    for tag in tags:
        levels = tag.split(":")
        found.update(TAG + ":".join(levels[: depth + 1]) for depth in range(len(levels)))
    return found


def asked_for(tier: str = "", type: str = "", tags: Iterable[str] = ()) -> set[str]:
    found = {TAG + " ".join(tag.lower().split()) for tag in tags}
    return (found | {f"tier {tier}", f"type {type}"}) - {"tier ", "type ", TAG}


def ref_label(path: str) -> str:
    return f"ref {path}"


def names_for(file: str) -> dict[str, float]:
    """The ways to name a file or a folder that it is in, each with how surely it means this file."""
    parts = _parts(file)[-_MOST_FOLDERS:]
    names = {"/".join(parts[start:end]): 0.6 for end in range(len(parts)) for start in range(end)}
    # Another folder may hold a file of the same name.
    return names | {"/".join(parts[start:]): 1 if parts[start + 1 :] else 0.7 for start in range(len(parts))}


def _parts(path: str) -> list[str]:
    parts = path.casefold().removeprefix("file:").replace("\\", "/").split("/")
    return [part for part in parts if part not in ("", ".")]
