"""The record of what a pull wrote, by which the next one tells its own files from a person's."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from core.errors import Invalid
from core.marks import DELIVERED
from knowledge.mirror.documents import MANAGED_NAME
from knowledge.statements import refs_in
from traces.loose import as_record, dig

MANIFEST = ".manifest.json"
_FORMAT = 1


@dataclass(frozen=True)
class Entry:
    sha256: str
    # Empty for the index, and for a withdrawn item's file that stays because someone edited it.
    id: str = ""
    claim_id: str = ""
    title: str = ""
    tags: list[str] = field(default_factory=list)
    url: str = ""
    proof: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        texts = self.id, self.claim_id, self.title, self.url, *self.tags
        if not all(isinstance(text, str) for text in texts) or not isinstance(self.proof, dict):
            raise TypeError("an entry holds something other than text")

    @property
    def refs(self) -> tuple[str, ...]:
        return refs_in(as_record(dig(self.proof, "claim", "body")))


@dataclass(frozen=True)
class Manifest:
    project: str
    files: dict[str, Entry]
    # The project's chain of keys, the last of which sealed every item.
    keys: Any = None
    # That key's signature on the list of items.
    seal: str = ""
    # By item id, the claims on that list that failed their own checks and were not written.
    waiting: dict[str, str] = field(default_factory=dict)

    @property
    def items(self) -> dict[str, Entry]:
        return {name: entry for name, entry in self.files.items() if entry.id}

    def encode(self) -> bytes:
        """A line for each file, so that git shows changes item by item."""
        head = json.dumps(
            {
                "source": DELIVERED,
                "format": _FORMAT,
                "project": self.project,
                "keys": self.keys,
                "seal": self.seal,
                **({"waiting": self.waiting} if self.waiting else {}),
            }
        )
        rows = (
            f"{json.dumps(name)}: {json.dumps(vars(self.files[name]), sort_keys=True)}"
            for name in sorted(self.files)
        )
        return (head[:-1] + ', "files": {\n' + ",\n".join(rows) + "\n}}\n").encode()


def digest_of_claims(claim_ids: Iterable[str]) -> str:
    """Lets a pull that got only changes confirm that it now holds what the server does."""
    return hashlib.sha256("".join(sorted(claim_ids)).encode()).hexdigest()


def load(folder: Path) -> Manifest | None:
    path = folder / MANIFEST
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != _FORMAT:
            raise Invalid(f"Another version of Gleanwell wrote {path}. Upgrade, or pull into a new folder.")
        files = {name: Entry(**entry) for name, entry in stored["files"].items()}
        if not all(map(MANAGED_NAME.fullmatch, files)):
            raise ValueError("it names a file that no pull writes")
        waiting = {item_id: str(claim_id) for item_id, claim_id in stored.get("waiting", {}).items()}
        return Manifest(stored["project"], files, stored.get("keys"), stored.get("seal", ""), waiting)
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise Invalid(
            f"{path} is damaged ({error}). Restore it from git, or delete it and pull again.",
            code="damaged_manifest",
        ) from None
