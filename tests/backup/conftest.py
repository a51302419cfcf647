import uuid

import psycopg
import pytest

from tests.backup.places import Place
from tests.team import Postgres


@pytest.fixture(scope="session")
def cluster():
    with Postgres(options=["fsync=off"]) as running:
        yield running


@pytest.fixture
def laptop(tmp_path):
    return Place(tmp_path / "laptop")


@pytest.fixture
def team(cluster, tmp_path):
    """An empty database that an ordinary role owns, and a secret key of its own."""
    name = f"team_{uuid.uuid4().hex}"
    with psycopg.connect(cluster.url, autocommit=True) as connection:
        connection.execute(f"CREATE ROLE {name} LOGIN")
        connection.execute(f"CREATE DATABASE {name} OWNER {name}")
    url = f"postgres://{name}@127.0.0.1:{cluster.port}/{name}"
    return Place(tmp_path / "team", DATABASE_URL=url, GLEANWELL_SECRET_KEY=name * 2)
