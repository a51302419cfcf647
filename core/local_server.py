"""How client commands find the server on their own machine, with no login.

Whoever can read the data folder can read the database, so a key kept there gives away nothing more.
"""

import json
import secrets
import shlex
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from core.files import data_folder, read_state, write_atomically

KEY_PREFIX = "gwl_"
# The key is not tied to a project, so requests name one in this header.
PROJECT_HEADER = "Gleanwell-Project"


class LocalServer(NamedTuple):
    url: str
    key: str


def announce(url: str) -> None:
    server = LocalServer(url, KEY_PREFIX + secrets.token_urlsafe(32))
    write_atomically(_path(), json.dumps(server._asdict()).encode(), mode=0o600)


def withdraw() -> None:
    _path().unlink(missing_ok=True)


def find() -> LocalServer | None:
    try:
        return LocalServer(**read_state(_path()))
    except TypeError:
        return None


def own_command() -> str:
    """How to run `gleanwell` on this machine. After `make run` it is not on PATH."""
    return (
        "gleanwell"
        if shutil.which("gleanwell")
        else shlex.quote(str(Path(sys.executable).with_name("gleanwell")))
    )


def _path() -> Path:
    return data_folder() / "server.json"
