"""`gleanwell knowledge`: approved items as files, and search within them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from core.errors import Invalid
from core.marks import DELIVERED, KNOWLEDGE_FOLDER
from gleanwell.cli.checkout import checkout_root
from gleanwell.cli.client import Client, ProjectOption, connect
from gleanwell.cli.output import count, say, say_json, warn

if TYPE_CHECKING:
    from knowledge.mirror.pull import Snapshot

app = typer.Typer(help="Keep approved knowledge in a folder, and search it.", no_args_is_help=True)

FolderOption = Annotated[
    Path | None,
    typer.Option("--dir", file_okay=False, help=f"By default {KNOWLEDGE_FOLDER} at the top of the checkout."),
]


class Format(StrEnum):
    TEXT = "text"
    PATHS = "paths"
    JSON = "json"


@app.command()
def pull(
    directory: FolderOption = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing. Exit 1 if the folder differs.")
    ] = False,
    project: ProjectOption = None,
) -> None:
    """Write one Markdown file for each approved item, and an index."""
    from knowledge.mirror import pull as mirror

    client = connect(project)
    source = " ".join((client.target.url, client.target.project, client.target.token))
    with _folder(directory) as folder:
        plan = (mirror.check if check else mirror.pull)(folder, partial(_snapshot, client), source=source)
    for name, reason in plan.kept.items():
        warn(f"Left alone: {_shown(folder / name)} {reason}.")
    if check and (plan.changes or plan.kept):
        for name, data in plan.changes.items():
            say(f"{'Withdrawn' if data is None else 'Out of date'}: {_shown(folder / name)}")
        warn(f"{_shown(folder)} differs from the approved knowledge. Run `gleanwell knowledge pull`.")
        raise typer.Exit(1)
    removed = sum(data is None for data in plan.changes.values())
    done = f"{count(len(plan.changes) - removed, 'file')} written, {removed:,} removed"
    items = count(sum(bool(entry.id) for entry in plan.manifest.files.values()), "item")
    outcome = done if plan.changes else "no changes"
    say(f"{_shown(folder)} holds {items} of {plan.manifest.project}: {outcome}.")


# So that a query may be a flag, such as --no-verify.
@app.command(context_settings={"ignore_unknown_options": True})
def find(
    query: Annotated[list[str], typer.Argument(help="A task, a question or an identifier.")],
    directory: FolderOption = None,
    output: Annotated[Format, typer.Option("--format")] = Format.TEXT,
    limit: Annotated[int, typer.Option(min=1, help="The most items to show.")] = 5,
) -> None:
    """Search what was pulled. Needs no server."""
    from knowledge.mirror import find as mirror

    with _folder(directory) as folder:
        hits = mirror.find(folder, " ".join(query), limit=limit, notify=warn)
    if output is Format.JSON:
        say_json(
            [
                {
                    "source": DELIVERED,
                    "id": hit.entry.id,
                    "title": hit.entry.title,
                    "content": hit.content,
                    "tags": hit.entry.tags,
                    "path": _shown(hit.path),
                    "url": hit.entry.url,
                    "score": round(hit.score, 3),
                }
                for hit in hits
            ]
        )
    elif output is Format.PATHS:
        for hit in hits:
            say(_shown(hit.path))
    else:
        say(f"[{DELIVERED}] {count(len(hits), 'item') if hits else 'Nothing'} found.")
        for hit in hits:
            say(f"\n## {' '.join(hit.entry.title.split())}\n{_shown(hit.path)}\n\n{hit.content}")


@contextmanager
def _folder(directory: Path | None) -> Iterator[Path]:
    folder = directory.expanduser() if directory else _default_folder()
    try:
        yield folder
    except OSError as error:
        raise Invalid(f"Could not use {error.filename or folder}: {error.strerror or error}.") from error


def _default_folder() -> Path:
    here = Path.cwd()
    root = checkout_root(here)
    if (root / ".git").exists():
        return root / KNOWLEDGE_FOLDER
    # With no checkout to mark the top, an earlier pull does.
    folders = [parent / KNOWLEDGE_FOLDER for parent in (here, *here.parents)]
    return next((folder for folder in folders if folder.is_dir()), folders[0])


def _shown(path: Path) -> str:
    """A path that opens from the working directory."""
    path = Path(os.path.realpath(path.parent), path.name)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _snapshot(client: Client, etag: str) -> "Snapshot | None":
    from knowledge.mirror.documents import Item
    from knowledge.mirror.pull import Snapshot

    response = client.request("GET", "snapshot", headers={"If-None-Match": etag} if etag else {})
    if response.status_code == 304:
        return None
    try:
        body = response.json()
        items = [Item.from_snapshot(item) for item in body["items"]]
        return Snapshot(body["project"], items, response.headers.get("ETag", ""), body.get("keys"))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Invalid(
            f"This version cannot read the snapshot from {client.target.url} ({error!r}). Nothing changed."
        ) from None
