"""Commands for the server's own machine."""

from typing import Annotated, Literal

import typer

from core.errors import Unavailable
from gleanwell.cli.output import say

app = typer.Typer()
token = typer.Typer(help="Make API tokens.", no_args_is_help=True)
app.add_typer(token, name="token")

Process = Annotated[
    Literal["web", "worker", "scheduler"], typer.Argument(help="Which of the server's processes.")
]


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8750,
    demo: Annotated[bool, typer.Option("--demo", help="Add a project with sample conversations.")] = False,
) -> None:
    """Migrate, then run the web server, worker and scheduler."""
    from gleanwell import supervisor

    supervisor.serve(host, port, demo=demo)


@app.command()
def run(
    process: Process,
    host: Annotated[str, typer.Option(help="The address that web listens on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port that web listens on.")] = 8750,
) -> None:
    """Migrate, then run one process of a team's server. Run one scheduler, and any number of the others."""
    from gleanwell import standalone

    standalone.run(process, host, port)


@app.command()
def alive(process: Process) -> None:
    """For a container's health check: exit 0 if such a process on this machine is at work, else 1.

    It must have reached the database in the last 30 seconds, and a worker must be connected to the broker.
    This reads only a file in the data folder.
    """
    from core.monitoring.alive import is_alive

    if not is_alive(process):
        raise Unavailable(f"No {process} process on this machine is at work. `gleanwell doctor` may say why.")


@app.command(
    add_help_option=False, context_settings={"allow_extra_args": True, "ignore_unknown_options": True}
)
def manage(context: typer.Context) -> None:
    """Run a Django management command."""
    from gleanwell import management

    management.manage(context.args)


@app.command()
def link(user: Annotated[str, typer.Option(help="Default: the instance's administrator.")] = "") -> None:
    """Print a new one-time sign-in link."""
    _open_database()
    from core.actions import accounts

    person = accounts.get_user(user) if user else accounts.ensure_administrator()
    say(accounts.create_sign_in_link(person))


@token.command()
def create(
    project: Annotated[str, typer.Option(help="Created if new.")],
    user: Annotated[str, typer.Option(help="Created if new.")],
    role: Annotated[str, typer.Option(help="ingest, reader, contributor, reviewer or admin.")],
) -> None:
    """Print a new token, and nothing else."""
    _open_database()
    from core.actions.tokens import grant_token

    say(grant_token(project, user, role))


def _open_database() -> None:
    from gleanwell.management import migrate, start_django

    start_django()
    migrate()
