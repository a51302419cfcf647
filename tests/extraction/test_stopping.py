import pytest

from core.jobs import Later
from core.llm.chat import Chat
from extraction.actions.backfills import feed_backfills
from extraction.actions.running import perform
from extraction.models import Run
from tests.people import settle

LONG = [f"Question {number}? " + "Some more words. " * 600 for number in range(8)]


@pytest.mark.parametrize(
    ("path", "change", "status"),
    [
        ("backfills/{backfill}", {"status": "cancelled"}, "skipped"),
        ("goals/{goal}", {"status": "archived"}, "skipped"),
        ("goals/{goal}", {"status": "paused"}, "waiting"),
        ("settings", {"daily_token_cap": 1}, "waiting"),
    ],
)
def test_a_long_run_makes_no_further_call_once_told_to_stop(admin, model, monkeypatch, path, change, status):
    admin.say(*LONG)
    goal = admin.add_goal(read_whole=True)
    backfill = admin.post(f"goals/{goal}/backfills")["id"]
    send = Chat._send

    def stop_then_send(*arguments):
        admin.patch(path.format(goal=goal, backfill=backfill), change)
        return send(*arguments)

    monkeypatch.setattr(Chat, "_send", stop_then_send)
    settle()
    assert len(model.requests) == 1 and [run["status"] for run in admin.list("runs")] == [status]


def test_a_backfill_says_why_it_waits_although_another_worker_finishes_a_run(admin, model):
    goal = admin.add_goal()
    read = admin.say("Is this read first?")
    admin.post(f"goals/{goal}/backfills")
    settle()
    admin.say("And this later?")
    admin.patch("settings", {"daily_token_cap": 1})
    backfill = admin.post(f"goals/{goal}/backfills")["id"]
    feed_backfills()
    runs = Run.objects.filter(backfill=backfill)
    with pytest.raises(Later):
        perform(runs.exclude(conversation=read).get().id)
    perform(runs.get(conversation=read).id)
    assert admin.get(f"backfills/{backfill}")["waiting_code"] == "daily_cap_reached"
