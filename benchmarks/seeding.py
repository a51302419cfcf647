"""The small and the large project that the benchmarks of scale run on: python -m benchmarks.seeding FOLDER [--postgres]

Each is the project of tests.stage, which has an object for every route, filled up by tests.crowd. FOLDER keeps them,
and each benchmark works on a copy.
"""

import argparse
import json
import multiprocessing
import os
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx2
import numpy as np
import psycopg

from gleanwell.management import migrate, start_django
from tests.fake_model import FakeModel
from tests.real_server import Server
from tests.scripted import Extractor
from tests.team import Postgres

# Conversations, and items. There are ten servings for each.
SIZES = {"small": 100, "large": 100_000}
PROJECT = "acme"
BATCH = 2000
# The ids that the stage's objects and the crowd's pages have.
NOTES = "seeded.json"


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite")
    return parser


@contextmanager
def copies(options: argparse.Namespace, model: FakeModel, sizes=tuple(SIZES)) -> Iterator[list[Server]]:
    """For each size, a server that is not yet started."""
    with ExitStack() as stack:
        scratch, servers = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=options.folder))), []
        cluster = options.postgres and stack.enter_context(Postgres(options.folder / "cluster"))
        for size in sizes:
            shutil.copytree(_folder(options, size), scratch / size)
            database = {}
            if cluster:
                _execute(cluster, f"DROP DATABASE IF EXISTS {size}_copy")
                _execute(cluster, f"CREATE DATABASE {size}_copy TEMPLATE {size} STRATEGY FILE_COPY")
                database = _database(cluster, f"{size}_copy")
            servers.append(Server(scratch / size, model, **database))
            stack.callback(servers[-1].kill)
        # Or the copies would be written out while something is timed.
        os.sync()
        yield servers


def notes_of(server: Server) -> dict:
    return json.loads((server.folder / NOTES).read_text())


def signed_in(server: Server) -> httpx2.Client:
    """For the project's pages, as its administrator."""
    client = httpx2.Client(base_url=f"{server.url}/p/{PROJECT}/", trust_env=False, timeout=60)
    client.get(server.run("link", "--user", "administrator").stdout.strip())
    return client


def process_inside(server: Server) -> ProcessPoolExecutor:
    """Runs functions with Django started on the server's database."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _enter, (server.env,))


@contextmanager
def seeded_server(folder: Path, texts: list[str], vectors: np.ndarray) -> Iterator[tuple[Server, str]]:
    """For the benchmarks of search: a server, not yet started, with an approved item for each text, and a token."""
    folder.mkdir(parents=True, exist_ok=True)
    server = Server(folder.resolve())
    _enter(server.env)
    from tests.crowd import Crowd
    from tests.people import Person

    owner = Person(PROJECT, "owner", "admin")
    crowd = Crowd(owner.actor, fates=["approved"])
    for start in range(crowd.project.items.count(), len(texts), BATCH):
        batch = texts[start : start + BATCH]
        crowd.add_items(len(batch), batch, vectors[start:])
    try:
        yield server, owner.token
    finally:
        server.kill()


def catch_up() -> None:
    """Twice, as some sweeps look for what others have written."""
    from core import jobs
    from gleanwell.scheduler import SWEEPS, announce_jobs

    for _ in range(2):
        for sweep in SWEEPS.keys() - {announce_jobs}:
            sweep()
        jobs.work()


def _enter(environment: dict[str, str]) -> None:
    os.environ.update(environment, GLEANWELL_ALLOWED_HOSTS="testserver", GLEANWELL_IDLE_SECONDS="0")
    start_django()
    migrate()


def _set_stage(model_url: str) -> dict[str, str]:
    from core.models import Endpoint, Job
    from extraction.models import Backfill
    from tests.stage import set_stage
    from workbench.models import Digest

    names = set_stage(argparse.Namespace(url=model_url)).names
    # Nothing may be left that would call this run's fake model, or read the crowd.
    for kind in (Endpoint, Digest, Job):
        kind.objects.all().delete()
    Backfill.objects.update(status=Backfill.Status.DONE)
    return {name: str(value) for name, value in names.items()}


def _fill(size: int) -> dict[str, str]:
    from django.db import connection

    from tests.crowd import Crowd, pages_of
    from tests.people import Person

    names = ["owner", "reviewer", *(f"member{number}" for number in range(7))]
    actor = Person(PROJECT, "administrator", "admin").actor
    teammates = [Person(PROJECT, name, "contributor").actor for name in names]
    crowd = Crowd(actor, teammates, goal=actor.project.goals.earliest("created_at"))
    for start in range(0, size, BATCH):
        crowd.add_items(min(size - start, BATCH))
    crowd.add_servings(10 * size)
    crowd.add_conversation(max(100, size // 20))
    crowd.add_disputes(max(5, size // 200))
    crowd.add_repeats(size // 10)
    crowd.add_gaps(max(5, size // 200))
    crowd.add_packs(max(5, size // 500))
    # What a running server's scheduler and worker would have kept up.
    catch_up()
    if connection.vendor == "postgresql":
        # As autovacuum would have, along the way.
        connection.cursor().execute("VACUUM ANALYZE")
    return pages_of(actor)


def _folder(options: argparse.Namespace, size: str) -> Path:
    return options.folder / f"{'postgres' if options.postgres else 'sqlite'}-{size}"


def _execute(cluster: Postgres, statement: str) -> None:
    with psycopg.connect(cluster.url, autocommit=True) as connection:
        connection.execute(statement)


def _database(cluster: Postgres, name: str) -> dict[str, str]:
    return {"DATABASE_URL": f"{cluster.url.rpartition('/')[0]}/{name}"}


def main() -> None:
    options = arguments(__doc__).parse_args()
    with ExitStack() as stack, FakeModel(Extractor()) as model:
        cluster = options.postgres and stack.enter_context(Postgres(options.folder / "cluster"))
        for size, count in SIZES.items():
            (folder := _folder(options, size)).mkdir(parents=True, exist_ok=True)
            if cluster:
                with suppress(psycopg.errors.DuplicateDatabase):
                    _execute(cluster, f"CREATE DATABASE {size}")
            with process_inside(
                Server(folder, model, **_database(cluster, size) if cluster else {})
            ) as inside:
                # A project that was filled before is only migrated.
                inside.submit(migrate).result()
                if not (folder / NOTES).exists():
                    names = inside.submit(_set_stage, model.url).result()
                    pages = inside.submit(_fill, count).result()
                    (folder / NOTES).write_text(json.dumps({"names": names, "pages": pages}))


if __name__ == "__main__":
    main()
