"""Sending one source of existing knowledge: first as a preview, then for good."""

from collections import Counter
from pathlib import Path

from core.errors import Problem
from gleanwell.checkout.files import Repository
from gleanwell.cli.client import Client
from gleanwell.cli.output import count, say, warn
from memory import uris
from memory.imports.sources import Source
from traces.loose import dig

_LABELS = {"new": "new", "known": "known", "error": "REFUSED"}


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


def preview(client: Client, path: Path, source: Source) -> Counter[str]:
    """Prints what would become of each entry, and counts the items by that."""
    say(f"{path} ({source.kind}): {count(len(source.items), 'item')}")
    results = client.post_batch("proposals", "items", source.items, dry_run=True)
    for entry, result in zip(source.items, results, strict=True):
        note = f" ({result['detail']})" if result["detail"] else ""
        words = str(dig(entry, "insight", "summary") or entry.get("title") or entry.get("content") or "")
        say(f"  {_LABELS[result['status']]:<8}{' '.join(words.split())[:120]}{note}")
    for resource in source.resources:
        say(f"  {'new':<8}resource {resource['uri']}")
    return Counter(result["status"] for result in results)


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
    results = client.post_batch(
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
    for result in client.post_batch("revisions", "items", links):
        if result["status"] == "error":
            warn(f"Link left out: {result['detail']}")
    return Counter(result["status"] for result in results)
