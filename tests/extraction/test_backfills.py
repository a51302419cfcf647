import pytest
from django.core.management import CommandError, call_command

from core import jobs
from extraction import queries
from extraction.actions import backfills
from extraction.actions.scheduling import schedule_idle_conversations
from tests.fake_model import Answer
from tests.people import settle
from tests.scripted import is_extraction

pytestmark = pytest.mark.usefixtures("model")


def import_days(person, *days):
    messages = [
        {"speaker": "human", "text": f"Always mind day {day}.", "written_at": f"2026-03-{day:02}T12:00:00Z"}
        for day in days
    ]
    person.post(
        "imports", {"conversations": [{"external_id": str(days), "source": "test", "messages": messages}]}
    )


def finish(person, backfill):
    for _ in range(10):
        settle()
    return person.get(f"backfills/{backfill['id']}")


def test_a_backfill_reads_every_conversation_once(admin, model, monkeypatch):
    monkeypatch.setattr(backfills, "RUNS_AHEAD", 2)
    goal = admin.add_goal()
    for number in range(7):
        admin.say(f"Question number {number}?")
    started = admin.post(f"goals/{goal}/backfills", expect=202)
    assert (started["status"], started["total"]) == ("queued", 7)
    ended = finish(admin, started)
    assert (ended["status"], ended["processed"], ended["failed"], ended["tokens"]) == ("done", 7, 0, 7 * 120)
    assert admin.post(f"goals/{goal}/estimates")["tokens"] == 0
    assert finish(admin, admin.post(f"goals/{goal}/backfills"))["processed"] == 7
    assert len(model.requests) == 7


def test_a_new_version_reads_again_without_doubling_items(admin, model):
    goal = admin.add_goal()
    import_days(admin, 1)
    finish(admin, admin.post(f"goals/{goal}/backfills"))
    admin.patch(f"goals/{goal}", {"instruction": "Keep more."})
    finish(admin, admin.post(f"goals/{goal}/backfills"))
    assert len(model.requests) == 2 and [found["evidence_count"] for found in admin.list("items")] == [1]


def test_only_messages_in_the_window_are_evidence(admin):
    goal = admin.add_goal()
    import_days(admin, 1, 10, 20)
    import_days(admin, 25)
    window = {"since": "2026-03-05T00:00:00Z", "until": "2026-03-15T00:00:00Z"}
    assert finish(admin, admin.post(f"goals/{goal}/backfills", window))["total"] == 1
    assert [found["content"] for found in admin.list("items")] == ["Always mind day 10."]


def test_an_empty_backfill_ends(admin):
    assert finish(admin, admin.post(f"goals/{admin.add_goal()}/backfills"))["status"] == "done"


def test_an_idempotency_key_starts_one_backfill_and_refuses_another_body(admin):
    path, key = f"goals/{admin.add_goal()}/backfills", {"headers": {"Idempotency-Key": "k"}}
    assert admin.post(path, **key)["id"] == admin.post(path, **key)["id"]
    assert admin.post(path, {"since": "2026-01-01T00:00:00Z"}, 409, **key)["code"] == "idempotency_key_reused"


def test_refusals_name_their_cause(admin, monkeypatch):
    goal = admin.add_goal()
    path = f"goals/{goal}/backfills"
    assert (
        "ends before"
        in admin.post(path, {"since": "2026-02-01T00:00Z", "until": "2026-01-01T00:00Z"}, 400)["detail"]
    )
    monkeypatch.setattr(queries, "MOST_CONVERSATIONS", 1)
    import_days(admin, 1)
    import_days(admin, 2)
    assert admin.post(path, expect=400)["code"] == "too_many_conversations"
    admin.patch(f"goals/{goal}", {"status": "paused"})
    assert admin.post(path, expect=409)["code"] == "goal_not_active"


def test_a_cancelled_backfill_spends_no_more(admin, model):
    import_days(admin, 1)
    started = admin.post(f"goals/{admin.add_goal()}/backfills")
    backfills.feed_backfills()
    admin.patch(f"backfills/{started['id']}", {"status": "cancelled"})
    ended = finish(admin, started)
    assert (ended["status"], ended["processed"], model.requests) == ("cancelled", 0, [])


def test_failures_are_counted_and_can_be_retried(admin, model):
    goal = admin.add_goal()
    import_days(admin, 1)
    model.script = ["Bananas.", "Bananas."]
    ended = finish(admin, admin.post(f"goals/{goal}/backfills"))
    assert (ended["status"], ended["failed"]) == ("failed", 1) and "not JSON" in ended["failure_reason"]
    admin.page(f"goals/{goal}", {"retry": "yes"})
    ended = finish(admin, ended)
    assert (ended["status"], ended["processed"], ended["failed"], ended["tokens"]) == ("done", 1, 0, 360)


def test_an_interrupted_run_does_not_pay_again_for_what_it_has(admin, model):
    admin.write("Always mind day 2.")
    import_days(admin, 1)
    model.script = [model.respond, Answer("Overloaded", 503)]
    started = admin.post(f"goals/{admin.add_goal()}/backfills")
    settle()
    assert "503" in admin.get(f"backfills/{started['id']}")["waiting_reason"]
    jobs.wake()
    assert finish(admin, started)["status"] == "done"
    assert sum(map(is_extraction, model.requests)) == 1


def test_live_extraction_goes_ahead_of_a_backfill(admin, model):
    import_days(admin, 1)
    admin.post(f"goals/{admin.start_extracting()}/backfills")
    backfills.feed_backfills()
    admin.say("A live question?")
    schedule_idle_conversations()
    jobs.work()
    assert "A live question?" in model.prompts[0]


def test_the_commands_dry_run_estimates_and_starts_nothing(admin, capsys):
    goal = admin.add_goal()
    import_days(admin, 1)
    import_days(admin, 9)
    call_command("backfill", "--project", "acme", "--goal", "rules", "--until", "2026-03-01", "--dry-run")
    assert "1 unread" in capsys.readouterr().out and admin.list(f"goals/{goal}/backfills") == []


def test_the_command_estimates_for_the_servers_model_from_a_shell_without_its_variables(server):
    api = server.api(server.token("other-shell"))
    api.post("conversations", json={"external_id": "1", "messages": [{"role": "user", "content": "Hello."}]})
    goal = api.post("goals", json={"name": "Rules", "instruction": "Keep rules."}).json()["id"]
    tokens = api.post(f"goals/{goal}/estimates", json={}).json()["tokens"]
    command = "manage", "backfill", "--project", "other-shell", "--goal", "Rules", "--dry-run"
    shell = {"GLEANWELL_LLM_BASE_URL": "", "GLEANWELL_LLM_MODEL": ""}
    assert f"About {tokens:,} tokens on the external model" in server.run(*command, **shell).stdout
    assert "0 in the window" in server.run(*command, "--until", "2020-01-01", **shell).stdout


@pytest.mark.parametrize("since", ["last week", "0001-01-01T00:00:00+14:00"])
def test_the_command_says_how_to_write_a_time(since):
    with pytest.raises(CommandError, match="like 2026-01-31"):
        call_command("backfill", "--project", "acme", "--goal", "rules", "--since", since)
