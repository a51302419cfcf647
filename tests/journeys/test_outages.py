"""What `benchmarks/faults.py` uncovered, each on its own."""

import errno
import sqlite3
import sys
from contextlib import closing
from unittest.mock import Mock

import pytest
from django.conf import settings
from django.db import OperationalError, connection
from django.db.utils import ConnectionHandler
from environ import Env
from kombu import Connection

from core import full_disk, jobs
from core.errors import Unavailable
from core.models import Job
from gleanwell import supervisor
from tests.people import settle
from tests.team import Postgres


@pytest.mark.parametrize(
    "error", [OperationalError("database or disk is full"), OSError(errno.ENOSPC, "No space left on device")]
)
def test_a_page_says_to_try_again_while_the_database_is_away_or_the_disk_is_full(admin, monkeypatch, error):
    admin.browser.raise_request_exception = False
    monkeypatch.setattr("django.contrib.auth.get_user", Mock(side_effect=error))
    assert "Try again" in admin.page("overview", expect=503)


@pytest.mark.team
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


def fill_up():
    """Fails as the database does when its disk is full."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("DO $$ BEGIN RAISE disk_full; END $$")
    with connection.wrap_database_errors, closing(sqlite3.connect(":memory:")) as small:
        small.executescript("PRAGMA max_page_count=1; CREATE TABLE more (x)")


def test_a_full_disk_stops_the_spending_and_is_blamed_on_no_run(admin, model, monkeypatch):
    monkeypatch.setattr(full_disk, "_until", float("-inf"))
    admin.start_extracting()
    for number in range(3):
        admin.say(f"Is number {number} up?")
    with monkeypatch.context() as patch:
        patch.setattr("core.spending.spend", lambda *arguments, **options: fill_up())
        settle()
    assert len(model.requests) == 1 and not Job.objects.filter(crashes__gt=0)
    full_disk._until -= full_disk.SHORTEST_REST_SECONDS
    jobs.wake()
    settle()
    assert [run["status"] for run in admin.list("runs")] == ["empty"] * 3


@pytest.mark.skipif(not settings.CELERY_BROKER_URL.startswith("sqla"), reason="Another broker is set")
@pytest.mark.filterwarnings("ignore:The ``noload`` loader")
def test_the_laptops_broker_can_be_reconnected_to_many_times_over():
    options = settings.CELERY_BROKER_TRANSPORT_OPTIONS | {"pool_timeout": 0.1}
    abandoned = [Connection(settings.CELERY_BROKER_URL, transport_options=options) for _ in range(30)]
    assert {one.default_channel.queue_declare("celery").message_count for one in abandoned} == {0}
