"""`gleanwell run`: one of the server's processes, for a container or a service manager to keep alive."""

from django.db import connection

from core import environment
from core.environment.parsing import Variable
from core.errors import Invalid
from gleanwell import processes
from gleanwell.management import migrate, start_django
from gleanwell.supervisor import check_port

# Each defaults to a file in the data folder, which processes on different machines do not share.
SHARED: tuple[Variable, ...] = (environment.DATABASE_URL, environment.BROKER_URL, environment.SECRET_KEY)


def run(name: str, host: str, port: int) -> None:
    if missing := [variable.name for variable in SHARED if not variable.read()]:
        raise Invalid(
            f"Set {', '.join(missing)} to the same for every process."
            " To run everything on one machine with no set-up, use `gleanwell serve`."
        )
    if name == "web":
        check_port(host, port)
    start_django()
    migrate()
    connection.close()
    if name == "web":
        processes.web(host, str(port))
    else:
        processes.PROCESSES[name]()
