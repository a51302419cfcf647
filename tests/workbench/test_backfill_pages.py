"""What a backfill spends, and what its pages explain."""

import pytest
from playwright.sync_api import expect

from core import jobs
from core.actions.accounts import ensure_administrator
from core.actions.endpoints import delete_endpoint, save_endpoint
from core.endpoints import distance_of
from core.models import EndpointHealth
from extraction.actions.backfills import feed_backfills
from tests.fake_model import Answer, FakeModel
from tests.people import Person, settle
from tests.scripted import Extractor, is_extraction

pytestmark = pytest.mark.usefixtures("model")

PNPM = "Always use pnpm in this repository."
TABS = "Never indent with tabs here."
WRONG_KEY = Answer("Incorrect API key", 401)


@pytest.fixture
def old_model(db):
    with FakeModel(Extractor()) as fake:
        save_endpoint(ensure_administrator(), name="old", base_url=fake.url, model="m")
        yield fake


def start(person, goal):
    return person.post(f"{goal}/backfills")["id"]


def status_of(person, backfill):
    EndpointHealth.objects.update(retry_at=None)
    jobs.wake()
    settle()
    return person.get(f"backfills/{backfill}")["status"]


@pytest.mark.parametrize("trouble", ["wrong key", "removed"])
def test_a_stuck_backfill_follows_the_goals_model_and_reads_only_what_was_estimated(
    admin, model, old_model, trouble
):
    goal = f"goals/{admin.add_goal(model='old')}"
    admin.say(PNPM)
    assert status_of(admin, start(admin, goal)) == "done"
    admin.say(TABS)
    old_model.respond = WRONG_KEY
    if trouble == "removed":
        delete_endpoint(ensure_administrator(), "old")
    backfill = start(admin, goal)
    assert status_of(admin, backfill) == "running"
    editor = admin.open(f"{goal}/edit")
    assert "it goes on with that model" in editor.text
    editor.press("Save goal", model="default")
    assert status_of(admin, backfill) == "done"
    [read] = [request["messages"][-1]["content"] for request in model.requests if is_extraction(request)]
    assert TABS in read and "followed the goal" in admin.open(f"goals/backfills/{backfill}").text


@pytest.mark.parametrize("case", ["reads more", "was free", "was not stuck"])
def test_a_backfill_that_may_cost_more_waits_for_a_new_estimate(admin, model, old_model, case):
    goal = f"goals/{admin.add_goal(model='embedded' if case == 'was free' else 'old')}"
    admin.say(PNPM)
    old_model.respond = WRONG_KEY
    backfill = start(admin, goal)
    if case != "was not stuck":
        settle()
    admin.patch(goal, {"model": "default", "read_whole": case == "reads more"})
    assert [status_of(admin, backfill) for _ in range(2)] == ["running"] * 2 and model.requests == []
    page = admin.open(f"goals/backfills/{backfill}")
    again = page.html.find(id="again")["href"].removeprefix("/p/acme/")
    admin.open(again).press("Estimate").press("Start")
    assert status_of(admin, backfill) == "cancelled" and len(admin.list("items")) == 1


def test_a_hosted_model_is_further_than_a_local_one(old_model):
    save_endpoint(ensure_administrator(), name="hosted", base_url="https://models.example/v1", model="m")
    assert distance_of("embedded") < distance_of("old") < distance_of("hosted")


def test_retrying_a_failed_backfill_uses_the_goals_new_model(admin, old_model):
    goal = f"goals/{admin.add_goal(model='old')}"
    admin.say(PNPM)
    old_model.respond = "No JSON."
    backfill = start(admin, goal)
    assert status_of(admin, backfill) == "failed"
    admin.patch(goal, {"model": "default"})
    admin.open(goal).press("Retry")
    assert status_of(admin, backfill) == "done" and len(admin.list("items")) == 1


@pytest.mark.parametrize("change", ["window", "goal", "amount"])
def test_a_start_holds_only_for_the_estimate_that_was_shown(admin, change):
    goal = f"goals/{admin.add_goal()}"
    admin.say(PNPM)
    shown = admin.open(f"{goal}/backfill").press("Estimate", since="2020-01-01")
    if change == "goal":
        admin.patch(goal, {"read_whole": True})
    if change == "amount":
        admin.say(TABS)
    refused = shown.press("Start", **({"since": ""} if change == "window" else {}))
    assert "nothing was started" in refused.text and admin.list(f"{goal}/backfills") == []
    for _ in range(2):
        assert "0 of" in refused.press("Start").text
    assert len(admin.list(f"{goal}/backfills")) == 1


def test_a_program_may_name_the_estimate_that_it_saw(admin):
    goal = f"goals/{admin.add_goal()}"
    admin.say(PNPM)
    seen = {"version": admin.post(f"{goal}/estimates")["version"]}
    assert admin.post(f"{goal}/backfills", seen | {"since": "2020-01-01T00:00:00Z"}, 409)["code"] == "stale"
    admin.post(f"{goal}/backfills", seen, 202)


@pytest.mark.slow
def test_enter_only_estimates_and_estimating_always_ends(admin, browse):
    goal = f"goals/{admin.add_goal()}"
    admin.say(PNPM)
    page = browse(admin, f"{goal}/backfill")
    begin, estimating = page.get_by_role("button", name="Start"), page.get_by_text("Estimating…")
    expect(begin).to_be_visible()
    held = []
    page.route("**/backfill?*", lambda route: held.append(route))
    page.get_by_label("From").press("Enter")
    expect(estimating).to_be_visible()
    expect(begin).to_be_hidden()
    held[0].abort()
    expect(estimating).to_be_hidden()
    page.unroute("**/backfill?*")
    page.get_by_label("From").fill("20261-01-01")
    expect(page.get_by_text("From must be a date")).to_be_visible()
    expect(estimating).to_be_hidden()
    assert admin.list(f"{goal}/backfills") == []
    page.get_by_label("From").fill("2020-01-01")
    begin.click()
    expect(page.get_by_text("0 of 1 conversations")).to_be_visible()


def test_items_that_wait_for_their_owners_are_counted_and_not_shown(admin, reviewer, teammate):
    goal = f"goals/{admin.add_goal()}"
    teammate.say(PNPM)
    teammate.say(TABS)
    admin.say("Always write dates in UTC.")
    Person("acme", "bot", "ingest").say("Never deploy on Fridays.")
    backfill = start(reviewer, goal)
    # The page stops asking when the backfill ends, which may be before the sweep that nominates.
    feed_backfills()
    jobs.work()
    for path in (f"goals/backfills/{backfill}", goal):
        seen, own = reviewer.open(path), teammate.open(path)
        assert "3 items wait for their owners" in seen.text and "pnpm" not in seen.text
        assert not seen.html.find(id="to-mine") and own.html.find(id="to-mine")
        assert "2 items wait for you" in own.text and "1 item waits for its owner" in own.text


def test_a_run_says_what_it_left_unread_and_the_backfill_that_it_offers_reads_that(admin):
    conversation = admin.say(PNPM, "Will do.", name="long")
    admin.start_extracting()
    admin.say(PNPM, "Will do.", "Thanks, that is all.", name="long")
    settle()
    [run] = admin.list("runs")
    assert "2 earlier messages were not read" in run["reason"] and "found nothing" not in run["reason"]
    pages = f"goals/runs/{run['id']}", f"conversations/{conversation}"
    [offer] = {admin.open(path).html.find("a", string="Estimate a backfill")["href"] for path in pages}
    admin.open(offer.removeprefix("/p/acme/")).press("Estimate").press("Start")
    settle()
    assert len(admin.list("items")) == 1
    assert not any("Estimate a backfill" in admin.open(path).text for path in pages)


def test_a_cap_smaller_than_one_call_says_what_to_raise(admin):
    goal = f"goals/{admin.add_goal()}"
    conversation = admin.say(PNPM)
    admin.patch("settings", {"daily_token_cap": 900})
    estimate = admin.open(f"{goal}/backfill").press("Estimate")
    backfill = start(admin, goal)
    dry_run = admin.post(f"{goal}/dry-runs", {"conversation_ids": [conversation]})["id"]
    settle()
    [run] = admin.list("runs")
    paths = (
        goal,
        "overview",
        f"goals/backfills/{backfill}",
        f"goals/dry-runs/{dry_run}",
        f"goals/runs/{run['id']}",
    )
    for tab in (estimate, *map(admin.open, paths)):
        assert run["reason"] in tab.text and "midnight" not in tab.text and "daily_cap" not in tab.text
    needed = int(run["reason"].split("needs up to ")[1].split(". ")[0].replace(",", ""))
    admin.patch("settings", {"daily_token_cap": needed})
    assert status_of(admin, backfill) == "running" and "midnight" in admin.list("runs")[0]["reason"]
