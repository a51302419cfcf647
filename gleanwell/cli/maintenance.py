"""`gleanwell maintenance`: what is due another look, and dealing with it."""

from itertools import islice
from typing import Annotated, Any
from urllib.parse import quote
from uuid import UUID

import typer

from core.errors import Invalid
from gleanwell.cli.client import ProjectOption, connect
from gleanwell.cli.output import JsonOption, say, say_json

app = typer.Typer(help="See what is stale, contested, unused or missing, and deal with it.")

Ids = Annotated[list[UUID], typer.Argument(metavar="ID...", help="Items or packs.")]
GapId = Annotated[str, typer.Argument(metavar="GAP_ID", help="From `gleanwell maintenance list gaps`.")]
Private = Annotated[bool, typer.Option("--private", help="For an admin, and logged: everyone's gaps.")]
Version = Annotated[
    str | None, typer.Option(help="The item's version as you read it. If it has changed, nothing is saved.")
]

ROWS_EACH = 10


@app.callback(invoke_without_command=True)
def summary(context: typer.Context, project: ProjectOption = None) -> None:
    if not context.invoked_subcommand:
        list_due(project=project)
    elif project:
        raise Invalid(f"Put --project after `{context.invoked_subcommand}`.")


@app.command("list")
def list_due(
    kind: Annotated[
        str, typer.Argument(help="One list, such as stale or gaps. By default, every list.")
    ] = "",
    limit: Annotated[
        int | None, typer.Option(min=1, help=f"Rows a list. By default {ROWS_EACH}, or all of one list.")
    ] = None,
    private: Private = False,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Show what is due."""
    client = connect(project)
    if kind:
        found = list(
            islice(client.list_all(f"maintenance/lists/{quote(kind, safe='')}", private=private), limit)
        )
        text = "\n".join(map(_lines, found))
    else:
        found = client.get("maintenance", limit=limit or ROWS_EACH, private=private)
        text = "\n\n".join(_section(one) for one in found["sections"] if one["count"])
        if unseen := not private and found["private_searches"]:
            text = f"{text}\n\nGaps that are private to whoever asked: {unseen:,}.".lstrip()
    if as_json:
        say_json(found)
    else:
        say(text or "Nothing is due.")


@app.command()
def reconfirm(
    ids: Ids,
    basis: Annotated[str, typer.Option(help="What you checked.")] = "",
    settle: Annotated[
        str,
        typer.Option(metavar="LIST", help="For a reviewer: also take it off this list, such as contested."),
    ] = "",
    project: ProjectOption = None,
) -> None:
    """Say that an item still holds, or give a pack another week."""
    _for_each(ids, "reconfirm", {"basis": basis, "settle": settle}, project)


@app.command()
def revise(
    item_id: Annotated[UUID, typer.Argument(help="The item's id.")],
    title: Annotated[str | None, typer.Option(help="Its new title.")] = None,
    content: Annotated[str | None, typer.Option(help="Its new content.")] = None,
    version: Version = None,
    project: ProjectOption = None,
) -> None:
    """Propose new words for an item. The approved ones are served until a reviewer decides."""
    if not (words := {name: text for name, text in (("title", title), ("content", content)) if text}):
        raise Invalid("Give a new --title, --content or both.")
    item = connect(project).request("PATCH", f"items/{item_id}", json=words | _seen(version)).json()
    if item["tier"] == "local":
        say("Saved.")
    else:
        is_same = all(item[name] == text.strip() for name, text in words.items())
        say("Those are its words already." if is_same else "Proposed for review.")


@app.command()
def archive(
    ids: Ids,
    reason: Annotated[str, typer.Option(help="Why it no longer holds.")] = "",
    project: ProjectOption = None,
) -> None:
    """Take an item out of service. A pack is deleted, or made a one-off if a trial cites it."""
    _for_each(ids, "archive", {"reason": reason}, project)


@app.command()
def write(
    title: Annotated[str, typer.Option(help="A short name for it.")],
    content: Annotated[str, typer.Option(help="What agents should know.")],
    project: ProjectOption = None,
) -> None:
    """Write an item that fills a gap, and nominate it for review."""
    client = connect(project)
    item = client.post("items", {"title": title, "content": content})
    if item["tier"] == "local":
        client.post(f"items/{item['id']}/promotions", {"tier": "team"})
    say(f"{item['id']}  {'Waits for review.' if item['tier'] == 'local' else 'Approved already.'}")


@app.command()
def report(
    query: Annotated[str, typer.Argument(help="What you were looking for.")], project: ProjectOption = None
) -> None:
    """Tell the reviewers what you could not find."""
    say(f"{connect(project).post('gaps', {'q': query})['id']}  Reviewers now see it.")


@app.command()
def share(gap_id: GapId, project: ProjectOption = None) -> None:
    """Show one of your gaps to the reviewers."""
    connect(project).request("POST", f"gaps/{quote(gap_id, safe='')}/share")
    say("Reviewers now see it.")


@app.command()
def dismiss(gap_id: GapId, private: Private = False, project: ProjectOption = None) -> None:
    """Take a gap off the list, and erase its text."""
    connect(project).request("DELETE", f"gaps/{quote(gap_id, safe='')}", params={"private": private})
    say("Dismissed.")


@app.command()
def forget(project: ProjectOption = None) -> None:
    """Erase the record of your own searches that found nothing."""
    connect(project).request("DELETE", "gaps")
    say("Your searches are erased.")


def _seen(version: str | None) -> dict[str, str]:
    return {} if version is None else {"version": version}


def _for_each(ids: list[UUID], action: str, fields: dict[str, str], project: str | None) -> None:
    client = connect(project)
    for one in ids:
        say(f"{one}  {client.post(f'maintenance/{action}', {'id': str(one), **fields})['detail']}")


def _section(section: Any) -> str:
    more = [f"For the rest: gleanwell maintenance list {section['kind']}"] * section["has_more"]
    heading = f"{section['heading']} ({section['kind']}). {section['meaning']}"
    return "\n".join([heading, *map(_lines, section["rows"]), *more])


def _lines(row: Any) -> str:
    """A trial is dealt with through its pack, so that is the id to show."""
    actions = f" [{', '.join(row['actions'])}]" if row["actions"] else ""
    return f"{row['pack_id'] or row['id']}  {' '.join(row['title'].split())}{actions}\n    {row['reason']}"
