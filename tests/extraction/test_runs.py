import pytest
from django.utils import timezone

from core import jobs
from core.actions.accounts import ensure_administrator
from core.actions.endpoints import save_endpoint
from core.models import EndpointHealth, Job
from extraction.actions.running import MOST_ATTEMPTS
from tests.fake_model import Answer, FakeModel
from tests.people import Person, settle
from tests.scripted import item

PNPM = "Always use pnpm in this repository."
TABS = "Never indent Python with tabs."

pytestmark = pytest.mark.usefixtures("model")


def statuses(person):
    return [run["status"] for run in reversed(person.list("runs"))]


def test_an_idle_conversation_yields_an_item_with_its_quote_in_the_queue(admin):
    goal = admin.start_extracting()
    conversation = admin.say("Add a picker.", "Running npm.", f"No! {PNPM}")
    settle()
    [found] = admin.list("items", goal=goal)
    [evidence] = found["evidence_refs"]
    message = admin.list(f"conversations/{conversation}/messages")[2]
    assert (found["tier"], found["content"]) == ("local", PNPM) and 0 < found["confidence"] < 1
    assert evidence.pop("id") and evidence.pop("said_at")
    assert evidence == {
        "conversation_id": conversation,
        "message_id": message["id"],
        "trace_id": None,
        "span_id": None,
        "speaker": "human",
        "correction": False,
        "withheld": False,
        "quote": PNPM,
    }
    assert [promotion["item_id"] for promotion in admin.queue()] == [found["id"]]


def test_a_conversation_is_not_read_until_it_is_quiet(admin, model, settings):
    settings.IDLE_SECONDS = 600
    admin.start_extracting()
    admin.say(PNPM)
    settle()
    assert model.requests == []


def test_a_resumed_conversation_is_read_from_where_it_stopped(admin, model):
    admin.start_extracting()
    admin.say(PNPM, "Shall I reformat?", name="resumed")
    settle()
    admin.say(PNPM, "Shall I reformat?", TABS, name="resumed")
    settle()
    assert PNPM not in model.prompts[1] and "Shall I reformat?" in model.prompts[1]
    assert [found["content"] for found in admin.list("items")] == [PNPM, TABS]


def test_nothing_written_before_the_switch_is_sent_until_a_backfill(admin, model):
    goal = admin.add_goal()
    conversation = admin.say(PNPM, "Fine.", name="old")
    admin.patch("settings", {"auto_extract": True})
    settle()
    assert "A backfill would read it" in admin.page(f"conversations/{conversation}")
    admin.say(PNPM, "Fine.", TABS, name="old")
    settle()
    assert len(model.prompts) == 1 and PNPM not in model.prompts[0]
    admin.post(f"goals/{goal}/backfills")
    settle()
    assert PNPM in model.prompts[1] and TABS not in model.prompts[1]


@pytest.mark.parametrize("status", ["paused", "archived"])
def test_only_active_goals_read(admin, model, status):
    admin.patch(f"goals/{admin.start_extracting()}", {"status": status})
    admin.say(PNPM)
    settle()
    assert model.requests == []


def test_what_was_said_during_a_pause_is_not_read_on_resuming(admin, model):
    goal = admin.start_extracting(status="paused")
    admin.say(PNPM)
    admin.patch(f"goals/{goal}", {"status": "active"})
    settle()
    assert model.requests == []


def test_an_invented_quote_makes_no_item_and_the_log_says_why(admin, model):
    admin.start_extracting()
    model.script = [{"items": [item("Always deploy on Fridays, it is lucky.")]}]
    admin.say("Which file has the login page?")
    settle()
    [run] = admin.list("runs")
    assert admin.list("items") == [] and (run["status"], run["tokens"]) == ("empty", 120)
    log = admin.get(f"runs/{run['id']}")["log"]
    assert log["read"][0]["text"] == "Which file has the login page?"
    assert "not in the conversation" in log["dropped"][0]["reason"]
    assert "not in the conversation" in admin.page(f"goals/runs/{run['id']}")


def test_nonsense_fails_one_run_which_can_be_retried(admin, model):
    admin.start_extracting()
    model.script = ["Bananas.", "More bananas."]
    admin.say(PNPM)
    admin.say(TABS)
    settle()
    [failed] = admin.list("runs", status="failed")
    assert "not JSON" in failed["reason"] and len(admin.list("items")) == 1
    admin.post(f"runs/{failed['id']}/retries", expect=202)
    settle()
    assert statuses(admin) == ["produced", "produced"]
    admin.post(f"runs/{failed['id']}/retries", expect=409)


def test_a_failing_endpoint_is_tried_a_limited_number_of_times(admin, model):
    admin.start_extracting()
    model.respond = Answer("Overloaded", 503)
    admin.say(PNPM)
    for _ in range(MOST_ATTEMPTS + 2):
        settle()
        jobs.wake()
    assert len(model.requests) == MOST_ATTEMPTS
    assert "503: Overloaded" in admin.list("runs", status="failed")[0]["reason"]


def test_retry_after_is_honoured_by_every_goal_on_the_model(admin, model):
    admin.start_extracting()
    admin.add_goal("Other")
    model.script = [Answer("Slow down", 429, headers={"Retry-After": "90"})]
    admin.say(PNPM)
    settle()
    assert len(model.requests) == 1
    assert all((job.due_at - timezone.now()).total_seconds() > 60 for job in Job.objects.all())


def test_a_goal_whose_model_needs_set_up_waits_while_others_run(admin):
    with FakeModel(lambda request: Answer("Incorrect API key", 401)) as other:
        save_endpoint(ensure_administrator(), name="other", base_url=other.url, model="m", api_key="wrong")
        stuck = admin.start_extracting(name="Stuck", model="other")
        admin.add_goal()
        admin.say(PNPM)
        admin.say(TABS)
        settle()
        assert len(admin.list("items")) == 2 and len(other.requests) == 1
        goal = admin.get(f"goals/{stuck}")
        assert goal["extractor_status"] == "extractor_unavailable" and "401" in goal["extractor_detail"]
        assert "model unavailable" in admin.page(f"goals/{stuck}")

        other.respond = {"items": []}
        save_endpoint(ensure_administrator(), name="other", base_url=other.url, model="m", api_key="right")
        settle()
        assert [run["status"] for run in admin.list("runs", goal=stuck)] == ["empty", "empty"]
        assert admin.get(f"goals/{stuck}")["extractor_status"] == "ready"


def test_a_stray_openai_key_turns_nothing_on(admin, model, settings, monkeypatch):
    settings.LLM_BASE_URL = ""
    monkeypatch.setenv("OPENAI_API_KEY", "stray")
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    admin.start_extracting()
    admin.say(PNPM)
    settle()
    assert model.requests == [] and admin.list("runs")[0]["code"] == "extractor_unavailable"


def test_what_an_endpoint_refuses_is_remembered_across_runs(admin, model):
    admin.start_extracting()
    model.script = [Answer("temperature is not supported", 400)]
    admin.say("One question.")
    admin.say("Another question.")
    settle()
    assert ["temperature" in request for request in model.requests] == [True, False, False]
    assert EndpointHealth.objects.get().refuses == ["temperature"]


def test_work_waits_at_the_daily_cap(admin, model):
    assert admin.get("settings")["daily_token_cap"] > 0
    admin.start_extracting()
    admin.patch("settings", {"daily_token_cap": 10})
    admin.say(PNPM)
    settle()
    assert model.requests == [] and admin.list("runs")[0]["code"] == "daily_cap_reached"
    admin.patch("settings", {"daily_token_cap": 100_000})
    settle()
    assert statuses(admin) == ["produced"] and admin.get("settings")["tokens_spent_today"] == 120


def test_a_secret_in_the_models_reply_is_not_stored(admin, model):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    admin.start_extracting()
    model.script = [{"items": [item(PNPM, f"Use pnpm with the token {secret}")]}]
    admin.say(PNPM)
    settle()
    assert secret not in str(admin.list("items")) + str(admin.get(f"runs/{admin.list('runs')[0]['id']}"))


def test_a_rejection_and_its_reason_steer_later_runs(admin, model):
    admin.start_extracting()
    admin.say(PNPM)
    settle()
    admin.decide(admin.queue()[0]["id"], "reject", basis="Tooling is in the README")
    admin.say("What time is it?")
    settle()
    assert "Tooling is in the README" in model.prompts[-1]


def test_a_run_log_is_as_private_as_its_conversation(admin, reviewer, teammate):
    goal = admin.start_extracting()
    teammate.say(f"My private words. {PNPM}")
    settle()
    [run] = reviewer.list("runs")
    reviewer.get(f"runs/{run['id']}", expect=404)
    assert "private words" not in reviewer.page(f"goals/runs/{run['id']}") + reviewer.page(f"goals/{goal}")
    assert "private words" in teammate.page(f"goals/runs/{run['id']}")
    assert Person("acme", "another", "contributor").list("runs") == []


def test_an_edit_that_stops_the_yield_shows_by_version(admin, model):
    goal = admin.start_extracting()
    admin.say(PNPM)
    settle()
    admin.patch(f"goals/{goal}", {"instruction": "Keep nothing."})
    model.script = [{"items": []}]
    admin.say(TABS)
    settle()
    yields = admin.browser.get(f"/p/acme/goals/{goal}").context["yields"]
    assert [(version.number, row.read, row.found) for version, _, row in yields] == [(2, 1, 0), (1, 1, 1)]
