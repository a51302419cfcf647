"""`gleanwell mcp`, `gleanwell commands` and `gleanwell tags`."""

from pathlib import Path
from typing import Annotated

import typer

from core.marks import DELIVERED
from gleanwell.cli.checkout import checkout_root
from gleanwell.cli.client import ProjectOption, connect
from gleanwell.cli.credentials import Target, find_target
from gleanwell.cli.output import count, say, say_json

app = typer.Typer()
tags = typer.Typer(help="List, describe, rename, merge and prune tags.", no_args_is_help=True)
app.add_typer(tags, name="tags")


@app.command()
def mcp(
    project: ProjectOption = None,
    connection: Annotated[
        Path | None, typer.Option(hidden=True, help="The folder that `connect` made.")
    ] = None,
) -> None:
    """Serve MCP on standard input and output, for an agent to start."""
    from gleanwell.hooks import connections
    from gleanwell.mcp.stdio import serve

    connected = connections.load(connection) if connection else None

    def target() -> Target:
        return connected.target() if connected else find_target(project)

    serve(target, Path(connected.root) if connected else checkout_root(Path.cwd()))


@app.command(context_settings={"ignore_unknown_options": True})
def commands(
    query: Annotated[
        list[str] | None, typer.Argument(help="Such as: what ran the integration tests?")
    ] = None,
    outcome: Annotated[str, typer.Option(help="Only success, or only failure.")] = "",
    limit: Annotated[int, typer.Option(min=1, max=200)] = 20,
    as_json: Annotated[bool, typer.Option("--json")] = False,
    project: ProjectOption = None,
) -> None:
    """Search the commands that your agents ran."""
    found = connect(project).get("commands", q=" ".join(query or ()), outcome=outcome, limit=limit)["results"]
    if as_json:
        say_json([{"source": DELIVERED, **one} for one in found])
        return
    say(f"[{DELIVERED}] {count(len(found), 'command') if found else 'Nothing'} found.")
    for one in found:
        facts = [one["outcome"], one["created_at"][:10], one["folder"], one["purpose"]]
        say(f"\n{one['command']}\n  {', '.join(filter(None, facts))}")


@tags.command("list")
def list_tags(
    under: Annotated[str, typer.Argument(help="Only this tag and those under it.")] = "",
    by_use: Annotated[bool, typer.Option("--by-use", help="The most used first.")] = False,
    project: ProjectOption = None,
) -> None:
    """Show each tag, with how many approved and local items have it."""
    found = connect(project).get("tags/details", under=under, order="use" if by_use else "name")["results"]
    rows = [
        f"{one['approved']:>8,}{one['local']:>7,}  {one['name']}  {one['description']}".rstrip()
        for one in found
    ]
    say("\n".join(["Approved  Local", *rows]) if rows else "There are no tags.")


@tags.command()
def describe(name: str, description: str, project: ProjectOption = None) -> None:
    """Say what a tag stands for."""
    connect(project).request("POST", "tags/details", json={"name": name, "description": description})
    say("Saved.")


@tags.command("merge", help="Move a tag's items to another tag. The same as rename.")
@tags.command()
def rename(name: str, to: str, project: ProjectOption = None) -> None:
    """Rename a tag and those under it. Approved items take a reviewer."""
    done = connect(project).post("tags/rename", {"name": name, "to": to})
    say(f"Retagged {count(done['changed'], 'item')}.")
    if done["pending"]:
        say(f"Waiting for a second reviewer: {done['pending']:,}.")
    if done["left"]:
        say(f"Left as they are: {done['left']:,}. They need a reviewer, or have a revision waiting.")


@tags.command()
def prune(project: ProjectOption = None) -> None:
    """Delete described tags that no item has."""
    say(f"Pruned: {', '.join(connect(project).post('tags/prune', {})['pruned']) or 'nothing'}.")
