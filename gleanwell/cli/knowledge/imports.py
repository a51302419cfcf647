"""`gleanwell knowledge import`: what a team has already written down."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from core.errors import Problem
from gleanwell.checkout.git import checkout_root
from gleanwell.cli.batches import send
from gleanwell.cli.client import Client, ProjectOption, connect
from gleanwell.cli.output import count, say, warn

if TYPE_CHECKING:
    from gleanwell.checkout.files import Repository
    from memory.imports.sources import Source


_LABELS = {"new": "new", "known": "known", "error": "REFUSED"}


def import_knowledge(
    paths: Annotated[
        list[Path], typer.Argument(help="AGENTS.md, a pulled folder, a Factsets dump or cq units.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the preview.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask after the preview.")] = False,
    project: ProjectOption = None,
) -> None:
    """Add existing knowledge as local items, and nominate them. Importing again adds nothing."""
    from gleanwell.checkout.files import Repository
    from memory.imports.sources import read_source

    sources = [(path, read_source(path.expanduser())) for path in paths]
    client, repository = connect(project), Repository(checkout_root())
    totals: Counter[str] = Counter()
    for path, source in sources:
        _leave_out_known(client, repository, source)
        say(f"{path} ({source.kind}): {count(len(source.items), 'item')}")
        for entry, result in zip(
            source.items, send(client, "proposals", "items", source.items, dry_run=True), strict=True
        ):
            totals[result["status"]] += 1
            note = f" ({result['detail']})" if result["detail"] else ""
            say(f"  {_LABELS[result['status']]:<8}{_label(entry)}{note}")
        for resource in source.resources:
            say(f"  {'new':<8}resource {resource['uri']}")
    others = sum(len(source.resources) + len(source.tags) for _, source in sources)
    say(f"{totals['new']:,} new, {totals['known']:,} already known, {totals['error']:,} refused.")
    failed = totals["error"]
    if not dry_run and (totals["new"] or others or any(source.items for _, source in sources)):
        if (totals["new"] or others) and not yes and not _agreed(totals["new"]):
            warn("Nothing was imported. Pass --yes to import without being asked.")
            raise typer.Exit(1)
        outcomes = sum(
            (_import(client, repository, path, source) for path, source in sources), Counter[str]()
        )
        say(f"Imported and nominated {count(outcomes['new'], 'item')}.")
        failed = outcomes["error"]
    if failed:
        raise typer.Exit(1)


def _agreed(new: int) -> bool:
    say(
        "Reviewers will see them. Each that resembles a known item costs one short call to the default model."
    )
    try:
        return typer.confirm(f"Import and nominate {count(new, 'item')}?")
    except typer.Abort:
        return False


def _leave_out_known(client: Client, repository: "Repository", source: "Source") -> None:
    """A dump's old snapshot or description must not replace a newer one."""
    for entry in source.items:
        if entry.get("refs") and "insight" not in entry:
            entry["refs"] = list(map(repository.relative, entry["refs"]))
    if source.resources:
        known = {one["uri"] for one in client.list_all("resources")}
        named = [one | {"uri": repository.relative(one["uri"])} for one in source.resources]
        source.resources = [one for one in named if one["uri"] not in known]
    if source.tags:
        described = {one["name"] for one in client.get("tags/details")["results"] if one["description"]}
        source.tags = {
            name: text for name, text in source.tags.items() if text and name.lower() not in described
        }


def _import(client: Client, repository: "Repository", path: Path, source: "Source") -> Counter[str]:
    from memory import uris

    resources = []
    for resource in source.resources:
        try:
            is_file = uris.kind_of(resource["uri"]) == uris.Kind.FILE
            resources.append(resource | (repository.sighting(resource["uri"]) if is_file else {}))
        except Problem as problem:
            warn(f"Resource left out: {problem.detail}")
    saved = send(client, "resources", "resources", resources, repository=repository.name)
    for resource, result in zip(resources, saved, strict=True):
        if result["status"] == "error":
            warn(f"Resource left out: {resource['uri']}: {result['detail']}")
    for name, description in source.tags.items():
        try:
            client.request("POST", "tags/details", json={"name": name, "description": description})
        except Problem as problem:
            warn(f"Description left out: {name}: {problem.detail}")
    results = send(
        client,
        "proposals",
        "items",
        source.items,
        nominate=True,
        tool=f"import of {path.resolve().name}"[:200],
    )
    links = [
        {"id": results[one]["id"], "links": [{"kind": "references", "id": results[other]["id"]}]}
        for one, other in source.references
        if results[one]["status"] == "new" and results[other]["id"]
    ]
    for result in send(client, "revisions", "items", links):
        if result["status"] == "error":
            warn(f"Link left out: {result['detail']}")
    return Counter(result["status"] for result in results)


def _label(entry: dict[str, Any]) -> str:
    from traces.loose import dig

    return " ".join(
        str(dig(entry, "insight", "summary") or entry.get("title") or entry.get("content") or "").split()
    )[:120]
