"""Editing, trying and starting goals, as a person does."""

import pytest

from core.actions.accounts import ensure_administrator
from core.actions.endpoints import delete_endpoint, save_endpoint
from goals.starters import STARTERS
from tests.people import settle

pytestmark = pytest.mark.usefixtures("model")

PNPM = "Always use pnpm in this repository."
STARTER = next(iter(STARTERS))
EDIT = {
    "name": "Tooling",
    "instruction": "Keep tooling rules.\nIgnore the rest.",
    "model": "spare",
    "reading_budget": 12_000,
    "read_whole": True,
    "min_conversations": 3,
}


@pytest.fixture
def goal(admin, model):
    save_endpoint(ensure_administrator(), name="spare", base_url=model.url, model="m")
    admin.say(PNPM)
    return f"goals/{admin.add_goal()}"


@pytest.mark.parametrize(
    "buttons",
    [
        ["Back to the editor", "Save goal"],
        ["Start", "Save to the goal"],
        ["Start", "Back to the editor", "Save goal"],
        ["Start", "Change it", "Start", "Save to the goal"],
    ],
)
def test_a_dry_run_before_saving_keeps_every_field(admin, goal, buttons):
    tab = admin.open(f"{goal}/edit").press("Dry run before saving", **EDIT)
    for button in buttons:
        assert admin.get(goal)["name"] == "Rules"
        tab = tab.press(button)
    assert admin.get(goal).items() >= EDIT.items()


def test_saving_after_a_dry_run_overwrites_no_edit_made_since_the_editor_opened(admin, goal):
    editor = admin.open(f"{goal}/edit")
    admin.patch(goal, {"min_conversations": 2})
    tried = editor.press("Dry run", **EDIT).press("Start")
    settle()
    assert f"<mark>{PNPM}</mark>" in admin.browser.get(tried.address).text
    refused = tried.press("Save to the goal")
    assert "Conversations needed: 2" in refused.text and admin.get(goal)["name"] == "Rules"
    refused.press("Save goal")
    assert admin.get(goal).items() >= EDIT.items()


def test_a_goal_keeps_a_removed_model_until_another_is_chosen(admin, goal):
    admin.patch(goal, {"model": "spare"})
    delete_endpoint(ensure_administrator(), "spare")
    assert "spare was removed" in admin.open(f"{goal}/edit").press("Save goal", name="Renamed").text
    assert admin.get(goal).items() >= {"name": "Renamed", "model": "spare"}.items()
    assert "No model named spare" in admin.open(f"{goal}/try").press("Start").text


def test_a_stale_page_changes_no_status_unless_it_asks_for_what_already_holds(admin, goal):
    page, same_page = admin.open(goal), admin.open(goal)
    admin.patch(goal, {"instruction": "Keep everything."})
    assert "has changed since" in page.press("Archive").text and admin.get(goal)["status"] == "active"
    admin.patch(goal, {"status": "paused"})
    assert "Rules is paused." in same_page.press("Pause").text


def test_the_api_takes_either_version_or_none(admin, goal):
    first = admin.get(goal)
    renamed = admin.patch(goal, {"name": "Renamed", "version": first["state_version"]})
    assert renamed["version"] == first["version"] == 1
    assert admin.patch(goal, {"status": "paused", "version": first["state_version"]}, 409)["code"] == "stale"
    assert admin.patch(goal, renamed | {"instruction": "Keep more."})["version"] == 2
    assert admin.patch(goal, {"instruction": "Keep less.", "version": 1}, 409)["code"] == "stale"
    assert admin.patch(goal, {"instruction": "Keep more.", "version": 1})["version"] == 2
    assert admin.patch(goal, {"instruction": "Keep less."})["version"] == 3


@pytest.mark.parametrize("status", ["paused", "archived"])
@pytest.mark.parametrize("name", ["Rules", STARTER])
def test_the_starter_button_leaves_one_active_goal(admin, name, status):
    admin.add_goal(name, status=status)
    assert f"{STARTER} reads new conversations" in admin.open("overview").press("Switch extraction on").text
    assert [goal["name"] for goal in admin.list("goals") if goal["status"] == "active"] == [STARTER]


def test_a_goal_is_not_ready_while_it_reads_nothing(admin, teammate, goal):
    admin.post(f"{goal}/backfills")
    settle()
    assert admin.get(goal)["extractor_status"] == "extraction_off"
    assert (
        "Open Settings" in admin.open(goal).text and "An admin can switch it on" in teammate.open(goal).text
    )
    admin.patch("settings", {"auto_extract": True})
    assert admin.get(goal)["extractor_status"] == "ready"
    assert admin.patch(goal, {"status": "paused"})["extractor_status"] == "goal_paused"
