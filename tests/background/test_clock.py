"""The machine's clock is wrong for a while, or the machine was off. Only this process sees the false time."""

from datetime import datetime, timedelta
from io import StringIO
from types import SimpleNamespace

import pytest
from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.utils import timezone

from core import clock
from core.models import Job
from core.spending import spent_today
from gleanwell.monitoring.doctor import background
from knowledge.gaps.actions import note_gap
from knowledge.models import Gap
from packs.models import Pack
from tests.background.sweeping import sweep_all
from traces.models import Message, Source
from workbench import timekeeping

YEAR = timedelta(days=365)


class Machine:
    ahead = timedelta()
    seconds = 0

    def run(self, seconds):
        for _ in range(seconds // 3):
            self.seconds += 3
            timekeeping.watch_clock()
        sweep_all()

    def restart(self):
        timekeeping._readings.clear()


@pytest.fixture
def machine(db, monkeypatch):
    machine = Machine()

    class Shifted(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + machine.ahead + timedelta(seconds=machine.seconds)

    monkeypatch.setattr(timezone, "datetime", Shifted)
    monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=lambda: machine.seconds))
    monkeypatch.setattr(timekeeping, "_stopwatch", clock.Stopwatch())
    machine.run(3)
    return machine


@pytest.fixture
def kept(machine, admin):
    """Counts the rows of each kind that is deleted by age."""
    admin.call("put", "retention", {"days": 20, "include_unread": True})
    admin.say("The kumquat is ripe.")
    admin.post("packs", {"name": "Rules", "description": "Rules.", "item_ids": [admin.publish("Use pnpm.")]})
    note_gap(admin.actor, "office parking")
    admin.page("conversations")
    tables = (Message.objects.exclude(text=""), Pack.objects, Gap.objects, Source.objects, Session.objects)
    return lambda: [table.count() for table in tables]


@pytest.mark.parametrize("restarts", [False, True])
def test_a_clock_that_is_a_year_fast_for_a_while_erases_nothing(machine, kept, restarts):
    for machine.ahead in (timedelta(), YEAR, timedelta()):
        if restarts:
            machine.restart()
        machine.run(15)
        assert kept() == [1] * 5


def test_a_machine_that_was_off_for_months_deletes_what_is_old_after_some_minutes(machine, kept):
    machine.restart()
    machine.ahead = timedelta(days=200)
    machine.run(15)
    assert kept() == [1] * 5 and "Old data is deleted as of" in background.clock().detail
    machine.run(timekeeping.DOUBT_SECONDS + 15)
    assert kept() == [0] * 5


def test_a_slow_clock_neither_ages_what_is_stored_nor_what_arrives(machine, kept, admin):
    machine.ahead = -YEAR
    machine.run(15)
    admin.say("The plum is ripe.")
    assert background.clock().status == "warning"
    machine.ahead = timedelta()
    machine.run(15)
    assert kept()[0] == 2 and admin.actor.project.created_at > timezone.now() - timedelta(hours=1)


@pytest.mark.parametrize("ahead", [timedelta(hours=1), YEAR])
def test_nothing_begun_under_a_fast_clock_waits_for_that_time_to_come(machine, admin, model, settings, ahead):
    machine.ahead = ahead
    admin.start_extracting()
    admin.say("Always build the apple first.")
    machine.run(15)
    settings.IDLE_SECONDS = 10
    admin.say("Always build the pear first.")
    admin.write("Written under the fast clock.")
    tools = admin.add_goal("Tools")

    machine.ahead = timedelta()
    machine.run(3)
    assert spent_today(admin.actor.project) == 120 * len(model.requests) > 0
    admin.say("Always build the plum first.")
    machine.run(15)
    assert len(admin.queue()) == 4 and not Job.objects.exists()
    backfill = admin.post(f"goals/{tools}/backfills")["id"]
    machine.run(3)
    assert admin.get(f"backfills/{backfill}")["processed"] == 3


def test_a_wrong_time_that_came_to_be_trusted_is_reported_and_can_be_put_right(machine, admin, model):
    machine.ahead = YEAR
    machine.run(timekeeping.DOUBT_SECONDS + 30)
    admin.start_extracting()
    machine.ahead = timedelta()
    machine.run(3)
    assert "trust_clock" in background.clock().remedy
    call_command("trust_clock", stdout=StringIO())
    admin.say("Always build the plum first.")
    machine.run(3)
    assert len(admin.queue()) == 1 and background.clock().status == "ok"
