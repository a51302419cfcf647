"""Every page, API route and MCP tool in the small and the large project: python -m benchmarks.scale_routes FOLDER

The requests are those of tests/routes.txt and the crowd's own pages, each made by the least and the most able person
who may. They go through Django's whole stack but no socket, and each is rolled back, so no time includes a commit.
"""

import logging
import re
import time
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from benchmarks.seeding import arguments, catch_up, copies, notes_of, process_inside
from benchmarks.timing import Comparison, Lap
from tests.fake_model import FakeModel
from tests.scripted import Extractor

# These send the whole project, so one person asks for them.
WHOLE = ("/api/v1/export", "/api/v1/snapshot")


@dataclass
class Inside:
    """What the process that serves one project holds."""

    stage = None
    requests = None


def prepare(notes: dict, model_url: str) -> list[str]:
    """Gives the name of each request."""
    from django.conf import settings
    from django.utils import timezone

    # For the web process's setting of the garbage collector.
    import gleanwell.asgi  # noqa: F401
    from core.actions.endpoints import save_endpoint
    from extraction import queries
    from extraction.models import Backfill
    from knowledge.search import meaning_of
    from packs.trials.models import Task
    from tests.people import Person
    from tests.routes import Call, calls
    from tests.stage import ROLES, Stage

    logging.disable(logging.WARNING)
    # The stage's own conversations take the large project just past what one backfill may have.
    queries.MOST_CONVERSATIONS *= 2
    people = {name: Person("acme", name, role) for name, role in ROLES.items()}
    people |= {"signed-out": None, "outsider": Person("elsewhere", "outsider", "admin")}
    for person in filter(None, people.values()):
        person.get("me")
    administrator = people["administrator"].actor
    save_endpoint(administrator.user, name="spare", base_url=model_url, model="m", api_key="")
    catch_up()
    # Only now, so that it is there to be cancelled and has read nothing.
    Backfill.objects.filter(id=notes["names"]["backfill"]).update(status=Backfill.Status.RUNNING)
    Task.objects.exclude(lease=None).update(lease_until=timezone.now() + timedelta(hours=1))
    meaning_of(administrator.project, "ready")
    cookie = settings.SESSION_COOKIE_NAME
    sessions = {name: f"{cookie}={one.browser.cookies[cookie].value}" for name, one in people.items() if one}
    Inside.stage = Stage(people, notes["names"] | {"model_url": model_url}, sessions)
    pages = [Call(f"page: {name}", ["administrator"], "GET", path, None) for name, path in _paths(notes)]
    Inside.requests = {
        f"{call.line} as {who}": (call, who)
        for call in [*pages, *calls(Inside.stage)]
        for members in [[who for who in call.allowed if who not in ("signed-out", "outsider")]]
        for who in members[: not call.path.startswith(WHOLE)] + members[-1:]
    }
    return list(Inside.requests)


def lap(name: str) -> Lap:
    from django.db import connection, transaction

    from tests.routes import send

    statements = []

    def count(execute, sql, *rest):
        statements.append(sql)
        return execute(sql, *rest)

    with transaction.atomic(), connection.execute_wrapper(count):
        started = time.perf_counter()
        response = send(Inside.stage, *Inside.requests[name])
        size = sum(map(len, response))
        seconds = time.perf_counter() - started
        transaction.set_rollback(True)
    refused = f"status {response.status_code}" if response.status_code >= 400 else ""
    return Lap(seconds, refused, f"{len(statements)} queries, {size / 1000:.0f} kB")


def _paths(notes: dict) -> list[tuple[str, str]]:
    return [(name, f"/p/acme/{path}") for name, path in notes["pages"].items()]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the requests to time")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    comparison = Comparison(options.rounds)
    with FakeModel(Extractor()) as model, copies(options, model) as servers, ExitStack() as stack:
        sides = [stack.enter_context(process_inside(server)) for server in servers]
        prepared = [
            side.submit(prepare, notes_of(server), model.url)
            for side, server in zip(sides, servers, strict=True)
        ]
        names, _ = (one.result() for one in prepared)
        for name in filter(re.compile(options.only).search, names):
            comparison.time(name, *(partial(_ask, side, name) for side in sides))
    comparison.summarise()


def _ask(side, name: str) -> Lap:
    return side.submit(lap, name).result()


if __name__ == "__main__":
    main()
