"""Which server and project a client command talks to, and with what token."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from core import local_server
from core.errors import Invalid
from core.files import data_folder, write_atomically
from gleanwell.checkout.git import checkout_name, checkout_root


@dataclass(frozen=True)
class Target:
    url: str
    token: str = field(repr=False)
    # Empty where the token or the server decides.
    project: str = ""


@dataclass
class Login:
    url: str
    project: str
    # Empty for the server on this machine, which needs none.
    token: str = field(repr=False)
    checkouts: list[str]


def find_target(project: str | None = None, *, sending: bool = False) -> Target:
    """The environment comes first, then the login that `project` or the checkout selects, then the local server.

    Failing those, the only login will do, unless the command is `sending` something from this machine.
    """
    url = os.environ.get("GLEANWELL_URL", "").strip().rstrip("/")
    token = os.environ.get("GLEANWELL_TOKEN", "").strip()
    if url and token:
        return Target(url, token, project or "")
    logins = [login for login in load_logins() if url in ("", login.url) and project in (None, login.project)]
    local = local_server.find()
    if local and url.replace("localhost", "127.0.0.1") not in ("", local.url):
        local = None
    login = bound_login(logins)
    if not login and len(logins) == 1 and (url or project or not logins[0].token or not (local or sending)):
        login = logins[0]
    if login and login.token:
        return Target(login.url, token or login.token, login.project)
    if not login and logins and (project or not local):
        known = ", ".join(f"{login.project} at {login.url}" for login in logins)
        raise Invalid(
            f"This folder is not bound to a project. You are logged in to {known}."
            " Pass --project, or bind a checkout with `gleanwell login URL --project NAME`."
        )
    if local:
        return Target(local.url, token or local.key, login.project if login else project or "")
    if url:
        raise Invalid(f"There is no token for {url}. Run `gleanwell login {url}`, or set GLEANWELL_TOKEN.")
    raise Invalid(
        "No server is running here. Start one with `gleanwell serve`, or run `gleanwell login URL`."
    )


def current_checkout() -> str | None:
    """What a login here would bind. Never the home folder, where a terminal opens and all transcripts are kept."""
    return None if checkout_root() == Path.home().resolve() else checkout_name(Path.cwd())


def bound_login(logins: list[Login]) -> Login | None:
    here = current_checkout() if logins else None
    return next((login for login in logins if here in login.checkouts), None)


def load_logins() -> list[Login]:
    try:
        return [Login(**login) for login in json.loads(_path().read_bytes())["logins"]]
    except FileNotFoundError:
        return []
    except (ValueError, TypeError, KeyError):
        raise Invalid(f"{_path()} is damaged. Delete it, then run `gleanwell login` again.") from None


def save_logins(logins: list[Login]) -> None:
    text = json.dumps({"logins": [asdict(login) for login in logins]}, indent=2)
    write_atomically(_path(), text.encode(), mode=0o600)


def _path() -> Path:
    return data_folder() / "logins.json"
