"""A connection is one agent in one checkout. Its folder holds where to send, and the queue."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from core import local_server
from core.errors import Unavailable
from core.files import data_folder, read_state, write_atomically
from core.marks import KNOWLEDGE_FOLDER
from gleanwell.cli.credentials import Target, find_target, load_logins
from gleanwell.hooks.agents import AGENTS

_RECORD = "connection.json"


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
    knowledge_exclusion: str = ""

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
    def knowledge_path(self) -> Path:
        return Path(self.root, KNOWLEDGE_FOLDER)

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
    """None also for a damaged record. Where to send is never guessed, so the queue waits for `connect`."""
    try:
        return Connection(**read_state(folder / _RECORD))
    except TypeError:
        return None


def save(connection: Connection) -> None:
    (connection.folder / "queue").mkdir(parents=True, exist_ok=True)
    write_atomically(
        connection.folder / _RECORD, json.dumps(asdict(connection)).encode(), mode=0o600, durable=True
    )


def enter(folder: Path) -> Connection | None:
    """For a process that an agent starts. Its environment may name no data folder, or another one."""
    os.environ["GLEANWELL_HOME"] = str(folder.parent.parent)
    return load(folder)


def load_all() -> list[Connection]:
    return list(filter(None, map(load, sorted(data_folder().glob("connections/*/")))))


def damaged() -> list[Path]:
    return [path for path in sorted(data_folder().glob(f"connections/*/{_RECORD}")) if not load(path.parent)]
