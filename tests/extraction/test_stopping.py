import pytest

from core.llm.chat import Chat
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
