from datetime import timedelta

from django.utils import timezone

from core import jobs
from core.models import EndpointHealth, Job
from extraction.actions import running
from tests.fake_model import Answer
from tests.people import settle


def test_a_run_retried_the_moment_it_fails_is_read_again(admin, model, monkeypatch):
    finish = running._finish

    def then_retry(run, status, reason):
        finish(run, status, reason)
        if status == "failed":
            admin.post(f"runs/{run.id}/retries")

    monkeypatch.setattr(running, "_finish", then_retry)
    model.script = ["Bananas.", "Bananas."]
    admin.start_extracting()
    admin.say("Always use pnpm in this repository.")
    settle()
    assert [run["status"] for run in admin.list("runs")] == ["produced"]


def backfill_of(admin, *texts):
    for text in texts:
        admin.say(text)
    return admin.post(f"goals/{admin.add_goal()}/backfills")["id"]


def test_conversations_that_the_endpoint_fails_on_hold_up_no_others(admin, model):
    extract = model.respond
    model.respond = lambda request: Answer("Oops", 500) if "poison" in str(request) else extract(request)
    backfill = backfill_of(admin, "Some poison.", "More poison.", "Is it up?", "Is it down?")
    settle()
    assert admin.get(f"backfills/{backfill}")["processed"] == 2
    for _ in range(running.MOST_ATTEMPTS):
        jobs.wake()
        settle()
    ended = admin.get(f"backfills/{backfill}")
    assert (ended["status"], ended["processed"], ended["failed"]) == ("done", 4, 2)


def test_an_endpoint_that_is_down_is_left_alone_for_longer_and_longer_and_fails_no_run(admin, model):
    extract, model.respond = model.respond, Answer("Down", 503)
    backfill = backfill_of(admin, *(f"Question {number}?" for number in range(12)))
    settle()
    assert len(model.requests) == 3
    for _ in range(running.MOST_ATTEMPTS + 1):
        EndpointHealth.objects.update(retry_at=None)
        jobs.wake()
        settle()
    assert len(set(model.prompts)) == len(model.requests) == 10
    assert Job.objects.earliest("due_at").due_at > timezone.now() + timedelta(seconds=20)

    model.respond = extract
    EndpointHealth.objects.update(retry_at=None)
    jobs.wake()
    settle()
    ended = admin.get(f"backfills/{backfill}")
    assert (ended["status"], ended["processed"], ended["failed"]) == ("done", 12, 0)


def test_a_rate_limit_that_names_no_time_still_slows_every_run(admin, model):
    model.script = [Answer("Slow down", 429)]
    backfill_of(admin, "One?", "Two?")
    settle()
    assert len(model.requests) == 1
