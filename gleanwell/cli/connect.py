"""`gleanwell connect`, `disconnect` and `connections`."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from core.errors import Invalid, Unavailable
from core.files import file_errors
from core.local_server import KEY_PREFIX
from core.marks import KNOWLEDGE_FOLDER
from gleanwell.checkout.git import checkout_root, is_tracked, worktrees_of
from gleanwell.cli import client as clients
from gleanwell.cli.client import ProjectOption
from gleanwell.cli.output import at_terminal, count, say, warn
from gleanwell.cli.traces.app import upload

app = typer.Typer()


class AgentName(StrEnum):
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"
    GEMINI = "gemini"


@app.command()
def connect(
    agent: Annotated[AgentName, typer.Argument(help="The agent to connect.")],
    project: ProjectOption = None,
    import_past: Annotated[
        bool | None, typer.Option(help="Import this repository's earlier transcripts. Default: ask.")
    ] = None,
    deliver: Annotated[
        bool,
        typer.Option(help="Pull as each conversation starts, and offer items that fit its first prompt."),
    ] = True,
    mcp: Annotated[bool, typer.Option(help="Register the MCP server.")] = True,
) -> None:
    """Upload an agent's conversations in this checkout from now on, and give it approved knowledge."""
    from gleanwell.hooks import connections
    from gleanwell.hooks.agents import AGENTS
    from gleanwell.hooks.settings import hook
    from gleanwell.hooks.settings import mcp as mcp_server

    root, details = checkout_root(), AGENTS[agent]
    if os.name != "posix":
        raise Invalid("The hook needs Linux, macOS or WSL. `gleanwell traces import` works everywhere.")
    if root == Path.home().resolve():
        raise Invalid(
            "In your home folder the hook would upload every conversation. Run this in a repository."
        )
    client = clients.connect(project, sending=True)
    target = client.target
    slug, role = _checked_token(client)
    if deliver and role == "ingest":
        warn("An ingest token cannot read knowledge, so this connection will only upload.")
        deliver = False
    connection = connections.Connection(agent, str(root), project=slug, delivers=deliver)
    if not target.token.startswith(KEY_PREFIX):
        connection.url = target.url
        connection.token = os.environ.get("GLEANWELL_TOKEN", "").strip()
    with file_errors("change", connection.settings_path):
        mcp_server.unregister(connection)
        hook.install(connection)
    say(f"Connected. {details.title}'s conversations in {root} will go, redacted, to {target.url}.")
    say(f"The hook is in {details.settings}. {details.advice}")
    if mcp:
        try:
            say(mcp_server.register(connection))
        except (Invalid, OSError) as error:
            warn(f"The MCP server was not registered. {error}")
    if deliver:
        say(
            f"Each conversation will refresh {KNOWLEDGE_FOLDER}, and be offered items that fit its first prompt."
        )
    if is_tracked(root, details.settings):
        warn(f"Git tracks {details.settings}. The hook names paths on this machine: leave it out of commits.")

    if import_past is not False:
        past = {path for checkout in worktrees_of(root) for path in details.past_transcripts(checkout)}
        _offer_past(client, agent, sorted(past), is_wanted=bool(import_past))


@app.command()
def disconnect(
    agent: Annotated[AgentName | None, typer.Argument(help="Default: every agent.")] = None,
) -> None:
    """Remove the hook and the MCP server from this checkout, leaving the agent's settings as they were."""
    from gleanwell.hooks import connections
    from gleanwell.hooks.agents import AGENTS
    from gleanwell.hooks.settings import hook
    from gleanwell.hooks.settings import mcp as mcp_server

    root = checkout_root()
    removed = False
    for name in [agent] if agent else AgentName:
        connection = connections.Connection(name, str(root))
        connection = connections.load(connection.folder) or connection
        unsent = connection.waiting() and connection.error_path.exists()
        with file_errors("change", connection.settings_path):
            mcp_server.unregister(connection)
            if not hook.uninstall(connection):
                continue
        removed = True
        say(f"Disconnected {AGENTS[name].title} in {root}.")
        if unsent:
            warn("Its latest messages had not been sent. `gleanwell traces import` can still send them.")
    if not removed:
        say(f"Nothing was connected in {root}.")


@app.command("connections")
def list_connections() -> None:
    """Show the connected checkouts, and any upload that is waiting or has failed."""
    from gleanwell.hooks import connections

    found = connections.load_all()
    for connection in found:
        server = connection.url or "the server on this machine"
        say(f"{connection.agent} in {connection.root}: {connection.project or 'a project'} at {server}")
        if waiting := connection.waiting():
            say(f"  Waiting to be sent: {count(len(waiting), 'event')}.")
        if connection.error_path.exists():
            say(f"  Last error: {connection.error_path.read_text('utf-8')}")
    for path in connections.damaged():
        warn(f"{path} is damaged, so its uploads wait. Run `gleanwell connect` in its checkout again.")
    if not found:
        say("Nothing is connected. Run `gleanwell connect claude-code` in a repository.")


def _checked_token(client: clients.Client) -> tuple[str, str]:
    """The token's project and role. Finds a bad token now, and not later in the background."""
    try:
        me = client.get("me")
    except Unavailable as problem:
        warn(f"{problem.detail} Uploads will wait for it.")
        return client.target.project, ""
    if me["role"] == "reader":
        raise Invalid(
            f"A reader cannot send conversations. Ask an admin of {me['project']} for the contributor role."
        )
    return me["project"], me["role"]


def _offer_past(client: clients.Client, agent: str, past: list[Path], *, is_wanted: bool) -> None:
    if not past:
        return
    say(f"This repository has {count(len(past), 'earlier transcript')}.")
    if not (is_wanted or (at_terminal() and typer.confirm("Import them now?"))):
        say(f"To import them, run `gleanwell connect {agent} --import-past`.")
    elif not upload(client, past):
        raise typer.Exit(1)
