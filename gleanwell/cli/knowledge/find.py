"""`gleanwell knowledge find`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from core.marks import DELIVERED
from gleanwell.checkout.git import checkout_root
from gleanwell.cli.knowledge.folder import FolderOption, using_folder
from gleanwell.cli.output import count, say, say_json, shown_path, warn

if TYPE_CHECKING:
    pass


class Format(StrEnum):
    TEXT = "text"
    PATHS = "paths"
    JSON = "json"


def find(
    query: Annotated[list[str], typer.Argument(help="A task, a question or an identifier.")],
    directory: FolderOption = None,
    output: Annotated[
        Format, typer.Option("--format", help="Whole items, one path a line, or JSON.")
    ] = Format.TEXT,
    limit: Annotated[int, typer.Option(min=1, help="The most items to show.")] = 5,
    tag: Annotated[list[str] | None, typer.Option(help="Only items with this tag. Can be repeated.")] = None,
    type: Annotated[str, typer.Option(help="Only items of this type.")] = "",
    tier: Annotated[str, typer.Option(help="Only items of this tier.")] = "",
    file: Annotated[list[str] | None, typer.Option(help="Rank items about this path higher.")] = None,
) -> None:
    """Search what was pulled. Needs no server."""
    from gleanwell.hooks.delivery import note_found
    from knowledge.index.labels import asked_for
    from knowledge.mirror import find as mirror

    with using_folder(directory) as folder:
        labels = asked_for(tier, type, tag or ())
        hits = mirror.find(folder, " ".join(query), limit=limit, notify=warn, labels=labels, files=file or ())
    note_found(checkout_root(), [hit.entry.claim_id for hit in hits if hit.is_approved])
    if output is Format.JSON:
        say_json(
            [
                {
                    "source": DELIVERED,
                    "id": hit.entry.id,
                    "title": hit.entry.title,
                    "content": hit.content,
                    "tags": hit.entry.tags,
                    "approved": hit.is_approved,
                    "path": shown_path(hit.path),
                    "url": hit.entry.url,
                    "score": round(hit.score, 3),
                }
                for hit in hits
            ]
        )
    elif output is Format.PATHS:
        for hit in hits:
            say(shown_path(hit.path))
    else:
        say(f"[{DELIVERED}] {count(len(hits), 'item') if hits else 'Nothing'} found.")
        for hit in hits:
            title = " ".join(hit.entry.title.split()) + ("" if hit.is_approved else " (unreviewed)")
            say(f"\n## {title}\n{shown_path(hit.path)}\n\n{hit.content}\n\n(item {hit.entry.id})")
