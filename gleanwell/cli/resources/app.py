from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from core.errors import Invalid, NotFound, Problem, Unavailable
from core.marks import DELIVERED
from gleanwell.checkout.git import checkout_root
from gleanwell.cli.batches import send
from gleanwell.cli.client import Client, ProjectOption, connect
from gleanwell.cli.output import at_terminal, count, say, say_json, warn

if TYPE_CHECKING:
    from gleanwell.checkout.files import Repository

app = typer.Typer(help="Track what items depend on, and notice when it changes.", no_args_is_help=True)

Uri = Annotated[str, typer.Argument(help="A path, a URL, or command:... for a command's output.")]
COMMAND_SECONDS = 120


@app.command()
def add(
    uri: Uri,
    description: str | None = None,
    refresh: Annotated[str | None, typer.Option(help="A command that prints it.")] = None,
    max_age_days: Annotated[int | None, typer.Option(min=1, help="When it is overdue. Default: 7.")] = None,
    project: ProjectOption = None,
) -> None:
    """Snapshot a resource now. A URL is fetched, and a command is run."""
    client, repository = connect(project), _repository()
    uri = _named(repository, uri)
    entry = {"uri": uri, "description": description, "refresh": refresh, "max_age_days": max_age_days}
    if _save(client, repository, [entry | _sighting(repository, uri, refresh or "")], quiet=False)["error"]:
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
    from memory import uris

    client, repository = connect(project), _repository()
    entries, failed = [], 0
    for resource in client.list_all("resources"):
        uri, is_file = resource["uri"], resource["kind"] == uris.Kind.FILE
        if is_file and resource["repository"] not in ("", repository.name):
            continue
        if not is_file and not _agreed(uri, resource["refresh"], allow or []):
            continue
        try:
            seen = _sighting(repository, uri, resource["refresh"])
            entries.append({"uri": uri, **(seen if resource["keeps_text"] else {"hash": seen["hash"]})})
        except NotFound:
            if resource["hash"]:
                entries.append({"uri": uri, "hash": uris.GONE})
        except Problem as problem:
            warn(f"Not refreshed: {uri}: {problem.detail}")
            failed += not is_file
    for uri in client.get("resources/untracked")["uris"]:
        # A ref may name something that is no file here.
        with suppress(Problem):
            if uris.plain(uri) == uri:
                entries.append({"uri": uri, "hash": repository.sighting(uri)["hash"]})
    outcomes = _save(client, repository, entries, quiet=True)
    say(f"Checked {count(len(entries), 'resource')}: {outcomes['changed']:,} changed.")
    if failed or outcomes["error"] or (check and outcomes["changed"]):
        raise typer.Exit(1)


@app.command("list")
def list_resources(
    as_json: Annotated[bool, typer.Option("--json")] = False, project: ProjectOption = None
) -> None:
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
    client = connect(project)
    snapshot = client.get(f"resources/{_find(client, uri)['id']}")["snapshot"]
    say(
        f"[{DELIVERED}]\n{snapshot['text']}"
        if snapshot and snapshot["text"]
        else "There is no snapshot that you may read."
    )


@app.command()
def limit(uri: Uri, days: Annotated[int, typer.Argument(min=1)], project: ProjectOption = None) -> None:
    """Set after how many days unchecked a resource is overdue."""
    client = connect(project)
    if _save(client, _repository(), [{"uri": _find(client, uri)["uri"], "max_age_days": days}], quiet=True)[
        "error"
    ]:
        raise typer.Exit(1)
    say(f"It is overdue after {count(days, 'day')}.")


@app.command()
def forget(uri: Uri, project: ProjectOption = None) -> None:
    """Delete your snapshots of a resource."""
    client = connect(project)
    client.request("DELETE", f"resources/{_find(client, uri)['id']}")
    say("Forgotten.")


def _repository() -> "Repository":
    from gleanwell.checkout.files import Repository

    return Repository(checkout_root())


def _named(repository: "Repository", uri: str) -> str:
    """A path as it was typed in the working directory, from the repository's top."""
    from memory import uris

    is_file = uris.kind_of(uri) == uris.Kind.FILE
    return uris.checked(repository.relative(str(Path.cwd() / uris.plain(uri))) if is_file else uri)


def _find(client: Client, uri: str) -> Any:
    named = _named(_repository(), uri)
    if not (found := [one for one in client.list_all("resources", q=named) if one["uri"] == named]):
        raise NotFound(f"{named} is no resource. `gleanwell resources list` shows them.")
    return found[0]


def _agreed(uri: str, refresh: str, allowed: list[str]) -> bool:
    from memory import uris

    if not refresh and uris.kind_of(uri) == uris.Kind.OTHER:
        return False
    action = refresh or uri.removeprefix(uris.COMMAND)
    if action in allowed:
        return True
    if not at_terminal():
        warn(f"Skipped, as it needs your agreement (--allow): {action}")
        return False
    is_fetch = not refresh and uris.kind_of(uri) == uris.Kind.URL
    say(f"\n{action}")
    return typer.confirm("Fetch this?" if is_fetch else "Run this on your machine?")


def _sighting(repository: "Repository", uri: str, refresh: str) -> dict[str, Any]:
    from gleanwell.checkout import shell
    from gleanwell.checkout.files import sighting_of
    from memory import uris

    kind = uris.kind_of(uri)
    if kind == uris.Kind.FILE:
        return repository.sighting(uri)
    if kind == uris.Kind.URL and not refresh:
        return sighting_of(shell.fetch(uri))
    if kind == uris.Kind.OTHER and not refresh:
        raise Invalid("Say how to get it, with --refresh COMMAND.")
    done = shell.run(
        refresh or uri.removeprefix(uris.COMMAND), repository.root, COMMAND_SECONDS, with_errors=False
    )
    if done.status != 0:
        raise Unavailable(
            "The command ran out of time." if done.status is None else f"The command exited {done.status}."
        )
    return sighting_of(done.output)


def _save(client: Client, repository: "Repository", entries: list[Any], *, quiet: bool) -> Counter[str]:
    results = send(client, "resources", "resources", entries, repository=repository.name)
    for entry, result in zip(entries, results, strict=True):
        if not quiet or result["status"] in ("changed", "error"):
            tell = warn if result["status"] == "error" else say
            tell(f"{result['status'].capitalize()}: {entry['uri']}  {result['detail']}".rstrip())
    return Counter(result["status"] for result in results)
