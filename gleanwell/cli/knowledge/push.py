"""`gleanwell knowledge push`: from a person's own Gleanwell to the team's."""

from typing import Annotated, Any

import typer

from core import local_server
from core.errors import Invalid
from gleanwell.cli.client import Client, ProjectOption, Refusal, connect
from gleanwell.cli.credentials import Target, load_logins
from gleanwell.cli.output import agrees, count, say, warn

OUTCOMES = {
    "proposed": "Proposed",
    "revised": "New wording proposed",
    "joined": "Added to the item that says the same",
    "unchanged": "Already there",
}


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
        hint = "Choose items by id, with --tag or with --approved." if own else "There are no items here."
        # A script that meant to send something must not succeed.
        if yes:
            raise Invalid(hint)
        warn(hint)
        return
    chosen = _choose(own, ids or [], {name.lower() for name in tag or ()}, approved)
    team = connect(project)
    if team.target.token == local.key:
        team = _only_team()
    say(f"To {team.destination()}, for its reviewers to read:")
    pushes = list(map(_push_of, chosen))
    for one in pushes:
        _preview(one)
    if dry_run or not (yes or agrees(f"\nSend {count(len(pushes), 'item')}?")):
        say("\nNothing was sent.")
        return
    say()
    taken = [_send(team, one) for one in pushes]
    if not all(taken):
        raise typer.Exit(1)


def _only_team() -> Client:
    """A push shows its destination and asks, so it needs no bound checkout."""
    logins = [login for login in load_logins() if login.token]
    if not logins:
        raise Invalid("There is no team server to push to. Run `gleanwell login URL` first.")
    if len(logins) > 1:
        raise Invalid(f"Choose a project with --project: {', '.join(login.project for login in logins)}.")
    return Client(Target(logins[0].url, logins[0].token, logins[0].project))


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
        if not one["withheld"]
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
