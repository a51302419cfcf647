"""A connection is one agent in one checkout. Its folder holds where to send, the queue, and what was sent."""

import hashlib
import json
import os
import shlex
import shutil
import stat
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from core.files import data_folder, write_atomically
from gleanwell.cli.checkout import git
from gleanwell.hooks import settings
from gleanwell.hooks.agents import AGENTS


@dataclass
class Connection:
    agent: str
    root: str
    # Empty for the server on this machine, whose port may change.
    url: str = ""
    project: str = ""
    # Only a token that came from the environment, which the agent may not have. Others stay with the login.
    token: str = field(default="", repr=False)
    # What connecting changed, to undo it. The settings are bytes, kept as Latin-1; None if there was no file.
    original_settings: str | None = None
    made_folder: bool = False
    exclusion: str = ""

    @property
    def folder(self) -> Path:
        return (
            data_folder()
            / "connections"
            / f"{self.agent}-{hashlib.sha256(os.fsencode(self.root)).hexdigest()[:16]}"
        )

    @property
    def settings_path(self) -> Path:
        return Path(self.root, AGENTS[self.agent].settings)

    @property
    def error_path(self) -> Path:
        return self.folder / "last-error.txt"

    def waiting(self) -> list[Path]:
        return sorted(self.folder.glob("queue/*.json"))


def load(folder: Path) -> Connection | None:
    try:
        return Connection(**json.loads((folder / "connection.json").read_bytes()))
    except FileNotFoundError:
        return None


def load_all() -> list[Connection]:
    return list(filter(None, map(load, sorted(data_folder().glob("connections/*/")))))


def install(connection: Connection) -> None:
    path = connection.settings_path
    content = _read(path)
    # Whatever goes wrong, even Gleanwell being uninstalled, the agent sees success and an empty answer.
    notify = shlex.join([sys.executable, "-P", "-m", settings.NOTIFY, str(connection.folder)])
    changed = settings.with_hook(
        path, content or b"", AGENTS[connection.agent], f"{notify} 2>/dev/null; echo '{{}}'"
    )
    if earlier := load(connection.folder):
        connection.original_settings = earlier.original_settings
        connection.made_folder, connection.exclusion = earlier.made_folder, earlier.exclusion
    else:
        original = content
        if content and settings.NOTIFY.encode() in content:
            # Left by a connection whose folder is gone, or copied from another checkout.
            original = settings.without_hook(path, content, b"") or None
        connection.original_settings = None if original is None else original.decode("latin-1")
        connection.made_folder = not path.parent.exists()
    _write(path, changed)
    connection.exclusion = _exclude(connection) or connection.exclusion
    (connection.folder / "queue").mkdir(parents=True, exist_ok=True)
    write_atomically(
        connection.folder / "connection.json", json.dumps(asdict(connection)).encode(), mode=0o600
    )


def uninstall(connection: Connection) -> bool:
    """Whether there was anything to remove."""
    path, known = connection.settings_path, connection.folder.exists()
    content = _read(path) or b""
    if hooked := settings.NOTIFY.encode() in content:
        restored = settings.without_hook(
            path, content, (connection.original_settings or "").encode("latin-1")
        )
        if restored or connection.original_settings is not None:
            _write(path, restored)
        else:
            path.resolve().unlink()
    if connection.made_folder:
        # It stays if anything else was put there.
        with suppress(OSError):
            path.parent.rmdir()
    if connection.exclusion and (exclusions := _exclusions(connection)) and (listed := _read(exclusions)):
        _write(exclusions, listed.replace(connection.exclusion.encode(), b"", 1))
    shutil.rmtree(connection.folder, ignore_errors=True)
    return hooked or known


def is_tracked(connection: Connection) -> bool:
    return bool(git(Path(connection.root), "ls-files", "--", AGENTS[connection.agent].settings))


def _exclude(connection: Connection) -> str:
    """Keeps a personal or new settings file out of commits. Returns what it added."""
    name, exclusions = AGENTS[connection.agent].settings, _exclusions(connection)
    is_personal = connection.original_settings is None or name.endswith(".local.json")
    if not exclusions or not is_personal:
        return ""
    listed = _read(exclusions) or b""
    if connection.exclusion and connection.exclusion.encode() in listed:
        return ""
    # Worktrees share this file, so each connection adds and removes a line of its own.
    line = ("" if listed.endswith(b"\n") or not listed else "\n") + f"/{name}\n"
    _write(exclusions, listed + line.encode())
    return line


def _exclusions(connection: Connection) -> Path | None:
    found = git(Path(connection.root), "rev-parse", "--git-path", "info/exclude")
    return Path(connection.root, found) if found else None


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _write(path: Path, content: bytes) -> None:
    """Through a symbolic link, and keeping the file's permissions."""
    target = path.resolve()
    if not target.exists():
        write_atomically(target, content)
        return
    mode = stat.S_IMODE(target.stat().st_mode)
    write_atomically(target, content, mode=mode)
    target.chmod(mode)
