"""`gleanwell tags`."""

from typing import Annotated

import typer

from gleanwell.cli.client import ProjectOption, connect
from gleanwell.cli.output import count, say

app = typer.Typer(help="List, describe, rename, merge and prune tags.", no_args_is_help=True)

Tag = Annotated[str, typer.Argument(help="A tag, such as testing:unit.")]


@app.command("list")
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


@app.command()
def describe(
    name: Tag,
    description: Annotated[str, typer.Argument(help="What it stands for.")],
    project: ProjectOption = None,
) -> None:
    """Say what a tag stands for."""
    connect(project).request("POST", "tags/details", json={"name": name, "description": description})
    say("Saved.")


@app.command("merge", help="Move a tag's items to another tag. The same as rename.")
@app.command()
def rename(
    name: Tag,
    to: Annotated[str, typer.Argument(help="Its new name, or a tag that exists.")],
    project: ProjectOption = None,
) -> None:
    """Rename a tag and those under it. Approved items take a reviewer."""
    done = connect(project).post("tags/rename", {"name": name, "to": to})
    say(f"Retagged {count(done['changed'], 'item')}.")
    if done["pending"]:
        say(f"Waiting for review: {done['pending']:,}.")
    if done["left"]:
        say(f"Left as they are: {done['left']:,}. Only a reviewer retags approved items.")


@app.command()
def prune(project: ProjectOption = None) -> None:
    """Delete described tags that no item has."""
    say(f"Pruned: {', '.join(connect(project).post('tags/prune', {})['pruned']) or 'nothing'}.")
