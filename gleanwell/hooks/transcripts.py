"""Remembers the size at which each transcript was last sent.

An agent that is killed calls no hook. What it wrote last is found by its size, at any later event in the checkout.
"""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from core import local_server
from core.files import read_state, write_atomically
from gleanwell.cli.credentials import Target
from gleanwell.hooks.connections import Connection

MOST_REMEMBERED = 200


class Transcripts:
    """Those of one destination, so that a transcript meant for one project never follows a hook to another."""

    def __init__(self, connection: Connection, target: Target) -> None:
        destination = target.project if target.token.startswith(local_server.KEY_PREFIX) else target.token
        name = hashlib.sha256(ascii(destination).encode()).hexdigest()[:24]
        self._folder, self._record = connection.folder, connection.folder / f"sizes-{name}.json"
        self._sizes = read_state(self._record)

    def changed(self, named: Iterable[Path]) -> dict[Path, int]:
        """The present size of each `named` transcript, and of each remembered one that has changed."""
        sizes = {Path(path): size_of(Path(path)) for path in self._sizes}
        grown = {path: size for path, size in sizes.items() if size != self._sizes[str(path)]}
        return {path: size_of(path) for path in named} | grown

    def note_sent(self, path: Path, size: int) -> None:
        self._sizes.pop(str(path), None)
        self._sizes = dict([*self._sizes.items(), (str(path), size)][-MOST_REMEMBERED:])
        # Writing would make the folder again after a disconnect.
        if self._folder.exists():
            write_atomically(self._record, json.dumps(self._sizes).encode())


def size_of(path: Path) -> int:
    """Zero for a file that is not written yet, or is gone."""
    with suppress(OSError, ValueError):
        return path.stat().st_size
    return 0
