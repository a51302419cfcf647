"""`gleanwell commands`: what agents have run."""

from typing import Annotated

import typer

from core.marks import DELIVERED
from gleanwell.cli.client import ProjectOption, connect
from gleanwell.cli.output import JsonOption, count, say, say_json

app = typer.Typer()


@app.command(context_settings={"ignore_unknown_options": True})
def commands(
    query: Annotated[
        list[str] | None, typer.Argument(help="Such as: what ran the integration tests?")
    ] = None,
    outcome: Annotated[str, typer.Option(help="Only success, or only failure.")] = "",
    limit: Annotated[int, typer.Option(min=1, max=200, help="The most commands to show.")] = 20,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Search the commands that your agents ran."""
    found = connect(project).get("commands", q=" ".join(query or ()), outcome=outcome, limit=limit)["results"]
    if as_json:
        say_json([{"source": DELIVERED, **one} for one in found])
        return
    say(f"[{DELIVERED}] {count(len(found), 'command') if found else 'Nothing'} found.")
    for one in found:
        facts = [one["outcome"], one["created_at"][:10], one["folder"], one["purpose"]]
        say(f"\n{one['command']}\n  {', '.join(filter(None, facts))}")
