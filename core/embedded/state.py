"""What the embedded model is doing, shared between processes through files in the data folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from core.errors import Conflict
from core.files import data_folder, write_atomically

Phase = Literal["stopped", "idle", "downloading", "converting", "loading", "ready", "failed"]


@dataclass(frozen=True)
class Status:
    phase: Phase
    detail: str
    # Bytes while downloading, tensors while converting.
    done: int = 0
    total: int = 0
    base_url: str = ""
    api_key: str = field(default="", repr=False)
    model: str = ""


STOPPED = Status("stopped", "The embedded model is not running. It starts with `gleanwell serve`.")


def status() -> Status:
    if not _is_alive():
        return STOPPED
    try:
        return Status(**json.loads(_file("status.json").read_bytes()))
    except FileNotFoundError:
        return STOPPED


def request() -> None:
    """Asks for the model to be fetched and served. Safe to repeat, and to call before the process starts."""
    _file("wanted").touch(mode=0o600)


def take_request() -> bool:
    """A request is used up, so that the next start fetches nothing until a goal asks again."""
    try:
        _file("wanted").unlink()
    except FileNotFoundError:
        return False
    return True


def publish(status: Status) -> None:
    write_atomically(_file("status.json"), json.dumps(asdict(status)).encode(), mode=0o600)


@contextmanager
def running() -> Iterator[None]:
    """Held by the serving process. The system drops its locks however it ends, so none goes stale."""
    if _is_alive():
        raise Conflict("The embedded model is already running for this data folder.")
    _file("status.json").unlink(missing_ok=True)
    with FileLock(_file("alive.lock"), mode=0o600):
        yield


def _is_alive() -> bool:
    # Lookers take turns, or one would mistake another's try for the serving process.
    with FileLock(_file("look.lock"), mode=0o600, poll_interval=0.002):
        try:
            with FileLock(_file("alive.lock"), mode=0o600, blocking=False):
                return False
        except Timeout:
            return True


def _file(name: str) -> Path:
    return data_folder() / f"embedded-{name}"
