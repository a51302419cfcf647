"""Which pulled folder a command works on."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from core.errors import Invalid
from core.marks import KNOWLEDGE_FOLDER
from gleanwell.checkout.git import checkout_root

if TYPE_CHECKING:
    pass


FolderOption = Annotated[
    Path | None,
    typer.Option("--dir", file_okay=False, help=f"By default {KNOWLEDGE_FOLDER} at the top of the checkout."),
]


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
