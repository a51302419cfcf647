"""Sending one source of existing knowledge: first as a preview, then for good."""

from collections import Counter
from pathlib import Path
from typing import Any

from core.errors import Problem
from gleanwell.checkout.files import Repository
from gleanwell.checkout.git import checkout_of, checkout_root
from gleanwell.cli.client import Client
from gleanwell.cli.output import count, say, warn
from knowledge.wording import LONGEST_TITLE
from memory import uris
from memory.imports.previews import Preview
from memory.imports.sources import Source
from memory.shapes import Where


def name_of(path: Path) -> str:
    """From the top of the file's checkout, or else from the working folder. A link counts where it stands."""
    file = path.absolute().parent.resolve() / path.name
    tops = (checkout_of(file.parent), checkout_root())
    return next(
        (file.relative_to(top).as_posix() for top in tops if top and file.is_relative_to(top)), file.name
    )


def leave_out_known(client: Client, repository: Repository, source: Source) -> None:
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


def show_preview(client: Client, path: Path, source: Source, preview: Preview) -> Counter[str]:
    """Prints what would become of each entry, and counts the items by that."""
    say(f"{path} ({source.kind}): {count(len(source.items), 'item')}")
    results = _propose(client, path, source, dry_run=True)
    rows = preview.rows(source.items, results)
    for row in rows:
        label = row.label.upper() if row.status == "error" else row.label
        note = f" ({row.detail})" if row.detail else ""
        say(f"  {label:<8}{row.title[:LONGEST_TITLE]}{note}")
    for resource in source.resources:
        say(f"  {'new':<8}resource {resource['uri']}")
    return Counter(row.status for row in rows)


def store(client: Client, repository: Repository, path: Path, source: Source) -> Counter[str]:
    resources = []
    for resource in source.resources:
        try:
            is_file = uris.kind_of(resource["uri"]) == uris.Kind.FILE
            resources.append(resource | (repository.sighting(resource["uri"]) if is_file else {}))
        except Problem as problem:
            warn(f"Resource left out: {problem.detail}")
    saved = client.post_batch("resources", "resources", resources, repository=repository.name)
    for resource, result in zip(resources, saved, strict=True):
        if result["status"] == "error":
            warn(f"Resource left out: {resource['uri']}: {result['detail']}")
    for name, description in source.tags.items():
        try:
            client.request("POST", "tags/details", json={"name": name, "description": description})
        except Problem as problem:
            warn(f"Description left out: {name}: {problem.detail}")
    results = _propose(client, path, source, nominate=True)
    links = [
        {"id": results[one]["id"], "links": [{"kind": "references", "id": results[other]["id"]}]}
        for one, other in source.references
        if results[one]["status"] == "new" and results[other]["id"]
    ]
    for result in client.post_batch("revisions", "items", links):
        if result["status"] == "error":
            warn(f"Link left out: {result['detail']}")
    return Counter(result["status"] for result in results)


def _propose(client: Client, path: Path, source: Source, **options: bool) -> list[dict[str, Any]]:
    tool = Where.of_import(path.resolve().name).tool
    return client.post_batch(
        "proposals", "items", source.items, tool=tool, fingerprints=source.fingerprints, **options
    )
