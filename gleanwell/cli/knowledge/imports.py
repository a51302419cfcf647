"""`gleanwell knowledge import`: what a team has already written down."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from gleanwell.checkout.git import checkout_root
from gleanwell.cli.client import ProjectOption, connect
from gleanwell.cli.output import agrees, count, say, warn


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
    from gleanwell.cli.knowledge import importer
    from memory.imports.previews import Preview
    from memory.imports.sources import read_source

    sources = [(path, read_source(path, importer.name_of(path))) for path in map(Path.expanduser, paths)]
    client, repository = connect(project, sending=True), Repository(checkout_root())
    say(f"For {client.destination()}:")
    totals: Counter[str] = Counter()
    preview = Preview()
    for path, source in sources:
        importer.leave_out_known(client, repository, source)
        totals += importer.show_preview(client, path, source, preview)
    say(f"{totals['new']:,} new, {totals['known']:,} already known, {totals['error']:,} refused.")
    has_news = totals["new"] or any(source.resources or source.tags for _, source in sources)
    # Known items are sent too, as some may not be nominated yet.
    if not dry_run and (has_news or totals):
        if has_news and not yes:
            _ask(totals["new"])
        totals = sum((importer.store(client, repository, *source) for source in sources), Counter[str]())
        say(f"Imported and nominated {count(totals['new'], 'item')}.")
        if totals["new"]:
            say("Agents get each once it is approved in the review queue.")
    if totals["error"]:
        raise typer.Exit(1)


def _ask(new: int) -> None:
    say(
        "Reviewers will see them. Each that resembles a known item costs one short call to the default model."
    )
    if not agrees(f"Import and nominate {count(new, 'item')}?"):
        warn("Nothing was imported. Pass --yes to import without being asked.")
        raise typer.Exit(1)
