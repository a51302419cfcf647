from datetime import timedelta

import pytest
from django.utils import timezone

from core import jobs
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


def test_a_dead_workers_job_is_taken_over_only_once_its_lease_ends():
    add("one")
    lease("one", 10)
    jobs.release_expired()
    jobs.work()
    assert done == []
    lease("one", -1)
    jobs.release_expired()
    assert jobs.take_unannounced() == [Job.objects.get().id]
    jobs.work()
    assert done == ["one"]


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
