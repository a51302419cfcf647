"""No way of approving serves two contradicting rules unannounced, and a stale page settles nothing."""

import pytest

from tests.knowledge import endorse, served
from tests.review.scenes import approved_by, contradict, proposed_against

NPM, PNPM, YARN = "Use npm.", "Use pnpm.", "Use yarn."


@pytest.fixture
def old(teammate, reviewer):
    return approved_by(teammate, [reviewer], "Use npm")


@pytest.fixture
def rivals(teammate, reviewer, old):
    return old, approved_by(teammate, [reviewer], "Use yarn")


@pytest.fixture
def both_served(teammate, reviewer, old):
    contradict(teammate, new := approved_by(teammate, [reviewer], "Use pnpm"), old)
    return new


def test_an_edit_of_a_conflict_asks_for_a_choice_and_keeps_the_words(teammate, reviewer, old):
    proposed_against(teammate, "Use pnpm", old)
    tab = reviewer.open("review")
    again = tab.submit(tab.html.select_one("form[data-panel=edit] button"), content="Use pnpm 9.")
    assert "contradicts “Use npm”. Choose" in again.text and served(reviewer) == [NPM]
    again.press("Replace the other")
    assert served(reviewer) == ["Use pnpm 9."]


@pytest.mark.parametrize(
    ("button", "left"),
    [
        ("Approve this in their", [PNPM]),
        ("Replace only “Use npm”", [PNPM, YARN]),
        ("Keep all", [NPM, PNPM, YARN]),
    ],
)
def test_every_rival_is_settled_and_undo_goes_on_to_earlier_decisions(
    teammate, reviewer, rivals, button, left
):
    proposed_against(teammate, "Use pnpm", *rivals)
    tab = reviewer.open("review").press(button)
    assert served(reviewer) == left and reviewer.list("disputes") == []
    for left in ([NPM, YARN], [NPM], []):
        tab = tab.press("Undo")
        assert served(reviewer) == left


def test_a_waiting_rival_is_replaced_even_by_its_author(teammate, reviewer, admin):
    reviewer.nominate(own := reviewer.write(NPM))
    item, promotion = proposed_against(teammate, "Use pnpm")
    contradict(reviewer, item, own)
    reviewer.open(f"review/{promotion}").press("Approve this in")
    assert served(admin) == [PNPM] and admin.queue() == []


def test_a_conflict_found_after_the_page_was_opened_stops_an_approval(teammate, reviewer, old):
    item, promotion = proposed_against(teammate, "Use pnpm")
    tabs = reviewer.open("review"), reviewer.open(f"review/chosen?pick={promotion}")
    contradict(teammate, item, old)
    for tab in tabs:
        assert "contradicts “Use npm”" in tab.press("Approve").text and served(reviewer) == [NPM]


def test_the_api_and_a_restore_say_that_both_are_served(teammate, reviewer, old):
    item, promotion = proposed_against(teammate, "Use pnpm", old)
    assert reviewer.get(f"promotions/{promotion}")["contradicts"] == [old]
    assert "It contradicts “Use npm”. Both are served" in reviewer.decide(promotion)["detail"]
    reviewer.post(f"items/{item}/relations", {"kind": "supersedes", "item_id": old})
    assert (
        "It contradicts “Use pnpm”. Both are served"
        in reviewer.open(f"knowledge/{old}").press("Restore").text
    )


def test_keeping_both_overrides_a_proposed_supersession(teammate, reviewer, old):
    links = [{"kind": kind, "id": old} for kind in ("supersedes", "contradicts")]
    teammate.nominate(
        teammate.post("proposals", {"items": [{"content": PNPM, "links": links}]})["results"][0]["id"]
    )
    reviewer.open("review").press("Keep both")
    assert served(reviewer) == [NPM, PNPM]


@pytest.mark.parametrize("first", ["Keep both", "Keep only this one"])
def test_a_conflict_that_someone_has_settled_is_not_settled_otherwise(reviewer, admin, both_served, first):
    stale = admin.open("review/flagged")
    reviewer.open("review/flagged").press(first)
    before = served(admin)
    assert "since" in stale.press("Keep only this one", near='data-key="2"').text and served(admin) == before


@pytest.mark.parametrize("path", ["review/flagged", "maintenance"])
def test_a_flag_that_someone_has_dismissed_archives_nothing(teammate, reviewer, admin, old, path):
    endorse(teammate, old, "contradict")
    stale = admin.open(path)
    reviewer.open("review/flagged").press("Keep it")
    assert "has been dismissed" in stale.press("Archive").text and served(admin) == [NPM]


@pytest.mark.parametrize(
    ("path", "button"),
    [
        ("review/flagged", "Keep it"),
        ("maintenance", "Archive"),
        ("maintenance", "Reconfirm"),
        ("knowledge/{}", "Archive"),
    ],
)
def test_nothing_is_done_to_a_wording_that_was_not_shown(teammate, reviewer, admin, old, path, button):
    endorse(teammate, old, "contradict")
    stale = admin.open(path.format(old))
    teammate.patch(f"items/{old}", {"content": "Use npm 10."})
    reviewer.decide(reviewer.queue()[0]["id"])
    assert "has changed since" in stale.press(button).text
    assert served(admin) == ["Use npm 10."] and admin.get(f"items/{old}")["trust"]["corroborations"] == 0
