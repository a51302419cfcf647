from typing import TYPE_CHECKING, Annotated

import typer

from core.marks import DELIVERED
from gleanwell.cli.client import ProjectOption, connect
from gleanwell.cli.output import JsonOption, count, say, say_json

if TYPE_CHECKING:
    from gleanwell.cli.resources.tracker import Tracker

app = typer.Typer(help="Track what items depend on, and notice when it changes.", no_args_is_help=True)

Uri = Annotated[str, typer.Argument(help="A path, a URL, or command:... for a command's output.")]


@app.command()
def add(
    uri: Uri,
    description: Annotated[str | None, typer.Option(help="What it is.")] = None,
    refresh: Annotated[str | None, typer.Option(help="A command that prints it.")] = None,
    max_age_days: Annotated[int | None, typer.Option(min=1, help="When it is overdue. Default: 7.")] = None,
    project: ProjectOption = None,
) -> None:
    """Snapshot a resource now. A URL is fetched, and a command is run."""
    tracker = _tracker(project)
    uri = tracker.named(uri)
    entry = {"uri": uri, "description": description, "refresh": refresh, "max_age_days": max_age_days}
    if tracker.save([entry | tracker.sighting(uri, refresh or "")], quiet=False)["error"]:
        raise typer.Exit(1)


@app.command()
def refresh(
    allow: Annotated[
        list[str] | None,
        typer.Option(help="Agree beforehand to exactly this URL or command. Can be repeated."),
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if anything has changed.")] = False,
    project: ProjectOption = None,
) -> None:
    """Hash the checkout's files again. URLs and commands are refreshed only once you agree."""
    tracker = _tracker(project)
    entries, failed = tracker.look_again(allow or [])
    entries += tracker.untracked()
    outcomes = tracker.save(entries, quiet=True)
    say(f"Checked {count(len(entries), 'resource')}: {outcomes['changed']:,} changed.")
    if failed or outcomes["error"] or (check and outcomes["changed"]):
        raise typer.Exit(1)


@app.command("list")
def list_resources(as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Show each resource, and when it was last checked."""
    found = list(connect(project).list_all("resources"))
    if as_json:
        say_json(found)
        return
    for one in found:
        say(
            f"{'overdue' if one['overdue'] else 'fresh':<8}{(one['checked_at'] or 'never')[:10]:<11}{one['uri']}"
        )
    if not found:
        say("There are no resources. Add one with `gleanwell resources add`.")


@app.command()
def show(uri: Uri, project: ProjectOption = None) -> None:
    """Print a resource's snapshot."""
    tracker = _tracker(project)
    snapshot = tracker.client.get(f"resources/{tracker.find(uri)['id']}")["snapshot"]
    say(
        f"[{DELIVERED}]\n{snapshot['text']}"
        if snapshot and snapshot["text"]
        else "There is no snapshot that you may read."
    )


@app.command()
def limit(
    uri: Uri,
    days: Annotated[int, typer.Argument(min=1, help="How long it may go unchecked.")],
    project: ProjectOption = None,
) -> None:
    """Set after how many days unchecked a resource is overdue."""
    tracker = _tracker(project)
    if tracker.save([{"uri": tracker.find(uri)["uri"], "max_age_days": days}], quiet=True)["error"]:
        raise typer.Exit(1)
    say(f"It is overdue after {count(days, 'day')}.")


@app.command()
def forget(
    uri: Uri,
    stop_tracking: Annotated[
        bool,
        typer.Option("--stop-tracking", help="Remove the resource too, unless others or an item need it."),
    ] = False,
    project: ProjectOption = None,
) -> None:
    """Delete your snapshots of a resource. Its hash is still tracked."""
    tracker = _tracker(project)
    resource = tracker.find(uri)
    tracker.client.request("DELETE", f"resources/{resource['id']}", params={"stop_tracking": stop_tracking})
    is_tracked = any(
        other["id"] == resource["id"] for other in tracker.client.list_all("resources", q=resource["uri"])
    )
    say(f"Forgotten. {resource['uri']} is {'still' if is_tracked else 'no longer'} tracked.")


def _tracker(project: str | None) -> "Tracker":
    from gleanwell.cli.resources.tracker import Tracker

    return Tracker(connect(project, sending=True))
