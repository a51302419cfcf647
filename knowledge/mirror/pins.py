"""The project keys that this machine has met. They are kept outside what they vouch for."""

import hashlib
from pathlib import Path

from core.files import data_folder, write_atomically


def pinned(place: str) -> str:
    """The key last seen for a folder or a login, if any."""
    path = _path(place)
    return path.read_text().strip() if path.exists() else ""


def pin(place: str, address: str) -> None:
    if pinned(place) != address:
        write_atomically(_path(place), address.encode(), mode=0o600)


def all_pinned() -> set[str]:
    return {path.read_text().strip() for path in (data_folder() / "pins").glob("[!.]*")}


def _path(place: str) -> Path:
    return data_folder() / "pins" / hashlib.sha256(ascii(place).encode()).hexdigest()[:32]
