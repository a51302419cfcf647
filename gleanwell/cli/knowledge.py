"""`gleanwell knowledge`: approved items as files, and search within them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from core.errors import Invalid
from core.marks import DELIVERED, KNOWLEDGE_FOLDER
from gleanwell.cli.checkout import checkout_root
from gleanwell.cli.client import ProjectOption, connect
from gleanwell.cli.output import count, say, say_json, warn

if TYPE_CHECKING:
    from knowledge.mirror.pull import Plan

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
        bool,
        typer.Option("--check", help="Write nothing. Exit 1 if a file or an installed skill is out of date."),
    ] = False,
    include_local: Annotated[
        bool,
        typer.Option("--include-local", help="Also your own unreviewed items, in a git-ignored subfolder."),
    ] = False,
    into: Annotated[
        list[Path] | None,
        typer.Option(dir_okay=False, help="Also keep one marked block in this file, such as AGENTS.md."),
    ] = None,
    budget: Annotated[int, typer.Option(min=150, max=100_000, help="The most tokens in that block.")] = 800,
    tag: Annotated[list[str] | None, typer.Option(help="Put only items with this tag in that block.")] = None,
    project: ProjectOption = None,
) -> None:
    """Write one Markdown file for each approved item, and an index."""
    from gleanwell.cli.pulling import Puller
    from knowledge.mirror import unreviewed
    from knowledge.mirror.documents import LOCAL

    if tag and not into:
        raise Invalid(
            "--tag narrows the block that --into writes. The folder always holds every approved item."
        )
    puller = Puller(connect(project), only_check=check)
    with using_folder(directory) as folder:
        plan = puller.approved(folder)
        differs = _report(folder, plan, check)
        if include_local:
            differs |= _report(folder / LOCAL, puller.unreviewed(folder), check)
        elif not check and (emptied := unreviewed.remove_local(folder)):
            _warn_of_kept(folder / LOCAL, emptied)
            say(
                f"Your unreviewed items left {shown_path(folder / LOCAL)}. Pass --include-local to have them."
            )
        for path in into or ():
            if puller.into(path.expanduser(), budget, tag or []):
                differs = True
                say(f"Out of date: {path}" if check else f"Wrote the marked block in {path}.")
        has_stale_skills = _report_skills(plan)
    if check and differs:
        warn("These differ from the approved knowledge. Run the same command without --check.")
    if check and (differs or has_stale_skills):
        raise typer.Exit(1)


def _report(folder: Path, plan: "Plan", check: bool) -> bool:
    """Whether the folder differed."""
    _warn_of_kept(folder, plan)
    differs = bool(plan.changes or plan.kept)
    if check and differs:
        for name, data in plan.changes.items():
            say(f"{'Withdrawn' if data is None else 'Out of date'}: {shown_path(folder / name)}")
    else:
        removed = sum(data is None for data in plan.changes.values())
        done = f"{count(len(plan.changes) - removed, 'file')} written, {removed:,} removed"
        items, outcome = count(len(plan.manifest.items), "item"), done if plan.changes else "no changes"
        say(f"{shown_path(folder)} holds {items} of {plan.manifest.project}: {outcome}.")
    return differs


def _warn_of_kept(folder: Path, plan: "Plan") -> None:
    for name, reason in plan.kept.items():
        warn(f"Left alone: {shown_path(folder / name)} {reason}.")


def _report_skills(plan: "Plan") -> bool:
    from knowledge.mirror import skills

    found = False
    for skill in skills.installed(checkout_root(Path.cwd())):
        if skill.project == plan.manifest.project and (gone := skill.count_withdrawn(plan.claim_ids)):
            found = True
            say(
                f"Outdated skill: {shown_path(skill.path)} holds {count(gone, 'item')} since withdrawn or reworded. "
                f"Run `gleanwell packs refresh {skill.pack_id}` and install the result, or delete the skill."
            )
    return found


# So that a query may be a flag, such as --no-verify.
@app.command(context_settings={"ignore_unknown_options": True})
def find(
    query: Annotated[list[str], typer.Argument(help="A task, a question or an identifier.")],
    directory: FolderOption = None,
    output: Annotated[Format, typer.Option("--format")] = Format.TEXT,
    limit: Annotated[int, typer.Option(min=1, help="The most items to show.")] = 5,
    tag: Annotated[list[str] | None, typer.Option(help="Only items with this tag. Can be repeated.")] = None,
    type: Annotated[str, typer.Option(help="Only items of this type.")] = "",
    tier: Annotated[str, typer.Option(help="Only items of this tier.")] = "",
    file: Annotated[list[str] | None, typer.Option(help="Rank items about this path higher.")] = None,
) -> None:
    """Search what was pulled. Needs no server."""
    from gleanwell.hooks.delivering import note_found
    from knowledge.index.labels import asked_for
    from knowledge.mirror import find as mirror

    with using_folder(directory) as folder:
        labels = asked_for(tier, type, tag or ())
        hits = mirror.find(folder, " ".join(query), limit=limit, notify=warn, labels=labels, files=file or ())
    note_found(checkout_root(Path.cwd()), [hit.entry.claim_id for hit in hits if hit.is_approved])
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
            say(f"\n## {title}\n{shown_path(hit.path)}\n\n{hit.content}")


@contextmanager
def using_folder(directory: Path | None) -> Iterator[Path]:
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


def shown_path(path: Path) -> str:
    """A path that opens from the working directory."""
    path = Path(os.path.realpath(path.parent), path.name)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
