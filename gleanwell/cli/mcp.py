"""`gleanwell mcp`."""

from pathlib import Path
from typing import Annotated

import typer

from gleanwell.checkout.git import checkout_root
from gleanwell.cli.client import ProjectOption
from gleanwell.cli.credentials import Target, find_target

app = typer.Typer()


@app.command()
def mcp(
    project: ProjectOption = None,
    connection: Annotated[
        Path | None, typer.Option(hidden=True, help="The folder that `connect` made.")
    ] = None,
) -> None:
    """Serve MCP on standard input and output, for an agent to start."""
    from gleanwell.hooks import connections
    from gleanwell.mcp.stdio import serve

    connected = connections.enter(connection) if connection else None

    def target() -> Target:
        return connected.target() if connected else find_target(project, sending=True)

    serve(target, Path(connected.root) if connected else checkout_root())
