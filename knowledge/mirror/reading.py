"""What a pulled folder's items say, with any local edits."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from knowledge.mirror import documents, manifest, staging
from knowledge.mirror.manifest import Entry


@dataclass(frozen=True)
class Pulled:
    path: Path
    entry: Entry
    content: str


def read_folder(folder: Path) -> list[Pulled] | None:
    """None if no pull wrote it."""
    if not folder.is_dir() or (pulled := manifest.load(folder)) is None:
        return None
    is_half_done = staging.is_half_done(folder)
    found = []
    for name, entry in pulled.items.items():
        path = staging.committed_path(folder, name) if is_half_done else folder / name
        # A link in a cloned repository could lead to any of the user's files.
        if path.is_file() and not path.is_symlink():
            with suppress(FileNotFoundError, PermissionError):
                found.append(Pulled(folder / name, entry, documents.content_of(path.read_bytes())))
    return found
