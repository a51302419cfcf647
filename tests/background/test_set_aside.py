"""A row that fails stops only itself. Each fault is planted in a step that the sweep takes for one row."""

import errno
import sqlite3
from io import StringIO

import psycopg
import pytest
from django.core.management import call_command
from django.db import DataError, OperationalError, connection

from core import jobs, outages
from core.models import Job
from extraction.actions import backfills, scheduling
from gleanwell.monitoring.doctor import background
from knowledge import vectors
from knowledge.models import Embedding
from memory import tool_calls
from memory.models import Command
from recurrence.actions import counting
from review.actions import nominating
from tests.background.sweeping import failing, sweep_all
from workbench import figures

BAD = "kumquat"


def work_in(person, word):
    call = {"id": "1", "function": {"name": "bash", "arguments": f'{{"command": "make {word}"}}'}}
    messages = [
        {"role": "user", "content": f"Always build the {word} first."},
        {"role": "assistant", "tool_calls": [call]},
    ]
    person.post("conversations", {"external_id": word, "messages": messages})


def plant(monkeypatch, module, name, is_bad, error=None):
    real = getattr(module, name)

    def step(*arguments):
        if is_bad(*arguments):
            raise error or ValueError(f"Could not read {BAD}")
        return real(*arguments)

    monkeypatch.setattr(module, name, step)
    return lambda: monkeypatch.setattr(module, name, real)


def state_of(person):
    project = person.actor.project
    return {
        "commands": Command.objects.filter(project=project).count(),
        "queued": len(person.queue()),
        "vectors": Embedding.objects.filter(claim__item__project=project).count(),
        "uncounted": project.items.exclude(recount_at=None).count(),
    }


def whole(count):
    return {"commands": count, "queued": count, "vectors": count, "uncounted": 0}


FAULTS = {
    "commands": (tool_calls, "call_in", lambda text: BAD in text),
    "extraction": (scheduling, "start_runs", lambda runs: any(BAD in run.conversation.title for run in runs)),
    "nomination": (nominating, "open_promotion", lambda item, *_: BAD in item.claim.content),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_row_is_set_aside_and_shown_and_can_be_tried_again(admin, outsider, model, monkeypatch, fault):
    mend = plant(monkeypatch, *FAULTS[fault])
    for person, words in ((admin, ["apple", BAD, "pear"]), (outsider, ["plum"])):
        person.start_extracting()
        for word in words:
            work_in(person, word)
    sweep_all()
    assert state_of(outsider) == whole(1)
    assert sorted(state_of(admin).values())[1] == 2 and len(failing()) == 1
    finding = background.set_aside()
    assert finding.status == "warning" and "ValueError" in finding.detail and BAD not in finding.detail

    mend()
    call_command("retry_jobs", stdout=StringIO())
    sweep_all()
    assert state_of(admin) == whole(3) and background.set_aside().status == "ok"


def test_a_project_that_fails_everywhere_holds_up_no_other(admin, outsider, model, monkeypatch):
    broken = admin.actor.project
    plant(monkeypatch, backfills, "_feed", lambda backfill: backfill.goal.project == broken)
    plant(monkeypatch, counting, "_recount", lambda item, _: item.project == broken)
    plant(monkeypatch, vectors, "_embed", lambda project, *_: project == broken)
    plant(monkeypatch, figures, "_count", lambda project: project == broken)
    monkeypatch.setattr(figures, "LARGE", 0)
    for person in (admin, outsider):
        person.publish("Use pnpm here.")
        person.actor.project.items.update(recount_at=broken.created_at)
        work_in(person, "plum")
        backfill = person.post(f"goals/{person.add_goal()}/backfills")["id"]
    sweep_all()
    assert outsider.get(f"backfills/{backfill}")["status"] == "done"
    assert state_of(outsider) == whole(1) | {"vectors": 2}
    assert len({handler for handler, _ in failing()}) == 4


def test_a_row_that_keeps_failing_is_tried_once_an_hour_and_not_by_the_sweep(admin, model, monkeypatch):
    tries = []
    plant(monkeypatch, nominating, "open_promotion", lambda *_: not tries.append(1))
    admin.start_extracting()
    work_in(admin, BAD)
    sweep_all()
    for _ in range(jobs.MOST_CRASHES):
        jobs.wake()
        sweep_all(1)
    assert len(tries) == jobs.MOST_CRASHES
    assert (Job.objects.get().due_at - admin.actor.project.created_at).seconds >= jobs.SET_ASIDE_SECONDS
    jobs.wake()
    sweep_all(1)
    assert len(tries) == jobs.MOST_CRASHES + 1 and failing()


def from_driver(error, cause):
    error.__cause__ = cause
    return error


def sqlite_error(code):
    cause = sqlite3.OperationalError()
    cause.sqlite_errorcode = code
    return from_driver(OperationalError(), cause)


OUTAGES = [
    OSError(errno.ENOSPC, "No space left on device"),
    sqlite_error(sqlite3.SQLITE_FULL),
    sqlite_error(sqlite3.SQLITE_BUSY_SNAPSHOT),
    from_driver(OperationalError(), psycopg.OperationalError("the connection is closed")),
    from_driver(OperationalError(), psycopg.errors.AdminShutdown()),
]


@pytest.mark.parametrize("error", OUTAGES)
def test_an_outage_sets_nothing_aside(admin, monkeypatch, error):
    monkeypatch.setattr(jobs.full_disk, "rest", lambda: None)
    plant(monkeypatch, tool_calls, "call_in", bool, error)
    work_in(admin, "plum")
    sweep_all(1)
    assert list(Job.objects.values_list("subject", "crashes", "failure")) == [("commands", 0, "")]


@pytest.mark.django_db(transaction=False)
def test_a_statement_that_is_too_much_for_the_database_is_no_outage():
    too_much = "zeroblob(2000000000)" if connection.vendor == "sqlite" else "repeat('x', 2000000000)"
    with pytest.raises((DataError, OperationalError)) as raised, connection.cursor() as cursor:
        cursor.execute(f"SELECT {too_much}")
    assert not outages.caused(raised.value)
