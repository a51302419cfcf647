"""Where Gleanwell keeps its files, and how it writes them."""

import json
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import platformdirs

from core import environment
from core.errors import Invalid


def data_folder() -> Path:
    """The database and keys. Only their user may enter it."""
    folder = Path(environment.HOME.read() or platformdirs.user_data_dir("gleanwell")).expanduser()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Invalid(
            f"GLEANWELL_HOME must be a folder that can be made. {folder}: {error.strerror}."
        ) from None
    return folder.resolve()


def model_folder() -> Path:
    """Apart from the data folder, so that a new data folder downloads nothing again."""
    folder = Path(environment.CACHE.read() or platformdirs.user_cache_dir("gleanwell")).expanduser()
    return folder.resolve() / "models"


@contextmanager
def file_errors(verb: str, path: Path) -> Iterator[None]:
    """Turns the system's refusal into one for a person, which names the path and the cause."""
    try:
        yield
    except OSError as error:
        raise Invalid(f"Could not {verb} {path}: {error.strerror or error}.") from error


def read_if_present(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def read_state(path: Path) -> dict[str, Any]:
    """A JSON object that Gleanwell wrote for itself. Empty if the file is gone, or a crash has damaged it."""
    try:
        state = json.loads(read_if_present(path) or b"{}")
    except (ValueError, RecursionError):
        return {}
    return state if isinstance(state, dict) else {}


def write_atomically(path: Path, data: bytes, *, mode: int = 0o666, durable: bool = False) -> None:
    with drafting(path, mode=mode, durable=durable) as file:
        file.write(data)


@contextmanager
def drafting(path: Path, *, mode: int, durable: bool, overwrite: bool = True) -> Iterator[BinaryIO]:
    """Readers see the old file or the new one, never a part. A `durable` one survives a power cut too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if not overwrite:
            path.touch(mode, exist_ok=False)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def replace_content(path: Path, content: bytes) -> None:
    """For a file of the user's: through a symbolic link, and keeping the file's permissions."""
    target = path.resolve()
    if not target.exists():
        write_atomically(target, content)
        return
    mode = stat.S_IMODE(target.stat().st_mode)
    write_atomically(target, content, mode=mode)
    target.chmod(mode)
