"""What `benchmarks/faults.py` uncovered, each on its own."""

import errno
import sys
from unittest.mock import Mock

import pytest
from django.conf import settings
from django.db import OperationalError
from django.db.utils import ConnectionHandler
from environ import Env

from core.errors import Unavailable
from gleanwell import supervisor
from tests.team import INITDB, Postgres


@pytest.mark.parametrize(
    "error", [OperationalError("database or disk is full"), OSError(errno.ENOSPC, "No space left on device")]
)
def test_a_page_says_to_try_again_while_the_database_is_away_or_the_disk_is_full(admin, monkeypatch, error):
    admin.browser.raise_request_exception = False
    monkeypatch.setattr("django.contrib.auth.get_user", Mock(side_effect=error))
    assert "Try again" in admin.page("overview", expect=503)


@pytest.mark.skipif(not INITDB, reason="PostgreSQL's server is not installed")
def test_the_first_query_after_postgresql_restarts_works_however_many_connections_died(django_db_blocker):
    with Postgres(options=["fsync=off"]) as server, django_db_blocker.unblock():
        pooled = {"ENGINE": "core.postgres", "OPTIONS": {"pool": {"min_size": 12, "timeout": 5}}}
        databases = {"default": settings.DATABASES["default"], "own": Env.db_url_config(server.url) | pooled}
        database = ConnectionHandler(databases)["own"]
        try:
            database.pool.open(wait=True)
            server.stop("fast")
            server.start()
            assert database.cursor().execute("SELECT 1").fetchone() == (1,)
        finally:
            database.close()
            database.close_pool()


def failing_child(monkeypatch, has_worked):
    monkeypatch.setattr(sys, "executable", "false")
    monkeypatch.setattr(supervisor, "SHORT_LIFE_SECONDS", 0 if has_worked else 60)
    child = supervisor.Child("worker")
    for _ in range(2 * supervisor.MOST_SHORT_LIVES):
        child.process.wait()
        child.keep_running()
        monkeypatch.setattr(supervisor, "SHORT_LIFE_SECONDS", 60)
    return child


def test_serve_gives_up_on_a_process_that_has_never_worked(monkeypatch):
    with pytest.raises(Unavailable, match="keeps failing"):
        failing_child(monkeypatch, has_worked=False)


def test_serve_waits_for_a_process_that_has_worked_even_if_it_cannot_say_so(monkeypatch):
    monkeypatch.setattr(sys, "stderr", Mock(write=Mock(side_effect=OSError(errno.ENOSPC, "No space left"))))
    child = failing_child(monkeypatch, has_worked=True)
    failed = child.process
    child.restart_at -= supervisor.PAUSE_SECONDS
    child.keep_running()
    assert child.process is not failed
    child.process.wait()
