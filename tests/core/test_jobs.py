from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from core import clock, jobs
from core.jobs import Priority
from core.models import Job

done = []


def run(subject):
    if subject == "crash":
        raise RuntimeError
    if subject == "wait":
        raise jobs.Later(60)
    done.append(subject)


HANDLER = jobs.Handler(run, lambda subject, reason: done.append(reason))


@pytest.fixture(autouse=True)
def handler(db, monkeypatch):
    monkeypatch.setattr(jobs, "TEST_HANDLER", HANDLER, raising=False)
    done.clear()


def add(subject, priority=Priority.LIVE, **fields):
    jobs.enqueue([jobs.new_job("core.jobs.TEST_HANDLER", subject, priority, **fields)])


def lease(subject, seconds):
    Job.objects.filter(subject=subject).update(
        lease="0" * 32, lease_until=timezone.now() + timedelta(seconds=seconds)
    )


def test_urgent_jobs_go_first_and_each_runs_once():
    add("bulk", Priority.BULK)
    add("live")
    add("live")
    jobs.work()
    assert done == ["live", "bulk"] and not Job.objects.exists()


@pytest.fixture
def watch(monkeypatch):
    """Has the scheduler look at the leases every so many seconds."""
    passed = SimpleNamespace(seconds=0)
    monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=lambda: passed.seconds))
    monkeypatch.setattr(jobs, "_stopwatch", clock.Stopwatch())
    monkeypatch.setattr(jobs, "_watched", {})

    def watch(*gaps):
        for gap in gaps:
            passed.seconds += gap
            jobs.release_expired()

    return watch


@pytest.mark.parametrize(("lease_seconds", "turns"), [(-1, 4), (10, 9), (365 * 86_400, 9)])
def test_a_dead_workers_job_is_taken_over_whatever_the_clock_said_of_its_lease(watch, lease_seconds, turns):
    add("one")
    lease("one", lease_seconds)
    watch(*[2] * (turns - 1))
    jobs.work()
    assert done == []
    watch(2)
    assert jobs.take_unannounced() == [Job.objects.get().id]
    jobs.work()
    assert done == ["one"]


def test_a_worker_that_slept_with_the_scheduler_has_time_to_renew_its_lease(watch, monkeypatch):
    add("one")
    lease("one", 15)
    watch(2, 2)
    later = timezone.now() + timedelta(seconds=60)
    monkeypatch.setattr(timezone, "now", lambda: later)
    watch(60, 2, 2)
    assert Job.objects.get().lease
    lease("one", 15)
    watch(2, 2, 2)
    assert Job.objects.get().lease


def test_a_worker_that_lost_its_lease_does_not_start_the_same_job_beside_itself(monkeypatch):
    def stall(subject):
        done.append(subject)
        if len(done) == 1:
            Job.objects.update(lease=None)
            jobs.work()
            done.append("finished")

    monkeypatch.setattr(jobs, "TEST_HANDLER", jobs.Handler(stall))
    add("one")
    jobs.work()
    assert done[:2] == ["one", "finished"]


def test_a_busy_lane_holds_up_only_its_own_jobs():
    for subject, lane in [("running", "slow"), ("behind", "slow"), ("free", "")]:
        add(subject, lane=lane)
    lease("running", 10)
    jobs.work()
    assert done == ["free"]


def test_a_group_waits_together():
    for subject, group in [("wait", "stuck"), ("behind", "stuck"), ("free", "")]:
        add(subject, group=group)
    jobs.work()
    assert done == ["free"]


def test_a_job_that_keeps_crashing_is_given_up_with_a_reason():
    add("crash")
    for _ in range(jobs.MOST_CRASHES + 1):
        jobs.wake()
        jobs.work()
    assert "crashed" in done[0] and not Job.objects.exists()
