"""The main flows in Chromium, by keyboard alone."""

import pytest
from playwright.sync_api import expect

from review.models import Verdict
from tests.people import settle

pytestmark = pytest.mark.slow

# Longer than the queue takes to believe that an item was seen.
READING_MS = 250


@pytest.fixture
def page_of_rules(browse, teammate, reviewer):
    for name in ("one", "two", "three", "four", "five"):
        teammate.nominate(teammate.write(f"Use pnpm {name}.", f"Rule {name}"))
    return browse(reviewer, "review")


def read(page, name):
    expect(page.locator("#item h2").first).to_have_text(f"Rule {name}")
    page.wait_for_timeout(READING_MS)


def press(page, *keys, then=None):
    for key in keys:
        page.keyboard.press(key)
    if then:
        read(page, then)


def outcomes(reviewer):
    return {one["title"]: one["status"] for one in reviewer.list("promotions") if one["status"] != "pending"}


def hold_next(page, pattern):
    """Keeps back one request, until the test lets it go."""
    held = []
    page.route(pattern, lambda route: held.append(route), times=1)
    return held


def test_a_queue_is_worked_through(page_of_rules, reviewer):
    page = page_of_rules
    press(page, "?")
    expect(page.get_by_role("dialog")).to_contain_text("Merge into another item")
    press(page, "a", "Escape", "s", then="two")
    press(page, "k", then="one")
    press(page, "a", then="two")
    press(page, "u", then="one")
    press(page, "e")
    page.keyboard.type(" Always.")
    assert page.url.endswith("panel=edit")
    press(page, "Control+Enter", then="two")
    press(page, "r")
    page.keyboard.type("a remark")
    press(page, "Enter", then="three")
    press(page, "3", then="four")
    press(page, "m")
    with page.expect_response("**/similar?q=one"):
        page.keyboard.type("one")
    expect(page.locator("#similar h3")).to_have_text("Found")
    press(page, "ArrowDown", "Enter", then="five")
    expect(page.get_by_role("status")).to_contain_text("Merged into: Rule one")
    press(page, "a")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert [one["content"] for one in reviewer.list("items", tier="team")] == [
        "Use pnpm one. Always.",
        "Use pnpm five.",
    ]
    assert {"a remark", "Too vague"} < {verdict.basis for verdict in Verdict.objects.all()}


def test_ticked_items_are_shown_in_full_and_decided_together(page_of_rules, reviewer):
    page = page_of_rules
    press(page, "x", "j", "j", then="three")
    press(page, "x", "c")
    expect(page.locator("#item h2")).to_have_text(["Rule one", "Rule three"])
    read(page, "one")
    press(page, "a", then="two")
    assert outcomes(reviewer) == {"Rule one": "accepted", "Rule three": "accepted"}


def test_a_filter_is_typed_and_holds_while_deciding(page_of_rules, teammate):
    for name in ("six", "seven"):
        teammate.nominate(teammate.write(f"Tag {name}.", f"Rule {name}", tags=["ci"]))
    press(page := page_of_rules, "/", "c", "i", "Enter", then="six")
    expect(page.get_by_role("status")).to_be_empty()
    press(page, "a", then="seven")
    page.reload()
    expect(page.locator("#list li")).to_have_count(1)


def test_a_held_key_decides_once(page_of_rules, reviewer):
    page_of_rules.keyboard.down("a")
    read(page_of_rules, "two")
    for _ in range(5):
        page_of_rules.keyboard.down("a")
    read(page_of_rules, "two")
    assert outcomes(reviewer) == {"Rule one": "accepted"}


def test_keys_pressed_before_the_next_item_shows_decide_nothing_and_say_so(page_of_rules, reviewer):
    page, held = page_of_rules, hold_next(page_of_rules, "**/verdict")
    press(page, "a", "j", "2")
    page.wait_for_timeout(50)
    held[0].continue_()
    # The move was kept, and the rejection refused.
    read(page, "three")
    expect(page.get_by_role("status")).to_contain_text("The key 2 came before the next item")

    # A key in the very instant that an item appears.
    page.evaluate("""new MutationObserver((_, watcher) => {
      watcher.disconnect();
      setTimeout(() => document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "a", bubbles: true })));
    }).observe(document.getElementById("queue"), { childList: true })""")
    press(page, "j", then="four")
    expect(page.get_by_role("status")).to_contain_text("That decision came before")
    assert outcomes(reviewer) == {"Rule one": "accepted"}


def test_an_edit_survives_a_server_error_being_signed_out_and_another_reviewer(
    page_of_rules, reviewer, admin
):
    page, status = page_of_rules, page_of_rules.get_by_role("status")
    press(page, "e")
    page.keyboard.type(" Mine.")
    page.route("**/verdict", lambda route: route.fulfill(status=502), times=1)
    press(page, "Control+Enter")
    expect(status).to_contain_text("answered 502")
    admin.decide(admin.queue()[0]["id"], "reject")
    press(page, "Control+Enter")
    expect(status).to_contain_text("Someone has rejected this meanwhile")
    page.context.clear_cookies(name="gleanwell_session")
    press(page, "Control+Enter")
    expect(status).to_contain_text("signed out")
    expect(page.get_by_label("Content", exact=True)).to_have_value("Use pnpm one. Mine.")


def test_nominating_settling_a_conflict_and_finding_the_result(browse, teammate, reviewer):
    old = teammate.write("Use npm.", "Rule old")
    reviewer.decide(teammate.nominate(old))
    new = teammate.write("Use pnpm.", "Rule new")
    teammate.post(f"items/{new}/relations", {"kind": "contradicts", "item_id": old})
    page = browse(teammate, "review")
    press(page, "j", "x", "n")
    expect(page.get_by_text("Nothing to nominate")).to_be_visible()

    press(browse(reviewer, "review"), "a")
    expect(page.get_by_role("status")).to_contain_text("This contradicts another item")
    press(page, "p")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()

    press(browse(reviewer, "knowledge"), "/")
    page.keyboard.type("pnpm")
    page.wait_for_url("**q=pnpm**")
    press(page, "Escape", "j", "Enter")
    expect(page.get_by_text("Supersedes Rule old")).to_be_visible()


def test_polling_brings_news_and_leaves_a_selection_alone(browse, admin):
    admin.start_extracting()
    page = browse(admin, "overview")
    page.evaluate("getSelection().selectAllChildren(document.querySelector('.command code'))")
    admin.say("Always use pnpm here.")
    settle()
    expect(page.get_by_role("link", name="Review 1 item")).to_be_visible(timeout=15_000)
    assert "traces import" in page.evaluate("getSelection().toString()")
