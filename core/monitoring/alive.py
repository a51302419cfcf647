"""Signs of life as files, so that a container's health check needs neither Django nor the database."""

import os
import socket
import time
from contextlib import suppress
from pathlib import Path

from core.files import data_folder

BEAT_SECONDS = 5
DEAD_AFTER_SECONDS = 30


def own_name(kind: str) -> str:
    return f"{_prefix(kind)}{os.getpid()}"


def mark(kind: str) -> None:
    folder = _folder()
    folder.mkdir(exist_ok=True)
    (folder / own_name(kind)).touch()
    for file in folder.iterdir():
        if not _is_fresh(file):
            file.unlink(missing_ok=True)


def is_alive(kind: str) -> bool:
    """On this machine. Containers that share a data folder differ in their host names."""
    files = _folder().glob(f"{_prefix(kind)}*")
    return any(_is_fresh(file) and _is_running(int(file.name.rpartition("@")[2])) for file in files)


def _is_fresh(file: Path) -> bool:
    with suppress(FileNotFoundError):
        return time.time() - file.stat().st_mtime < DEAD_AFTER_SECONDS
    return False


def _is_running(process_id: int) -> bool:
    with suppress(ProcessLookupError):
        os.getpgid(process_id)
        return True
    return False


def _prefix(kind: str) -> str:
    return f"{kind}@{socket.gethostname()}@"


def _folder() -> Path:
    return data_folder() / "alive"
