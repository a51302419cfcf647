"""Every command. Each module imports what is slow inside its commands, so that all of them start quickly."""

import typer

from gleanwell.cli import (
    bringing,
    connect,
    datasets,
    goals,
    knowledge,
    login,
    memory,
    packs,
    resources,
    server,
    sharing,
    skills,
    traces,
)

app = typer.Typer(
    help="Turns the corrections people give their AI agents into reviewed, reusable knowledge.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(server.app)
app.add_typer(login.app)
app.add_typer(traces.app, name="traces")
app.add_typer(connect.app)
app.add_typer(goals.app, name="goals")
knowledge.app.add_typer(sharing.app)
knowledge.app.add_typer(bringing.app)
app.add_typer(knowledge.app, name="knowledge")
app.add_typer(packs.app, name="packs")
app.add_typer(datasets.app, name="datasets")
app.add_typer(memory.app)
app.add_typer(resources.app, name="resources")
app.add_typer(skills.app, name="skills")
