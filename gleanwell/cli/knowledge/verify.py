"""`gleanwell knowledge verify`."""

from pathlib import Path
from typing import Annotated

import typer

from core.errors import Invalid
from gleanwell.cli.knowledge.folder import FolderOption, using_folder
from gleanwell.cli.output import count, say, shown_path, warn


def verify(
    path: Annotated[Path | None, typer.Argument(help="A pulled folder, or an export.")] = None,
    directory: FolderOption = None,
    key: Annotated[str, typer.Option(help="The project's key, in place of the pinned one.")] = "",
) -> None:
    """Check signatures, with no server. Names whatever was changed, and then exits 1."""
    from knowledge.mirror.verify import verify_folder
    from review.export.verifying import verify_export

    with using_folder(path or directory) as place:
        is_export = place.is_file()
        report = (verify_export if is_export else verify_folder)(place, key)
    for name, fault in report.faults.items():
        say(f"{name if is_export else shown_path(place / name)}: {fault}")
    if report.faults:
        warn(f"{shown_path(place)} does not verify: {count(len(report.faults), 'fault')}.")
        raise typer.Exit(1)
    if not report.is_pinned:
        unknown = f"This machine has not pinned the key that signed it, {report.key}."
        advice = "Compare that with the project's Settings > Keys, and pass it as --key."
        # A checkout vouches for the key that was committed with it. Nothing vouches for a loose file's.
        if is_export:
            raise Invalid(f"{unknown} {advice}", code="unknown_key")
        warn(f"{unknown} It was pinned in the folder itself. {advice}")
    say(f"{shown_path(place)}: {count(report.sound, 'item')} verified against {report.key}.")
