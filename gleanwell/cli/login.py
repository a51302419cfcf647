"""`gleanwell login` and `logout`."""

import os
import sys
from typing import Annotated

import typer

from core import local_server
from core.errors import Invalid
from gleanwell.cli.client import Client, ProjectOption
from gleanwell.cli.credentials import Login, Target, current_checkout, load_logins, save_logins
from gleanwell.cli.output import say

app = typer.Typer()


@app.command()
def login(
    url: Annotated[str, typer.Argument(help="The server's address.")],
    project: ProjectOption = None,
    token: Annotated[str, typer.Option(help="Else GLEANWELL_TOKEN, standard input or a prompt.")] = "",
) -> None:
    """Store a token for a server and project, and bind this checkout to them."""
    url = url.strip().rstrip("/")
    logins = load_logins()
    stored = next((login.token for login in logins if (login.url, login.project) == (url, project)), "")
    token = (token or os.environ.get("GLEANWELL_TOKEN") or _piped() or stored).strip()
    local = local_server.find()
    key = local.key if local and local.url == url else ""
    if not token and not key:
        if not sys.stdin.isatty():
            raise Invalid("No token was given. Pass --token, or pipe it in.")
        token = typer.prompt(f"Token (make one under Settings at {url})", hide_input=True).strip()
    me = Client(Target(url, token or key, project or "")).get("me")
    if project not in (None, me["project"]):
        raise Invalid(f"That token belongs to the project {me['project']}, not {project}.")

    here = current_checkout()
    current = Login(url, me["project"], token, [here] if here else [])
    for earlier in logins:
        earlier.checkouts = [checkout for checkout in earlier.checkouts if checkout != here]
        if (earlier.url, earlier.project) == (url, current.project):
            current.checkouts += earlier.checkouts
    save_logins(
        [*(login for login in logins if (login.url, login.project) != (url, current.project)), current]
    )
    binding = (
        f"{here} now uses that project."
        if here
        else f"To bind a checkout, run `gleanwell login {url} --project {current.project}` in it."
    )
    say(f"Logged in to {me['project']} at {url} as {me['user']} ({me['role']}). {binding}")


@app.command()
def logout(
    url: Annotated[str | None, typer.Argument(help="Only this server. Default: all.")] = None,
    project: ProjectOption = None,
) -> None:
    """Forget stored tokens. To make one useless, revoke it under Settings."""
    logins = load_logins()
    url = url and url.rstrip("/")
    leaving = [login for login in logins if url in (None, login.url) and project in (None, login.project)]
    save_logins([login for login in logins if login not in leaving])
    say("\n".join(f"Logged out of {login.project} at {login.url}." for login in leaving) or "Not logged in.")


def _piped() -> str:
    return "" if sys.stdin.isatty() else sys.stdin.readline().strip()
