"""`gleanwell knowledge pull`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from core.errors import Invalid
from gleanwell.checkout.git import checkout_root
from gleanwell.cli.client import ProjectOption, connect
from gleanwell.cli.knowledge.folder import FolderOption, using_folder
from gleanwell.cli.output import count, say, shown_path, warn

if TYPE_CHECKING:
    from knowledge.mirror.pull import Plan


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
    from gleanwell.cli.knowledge.puller import Puller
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
    # An item from a fast clock only needs time.
    has_bad_item = any(problem.code != "future_timestamp" for _, problem in plan.waiting)
    if has_bad_item or (check and (differs or has_stale_skills)):
        raise typer.Exit(1)


def _report(folder: Path, plan: "Plan", check: bool) -> bool:
    """Whether the folder differed."""
    _warn_of_kept(folder, plan)
    for item, problem in plan.waiting:
        warn(f"Waiting: item {item.id} was not pulled, and the next pull tries it again. {problem.detail}")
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

    originals = (str(entry.proof.get("original_claim_id")) for entry in plan.manifest.items.values())
    found, served = False, [*plan.claim_ids, *originals]
    for skill in skills.installed(checkout_root()):
        if skill.project == plan.manifest.project and (gone := skill.count_withdrawn(served)):
            found = True
            say(
                f"Outdated skill: {shown_path(skill.path)} holds {count(gone, 'item')} since withdrawn or reworded. "
                f"Run `gleanwell packs refresh {skill.pack_id}` and install the result, or delete the skill."
            )
    return found
