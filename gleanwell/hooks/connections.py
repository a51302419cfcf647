"""A connection is one agent in one checkout. Its folder holds where to send, the queue, and what was sent."""

import hashlib
import json
import os
import shlex
import shutil
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from core import local_server
from core.errors import Unavailable
from core.files import data_folder, replace_content, write_atomically
from gleanwell.checkout.git import git
from gleanwell.cli.credentials import Target, find_target, load_logins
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
    # Whether it also refreshes the pulled folder, and offers items at a first prompt.
    delivers: bool = False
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

    def target(self) -> Target:
        """The environment comes first, as for any command. A later login to another server changes nothing."""
        if os.environ.get("GLEANWELL_URL", "").strip() and os.environ.get("GLEANWELL_TOKEN", "").strip():
            return find_target()
        if self.url and self.token:
            return Target(self.url, self.token, self.project)
        if self.url:
            for login in load_logins():
                if (login.url, login.project) == (self.url, self.project):
                    return Target(login.url, login.token, login.project)
            raise Unavailable(f"You are logged out. Run `gleanwell login {self.url}`.")
        if local := local_server.find():
            return Target(local.url, local.key, self.project)
        raise Unavailable("The server on this machine is not running.")


def load(folder: Path) -> Connection | None:
    try:
        return Connection(**json.loads((folder / "connection.json").read_bytes()))
    except FileNotFoundError:
        return None


def load_all() -> list[Connection]:
    return list(filter(None, map(load, sorted(data_folder().glob("connections/*/")))))


def install(connection: Connection) -> None:
    path = connection.settings_path
    content = read_file(path)
    changed = settings.with_hook(path, content or b"", AGENTS[connection.agent], _commands(connection))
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
    replace_content(path, changed)
    name = AGENTS[connection.agent].settings
    if connection.original_settings is None or name.endswith(".local.json"):
        connection.exclusion = exclude(connection, name, connection.exclusion) or connection.exclusion
    (connection.folder / "queue").mkdir(parents=True, exist_ok=True)
    write_atomically(
        connection.folder / "connection.json", json.dumps(asdict(connection)).encode(), mode=0o600
    )


def uninstall(connection: Connection) -> bool:
    """Whether there was anything to remove."""
    path, known = connection.settings_path, connection.folder.exists()
    content = read_file(path) or b""
    if hooked := settings.NOTIFY.encode() in content:
        restored = settings.without_hook(
            path, content, (connection.original_settings or "").encode("latin-1")
        )
        if restored or connection.original_settings is not None:
            replace_content(path, restored)
        else:
            path.resolve().unlink()
    if connection.made_folder:
        # It stays if anything else was put there.
        with suppress(OSError):
            path.parent.rmdir()
    unexclude(connection, connection.exclusion)
    shutil.rmtree(connection.folder, ignore_errors=True)
    return hooked or known


def is_tracked(connection: Connection) -> bool:
    return bool(git(Path(connection.root), "ls-files", "--", AGENTS[connection.agent].settings))


def _commands(connection: Connection) -> dict[str, str]:
    """By event. Whatever goes wrong, even Gleanwell being uninstalled, the agent sees success and an empty answer."""
    notify, offer = (
        shlex.join([sys.executable, "-P", "-m", module, str(connection.folder)]) + " 2>/dev/null"
        for module in (settings.NOTIFY, settings.OFFER)
    )
    agent = AGENTS[connection.agent]
    commands = dict.fromkeys(agent.events, f"{notify}; echo '{{}}'")
    return commands | ({agent.prompt_event: f"{offer} || echo '{{}}'"} if connection.delivers else {})


def exclude(connection: Connection, name: str, earlier: str = "") -> str:
    """Keeps a file out of commits, unless the `earlier` line still does. Returns what it added."""
    if not (exclusions := _exclusions(connection)):
        return ""
    listed = read_file(exclusions) or b""
    if earlier and earlier.encode() in listed:
        return ""
    # Worktrees share this file, so each connection adds and removes a line of its own.
    line = ("" if listed.endswith(b"\n") or not listed else "\n") + f"/{name}\n"
    replace_content(exclusions, listed + line.encode())
    return line


def unexclude(connection: Connection, line: str) -> None:
    if line and (exclusions := _exclusions(connection)) and (listed := read_file(exclusions)):
        replace_content(exclusions, listed.replace(line.encode(), b"", 1))


def _exclusions(connection: Connection) -> Path | None:
    found = git(Path(connection.root), "rev-parse", "--git-path", "info/exclude")
    return Path(connection.root, found) if found else None


def read_file(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
