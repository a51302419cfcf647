"""Every command. Each module imports what is slow inside its commands, so that all of them start quickly."""

from typing import Annotated

import typer

from gleanwell.cli import (
    backups,
    briefs,
    connect,
    datasets,
    doctor,
    erase,
    history,
    login,
    maintenance,
    mcp,
    packs,
    provenance,
    server,
    tags,
    trials,
)
from gleanwell.cli.goals.app import app as goals
from gleanwell.cli.knowledge.app import app as knowledge
from gleanwell.cli.output import say
from gleanwell.cli.resources.app import app as resources
from gleanwell.cli.skills.app import app as skills
from gleanwell.cli.traces.app import app as traces

app = typer.Typer(
    help="Turns the corrections people give their AI agents into reviewed, reusable knowledge.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"gleanwell {version('gleanwell')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


app.add_typer(server.app)
app.add_typer(doctor.app)
app.add_typer(backups.app)
app.add_typer(login.app)
app.add_typer(erase.app)
app.add_typer(traces, name="traces")
app.add_typer(connect.app)
app.add_typer(goals, name="goals")
app.add_typer(knowledge, name="knowledge")
app.add_typer(maintenance.app, name="maintenance")
packs.app.add_typer(provenance.for_packs)
packs.app.add_typer(trials.testing)
app.add_typer(packs.app, name="packs")
app.add_typer(provenance.app)
app.add_typer(briefs.app, name="briefs")
app.add_typer(trials.app, name="trials")
app.add_typer(datasets.app, name="datasets")
app.add_typer(mcp.app)
app.add_typer(history.app)
app.add_typer(tags.app, name="tags")
app.add_typer(resources, name="resources")
app.add_typer(skills, name="skills")
