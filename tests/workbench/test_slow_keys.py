"""The queue's keys on a slow network, and in a conflict."""

import pytest
from playwright.sync_api import expect

from tests.knowledge import served
from tests.review.scenes import approved_by, proposed_against
from tests.workbench.test_keyboard import READING_MS, hold_next

pytestmark = pytest.mark.slow


@pytest.fixture
def targets(teammate, reviewer):
    return [approved_by(teammate, [reviewer], title) for title in ("Install with pnpm", "Deploy on Tuesdays")]


def test_keys_that_outrun_the_search_merge_into_what_was_typed_or_nothing(
    browse, teammate, reviewer, targets
):
    double, _ = proposed_against(teammate, "Install with pnpm only")
    page = browse(reviewer, "review")
    expect(page.locator("#similar .title-link").first).to_have_text("Install with pnpm")
    page.keyboard.press("m")
    for typed, outcome in (
        ("pnpm zebra", "Nothing was merged"),
        ("tuesdays", "Merged into: Deploy on Tuesdays"),
    ):
        page.locator("#merge-search").fill("")
        held = hold_next(page, f"**/similar?q={typed.split()[0]}*")
        page.keyboard.type(typed)
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        while not held:
            page.wait_for_timeout(50)
        assert reviewer.list(f"items/{double}/relations") == []
        held[0].continue_()
        expect(page.get_by_role("status")).to_contain_text(outcome)
    assert [link["target_id"] for link in reviewer.list(f"items/{double}/relations")] == [targets[1]]


def test_an_edit_in_a_conflict_is_finished_by_key_and_undone_step_by_step(
    browse, teammate, reviewer, targets
):
    proposed_against(teammate, "Do neither", *targets)
    page, before = browse(reviewer, "review"), served(reviewer)
    page.keyboard.press("e")
    page.keyboard.type(" Ever.")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("status")).to_contain_text("Choose whether to keep both")
    assert served(reviewer) == before
    page.keyboard.press("p")
    expect(page.get_by_role("status")).to_contain_text("It replaces")
    assert served(reviewer) == ["Do neither. Ever."]
    page.keyboard.press("u")
    page.keyboard.press("u")
    expect(page.get_by_role("status")).to_contain_text("Back in the queue: Deploy on Tuesdays")
    assert served(reviewer) == ["Install with pnpm."]


def test_a_conflict_with_long_titles_fits_a_phone(browse, teammate, reviewer):
    titles = [
        f"Never {verb} against production without a second pair of eyes" for verb in ("deploy", "migrate")
    ]
    proposed_against(teammate, "Do both", *(approved_by(teammate, [reviewer], title) for title in titles))
    page = browse(reviewer, "review")
    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.get_by_role("button", name="Replace only")).to_have_count(2)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_double_press_does_not_reject_past_an_approval_that_has_just_appeared(
    browse, teammate, reviewer, admin
):
    admin.patch("policies/team", {"approvals": 2})
    _, promotion = proposed_against(teammate, "Use pnpm")
    page = browse(reviewer, "review")
    admin.decide(promotion)
    page.evaluate("""new MutationObserver((_, watcher) => {
      watcher.disconnect();
      setTimeout(() => document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "2", bubbles: true })), 50);
    }).observe(document.getElementById("queue"), { childList: true })""")
    page.keyboard.press("2")
    expect(page.locator("#item")).to_contain_text("owner approved")
    page.wait_for_timeout(READING_MS)
    assert len(admin.queue()) == 1
