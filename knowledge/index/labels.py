"""What an entry is filed under, beside its words: its tier, type and tags, and the files it is about."""

from collections.abc import Iterable

from knowledge.tags import spelled, with_parents

TAG = "tag "
_MOST_FOLDERS = 12


def labels_of(tier: str, type: str, tags: Iterable[str], refs: Iterable[str] = ()) -> set[str]:
    about = (ref_label("/".join(_parts(ref))) for ref in refs)
    return {f"tier {tier}", f"type {type}", *about, *(TAG + tag for tag in with_parents(tags))}


def asked_for(tier: str = "", type: str = "", tags: Iterable[str] = ()) -> set[str]:
    found = {TAG + spelled(tag) for tag in tags}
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
