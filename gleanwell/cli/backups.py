"""`gleanwell backup` and `gleanwell restore`, for the server's own machine."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from gleanwell.cli.output import count, say, warn

app = typer.Typer()


@app.command()
def backup(
    path: Annotated[str, typer.Argument(help="A new file, or a folder to put one in.")] = ".",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Write the database and its keys to one file. The server may be running."""
    _start()
    from workbench.backup.saving import back_up

    saved = back_up(Path(path), is_folder=path.endswith("/"), overwrite=overwrite)
    say(f"Backed up {count(saved.manifest.rows, 'row')} to {saved.path}")
    say("It holds every conversation and the secret key. Keep it as private as the server.")
    if saved.locked:
        warn(
            f"{count(saved.locked, 'stored secret')} had been sealed with another key, and will stay locked."
        )


@app.command()
def restore(
    path: Annotated[Path, typer.Argument(help="A file that `gleanwell backup` made.")],
    replace: Annotated[bool, typer.Option("--replace", help="Discard what the database holds now.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Only check that the file is whole.")] = False,
) -> None:
    """Fill the database from a backup, made on SQLite or PostgreSQL. Stop the server first."""
    _start()
    from core import environment
    from core.files import data_folder
    from gleanwell.management import migrate
    from workbench.backup import restoring, targets

    manifest = restoring.check(path) if check else restoring.restore(path, replace=replace)
    held = f"{count(manifest.rows, 'row')}, as of {manifest.made_at:%Y-%m-%d %H:%M} UTC"
    if check:
        say(f"{path} is whole: {held}, from Gleanwell {manifest.release}.")
    else:
        migrate()
        say(f"Restored {held}, into {targets.whereabouts()}.")
        if environment.DATABASE_URL.read() and not environment.SECRET_KEY.read():
            warn(
                f"Its keys are sealed with {data_folder() / 'secret.key'}."
                " A server with another data folder needs that file's content as GLEANWELL_SECRET_KEY."
            )


def _start() -> None:
    from gleanwell.management import start_django

    # As Ctrl-C does, so that no half-written file is left.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    start_django()
