"""`gleanwell knowledge verify`, `export` and `push`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from core import local_server
from core.errors import Invalid
from core.files import write_atomically
from gleanwell.cli.client import Client, ProjectOption, Refusal, connect
from gleanwell.cli.credentials import Target
from gleanwell.cli.knowledge import FolderOption, shown_path, using_folder
from gleanwell.cli.output import count, say, warn

app = typer.Typer()

OUTCOMES = {
    "proposed": "Proposed",
    "revised": "New wording proposed",
    "joined": "Added to the item that says the same",
    "unchanged": "Already there",
}


@app.command()
def verify(
    path: Annotated[Path | None, typer.Argument(help="A pulled folder, or an export.")] = None,
    directory: FolderOption = None,
    key: Annotated[str, typer.Option(help="The project's key, in place of the pinned one.")] = "",
) -> None:
    """Check signatures, with no server. Names whatever was changed, and then exits 1."""
    from knowledge.mirror.verify import verify_folder
    from review.export_check import verify_export

    with using_folder(path or directory) as place:
        is_export = place.is_file()
        report = (verify_export if is_export else verify_folder)(place, key)
    for name, fault in report.faults.items():
        say(f"{name if is_export else shown_path(place / name)}: {fault}")
    if report.faults:
        warn(f"{shown_path(place)} does not verify: {count(len(report.faults), 'fault')}.")
        raise typer.Exit(1)
    if not report.is_pinned:
        unknown = f"This machine has not pinned the key that signed it, {report.key}."
        advice = "Compare that with the project's Settings > Keys, and pass it as --key."
        # A checkout vouches for the key that was committed with it. Nothing vouches for a loose file's.
        if is_export:
            raise Invalid(f"{unknown} {advice}", code="unknown_key")
        warn(f"{unknown} It was pinned in the folder itself. {advice}")
    say(f"{shown_path(place)}: {count(report.sound, 'item')} verified against {report.key}.")


@app.command()
def export(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="Where to write the JSON.")],
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    project: ProjectOption = None,
) -> None:
    """Write the project's claims, quotes, endorsements and verdicts, with their signatures."""
    from core.signing import keys_in
    from knowledge.mirror import pins

    if file.exists() and not force:
        raise Invalid(f"{file} exists. Name another file, or pass --force.")
    client = connect(project)
    document = client.get("export")
    place = f"{client.target.url} {document['contents']['body']['project']}"
    pins.pin(place, keys_in(document["keys"])[-1])
    with using_folder(file) as target:
        write_atomically(target, json.dumps(document, indent=1, ensure_ascii=False).encode(), mode=0o600)
    say(f"Wrote {count(len(document['items']), 'item')} to {file}.")


@app.command()
def push(
    ids: Annotated[list[str] | None, typer.Argument(help="Items' ids, or how they begin.")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="Every item with this tag.")] = None,
    approved: Annotated[bool, typer.Option("--approved", help="Every item that you approved here.")] = False,
    source: Annotated[
        str, typer.Option("--from", help="The project on this machine, if there are several.")
    ] = "",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be sent.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    project: ProjectOption = None,
) -> None:
    """Propose items from this machine's Gleanwell to the team's. Only their words and quotes are sent."""
    if not (local := local_server.find()):
        raise Invalid("Items are pushed from the Gleanwell on this machine. Start it with `gleanwell serve`.")
    own = list(Client(Target(local.url, local.key, source)).list_all("items", status="active"))
    if not (ids or tag or approved):
        for item in own:
            say(f"{item['id'][:8]}  {item['review']:<11}  {item['title']}")
        raise Invalid(
            "Choose items by id, with --tag or with --approved." if own else "There are no items here."
        )
    chosen = _choose(own, ids or [], {name.lower() for name in tag or ()}, approved)
    team = connect(project)
    if team.target.token == local.key:
        raise Invalid("There is no team server to push to. Run `gleanwell login URL` first.")
    say(f"To {team.get('me')['project']} at {team.target.url}, for its reviewers to read:")
    pushes = list(map(_push_of, chosen))
    for one in pushes:
        _preview(one)
    if dry_run or not (yes or _agrees(len(pushes))):
        say("\nNothing was sent.")
        return
    say()
    if not all([_send(team, one) for one in pushes]):  # noqa: C419
        raise typer.Exit(1)


def _choose(items: list[Any], ids: list[str], tags: set[str], approved: bool) -> list[Any]:
    named = set()
    for start in ids:
        found = [item["id"] for item in items if start and item["id"].startswith(start.lower())]
        if len(found) != 1:
            raise Invalid(
                f"{'Several items have' if found else 'No active item has'} an id that begins {start}."
            )
        named.update(found)
    chosen = [
        item
        for item in items
        if item["id"] in named
        or (item["review"] != "rejected" and tags.intersection(item["tags"]))
        or (approved and item["tier"] != "local")
    ]
    if not chosen:
        raise Invalid("No item fits.")
    return chosen


def _push_of(item: Any) -> dict[str, Any]:
    """All that leaves the machine."""
    quotes = [
        {name: one[name] for name in ("quote", "speaker", "said_at", "correction")}
        for one in item["evidence_refs"]
    ]
    return {
        "local_id": item["id"],
        **{name: item[name] for name in ("title", "content", "tags", "refs")},
        "quotes": quotes,
    }


def _preview(one: dict[str, Any]) -> None:
    say(f"\n## {one['title']}\n{one['content']}")
    for name in ("tags", "refs"):
        if one[name]:
            say(f"  {name}: {', '.join(one[name])}")
    for quote in one["quotes"]:
        say(f"  quote ({quote['speaker']}, {quote['said_at'][:10]}): {quote['quote']}")


def _agrees(number: int) -> bool:
    print(f"\nSend {count(number, 'item')}? [y/N] ", end="", flush=True)
    if not (answer := sys.stdin.readline()):
        raise Invalid("Nobody answered, so nothing was sent. Pass --yes to send without being asked.")
    return answer.strip().lower() in ("y", "yes")


def _send(team: Client, one: dict[str, Any]) -> bool:
    try:
        reply = team.post("pushes", one)
    except Refusal as refusal:
        if refusal.status not in (400, 409):
            raise
        warn(f"Refused: {one['title']}. {refusal.detail}")
        return False
    say(f"{OUTCOMES[reply['outcome']]} ({reply['status']}): {one['title']}")
    return True
