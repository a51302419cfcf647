"""Runs every check that can run, whatever else is down."""

from collections.abc import Callable, Iterator
from functools import partial

from django.conf import settings
from django.db import DatabaseError

from core import endpoints
from core.errors import Problem
from gleanwell.monitoring.doctor import Finding, background, models, processes, storage

Check = Callable[[], Finding]


def examine() -> Iterator[tuple[str, Finding]]:
    database = _run(storage.database)
    yield "database", database

    def with_database(check: Check) -> Finding:
        return _run(check) if database.status == "ok" else Finding("skipped", "It needs the database.")

    yield "keys", with_database(storage.keys)
    yield "disk", _run(storage.disk)
    yield "broker", _run(processes.broker)
    alive = {kind: with_database(partial(processes.alive, kind)) for kind in ("web", "worker", "scheduler")}
    yield from alive.items()
    can_work = alive["worker"].status == alive["scheduler"].status == "ok"
    yield (
        "jobs",
        _run(processes.round_trip)
        if can_work
        else Finding("skipped", "It needs a worker and the scheduler."),
    )
    yield "set aside", with_database(background.set_aside)
    yield "clock", with_database(background.clock)
    chat = models.chat_on_record if database.status == "ok" else models.chat
    # A default model that the environment names can be tried without the database.
    yield "model", (_run if settings.LLM_BASE_URL else with_database)(partial(chat, endpoints.DEFAULT))
    for name in models.others_in_use() if database.status == "ok" else ():
        yield f"model {name}", _run(partial(chat, name))
    yield "embedding model", with_database(models.embedding)
    if settings.PUBLIC_URL:
        yield "public address", _run(processes.public_address)
    if settings.OIDC_ISSUER:
        yield "sign-on", _run(processes.provider)


def _run(check: Check) -> Finding:
    try:
        return check()
    except (Problem, DatabaseError, OSError) as error:
        return Finding("failed", str(error), "Put that right, and run this again.")
