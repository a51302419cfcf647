import pytest

from tests.fake_model import Answer
from tests.people import settle


@pytest.mark.parametrize(
    "usage", [None, [1], {"prompt_tokens": "n/a"}, {"prompt_tokens": -900}, {"completion_tokens": 2**40}]
)
def test_a_reply_with_senseless_usage_is_used_and_counted_by_its_size(admin, model, usage):
    model.respond = Answer('{"items": []}', fields={"usage": usage})
    admin.start_extracting()
    admin.say("Always use pnpm in this repository.")
    settle()
    [run] = admin.list("runs")
    assert run["status"] == "empty" and len(model.requests) == 1
    assert 50 < run["tokens"] == admin.get("settings")["tokens_spent_today"] < 1000


@pytest.mark.parametrize("status", [400, 403, 500])
def test_an_error_that_repeats_the_request_shows_nobody_the_conversation(teammate, reviewer, model, status):
    model.respond = lambda request: Answer(f"Not allowed: {request['messages'][-1]!r}", status)
    teammate.say("Always keep the zanzibar deal quiet.")
    backfill = reviewer.post(f"goals/{reviewer.add_goal()}/backfills")["id"]
    settle()
    shown = str([reviewer.list("runs"), reviewer.list("goals"), reviewer.get(f"backfills/{backfill}")])
    assert "Not allowed" in shown and "zanzibar" not in shown
