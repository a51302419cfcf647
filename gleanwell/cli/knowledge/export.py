"""`gleanwell knowledge export`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from core.errors import Invalid
from core.files import file_errors, write_atomically
from gleanwell.cli.client import ProjectOption, connect
from gleanwell.cli.output import count, say


def export(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="Where to write the JSON.")],
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    project: ProjectOption = None,
) -> None:
    """Write the project's claims, quotes, endorsements and verdicts, with their signatures."""
    from core.signing import keys_in
    from knowledge.mirror import pins

    if file.exists() and not force:
        raise Invalid(f"{file} exists. Name another file, or pass --force.")
    client = connect(project)
    document = client.get("export")
    place = f"{client.target.url} {document['contents']['body']['project']}"
    pins.pin(place, keys_in(document["keys"])[-1])
    with file_errors("write", file):
        write_atomically(file, json.dumps(document, indent=1, ensure_ascii=False).encode(), mode=0o600)
    say(f"Wrote {count(len(document['items']), 'item')} to {file}.")
