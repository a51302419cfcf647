"""`gleanwell packs`: selections of approved items, and installing them as skills."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any
from uuid import UUID

import typer

from core.errors import Invalid
from core.files import file_errors
from gleanwell.checkout.git import checkout_root
from gleanwell.cli.client import ProjectOption, connect
from gleanwell.cli.output import JsonOption, count, say, say_json, warn

app = typer.Typer(help="Bundle approved items into packs, and install them as skills.", no_args_is_help=True)

PackId = Annotated[UUID, typer.Argument(metavar="PACK_ID", help="From `gleanwell packs list`.")]
Items = Annotated[
    list[UUID] | None, typer.Option("--item", help="An item's id. Repeat it, most important first.")
]
Query = Annotated[str, typer.Option(help="Take the items that this search finds.")]
Tags = Annotated[
    list[str] | None, typer.Option("--tag", help="Take only items with this tag. Can be repeated.")
]
Limit = Annotated[int, typer.Option(help="The most items to take from a query or tag.")]
Budget = Annotated[int | None, typer.Option(help="The most tokens. By default there is no limit.")]

_LEVELS = {"full": "", "title": " [title only]", "dropped": " [over budget]"}


class Catalog(StrEnum):
    PINNED = "pinned"
    ON_DEMAND = "on_demand"
    ONE_OFF = "one_off"


@app.command("list")
def list_packs(
    catalog: Annotated[Catalog | None, typer.Option(help="Only packs in this place.")] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Show the catalog."""
    packs = list(connect(project).list_all("packs", **({"catalog": catalog.value} if catalog else {})))
    if as_json:
        say_json(packs)
        return
    for pack in sorted(packs, key=lambda pack: list(Catalog).index(pack["catalog"])):
        say(_summary(pack))
    if not packs:
        say("There are no packs. Make one with `gleanwell packs create`.")


@app.command()
def tags(project: ProjectOption = None) -> None:
    """Show how many approved items have each tag."""
    found = connect(project).get("tags")["results"]
    say("\n".join(f"{tag['count']:>7,}  {tag['name']}" for tag in found) or "No approved item has a tag.")


@app.command()
def preview(
    item: Items = None,
    query: Query = "",
    tag: Tags = None,
    limit: Limit = 20,
    budget: Budget = None,
    project: ProjectOption = None,
) -> None:
    """Print what such a pack would give an agent, and store nothing."""
    draft = connect(project).post("packs/preview", _selection(item, query, tag, limit, budget))
    say(draft["markdown"])
    warn(f"{count(len(draft['entries']), 'item')}, about {count(draft['tokens'], 'token')}.")
    _warn_of_budget(draft)


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="The pack's name, which its skill takes too.")],
    description: Annotated[
        str, typer.Option(help="What it covers and when to use it. Agents load it by this.")
    ],
    item: Items = None,
    query: Query = "",
    tag: Tags = None,
    limit: Limit = 20,
    budget: Budget = None,
    catalog: Annotated[Catalog | None, typer.Option(help="Default: on_demand, or the predecessor's.")] = None,
    supersedes: Annotated[UUID | None, typer.Option(help="The pack that this one replaces.")] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Make a pack from chosen items, a query or tags."""
    body = {"name": name, "description": description, **_selection(item, query, tag, limit, budget)}
    body |= {key: str(value) for key, value in (("catalog", catalog), ("supersedes", supersedes)) if value}
    _show(connect(project).post("packs", body), as_json)


@app.command()
def show(pack_id: PackId, as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Show a pack's items, and any that are out of date."""
    _show(connect(project).get(f"packs/{pack_id}"), as_json)


@app.command()
def render(pack_id: PackId, project: ProjectOption = None) -> None:
    """Print a pack's Markdown."""
    say(connect(project).post(f"packs/{pack_id}/renderings", {})["markdown"].removesuffix("\n"))


@app.command()
def diff(
    pack_id: PackId,
    against: Annotated[UUID | None, typer.Option(help="Default: the pack that it supersedes.")] = None,
    project: ProjectOption = None,
) -> None:
    """Show how a pack differs from an earlier one."""
    changes = connect(project).get(f"packs/{pack_id}/diff", **({"against": str(against)} if against else {}))
    for change in changes["changes"]:
        entry = change["after"] or change["before"]
        say(f"{change['kind']:<9} {entry['title']} (item {entry['item_id']})")
    if not changes["changes"]:
        say("The same items, in the same order.")


@app.command()
def refresh(pack_id: PackId, as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Make a successor with the items' present wordings and replacements, and without withdrawn ones."""
    _show(connect(project).post(f"packs/{pack_id}/refresh", {}), as_json)


@app.command()
def pin(pack_id: PackId, project: ProjectOption = None) -> None:
    """Keep a pack in the catalog. Takes a reviewer."""
    _move(pack_id, Catalog.PINNED, project)


@app.command()
def unpin(pack_id: PackId, project: ProjectOption = None) -> None:
    """Let a pack expire in seven days. Takes a reviewer."""
    _move(pack_id, Catalog.ON_DEMAND, project)


@app.command()
def delete(pack_id: PackId, project: ProjectOption = None) -> None:
    """Delete an unpinned pack. Its items stay."""
    connect(project).request("DELETE", f"packs/{pack_id}")
    say("Deleted. Its items stay.")


@app.command()
def install(
    pack_id: PackId,
    directory: Annotated[
        Path | None,
        typer.Option("--dir", file_okay=False, help="By default both .claude/skills and .agents/skills."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace a skill that is edited or not this pack's.")
    ] = False,
    project: ProjectOption = None,
) -> None:
    """Write a pack as DIR/NAME/SKILL.md."""
    from knowledge.mirror import skills

    client = connect(project)
    pack = client.get(f"packs/{pack_id}")
    paths = skills.paths_for(pack["skill_name"], checkout_root(), directory)
    for path in () if force else paths:
        with file_errors("read", path):
            skills.check_place(path, pack)
    file = skills.file_of(pack, client.post(f"packs/{pack_id}/renderings", {}))
    for path in paths:
        with file_errors("write", path):
            skills.install(path, file)
        say(f"Installed {path}")
    _warn_of_budget(pack)
    for successor in pack["superseded_by"]:
        warn(f"This pack is superseded by {successor}.")


def _selection(
    items: list[UUID] | None, query: str, tags: list[str] | None, limit: int, budget: int | None
) -> dict[str, Any]:
    if bool(items) == bool(query or tags):
        raise Invalid("Choose the items either with --item, or with --query and --tag.")
    chosen = (
        {"item_ids": list(map(str, items))} if items else {"query": query, "tag": tags or [], "limit": limit}
    )
    return {**chosen, "token_budget": budget}


def _move(pack_id: UUID, catalog: Catalog, project: str | None) -> None:
    say(_summary(connect(project).request("PATCH", f"packs/{pack_id}", json={"catalog": catalog}).json()))


def _summary(pack: Any) -> str:
    facts = [
        pack["catalog"],
        count(len(pack["entries"]), "item"),
        pack["expires_at"] and f"expires {pack['expires_at'][:10]}",
        pack["outdated"] and "OUT OF DATE",
        pack["superseded_by"] and "superseded",
    ]
    return f"{pack['id']}  {pack['name']} ({', '.join(filter(None, facts))})"


def _show(pack: Any, as_json: bool) -> None:
    if as_json:
        say_json(pack)
        return
    say(f"{_summary(pack)}\n{pack['description']}\nCID {pack['cid']}")
    for entry in pack["entries"]:
        problem = f" [{entry['problem']}]" if entry["problem"] else ""
        say(
            f"{entry['rank']:>4}. {entry['title'] or 'A purged or private item'}{_LEVELS[entry['level']]}{problem}"
        )


def _warn_of_budget(pack: Any) -> None:
    levels = [entry["level"] for entry in pack["entries"]]
    if set(levels) - {"full"}:
        warn(
            f"To fit the budget: {levels.count('title'):,} by title only, {levels.count('dropped'):,} left out."
        )
