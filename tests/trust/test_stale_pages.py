"""Writes on an item from a page, or by a program, that saw it before someone else's change."""

import re

import pytest

from tests.knowledge import approved, endorse, published, served, trust
from tests.memory.agents import tool

CHANGED = "has changed since you opened it"


@pytest.fixture
def item(teammate, reviewer):
    return approved(teammate, reviewer, "Use pnpm.")


@pytest.fixture
def revise(item, admin, reviewer):
    def to_bun():
        admin.patch(f"items/{item}", {"content": "Use bun."})
        reviewer.decide(reviewer.queue()[0]["id"])

    return to_bun


def test_it_still_holds_signs_only_the_wording_on_screen(item, revise, teammate):
    tab = teammate.open(f"knowledge/{item}")
    revise()
    refused = tab.press("It still holds")
    assert CHANGED in refused.text and "Use bun." in refused.text
    assert trust(teammate, item)["corroborations"] == 0
    refused.press("It still holds")
    assert trust(teammate, item)["corroborations"] == 1


def test_a_refused_flag_keeps_what_was_typed_beside_the_new_wording(item, revise, reader):
    tab = reader.open(f"knowledge/{item}")
    revise()
    refused = tab.press("Send to reviewers", reason="stale", basis="We moved on.")
    assert CHANGED in refused.text and "Use bun." in refused.text
    assert reader.list(f"items/{item}/endorsements") == []
    refused.press("Send to reviewers")
    [flag] = reader.list(f"items/{item}/endorsements")
    assert (flag["reason"], flag["basis"]) == ("stale", "We moved on.")


def test_an_edit_from_the_old_wording_reverts_nothing_unseen(item, revise, teammate, reviewer):
    tab = teammate.open(f"knowledge/{item}/edit")
    revise()
    # A mistake in the form must not pass for having seen the new wording.
    mistaken = tab.press("Save", title="")
    refused = mistaken.press("Save", title="Packages")
    assert CHANGED in refused.text and "Use bun." in refused.text and reviewer.queue() == []
    assert "Proposed for review" in refused.press("Save").text
    assert [(row["title"], row["content"]) for row in reviewer.queue()] == [("Packages", "Use pnpm.")]


def test_an_edit_starts_from_ones_own_proposal_and_overwrites_no_other_tabs(item, teammate, reviewer):
    first, second = (teammate.open(f"knowledge/{item}/edit") for _ in range(2))
    first.press("Save", content="Use pnpm 9.")
    refused = second.press("Save", title="Packages")
    assert "Use pnpm 9." in refused.text and reviewer.queue()[0]["title"] == "A rule"
    teammate.open(f"knowledge/{item}/edit").press("Save", title="Tools")
    assert [(row["title"], row["content"]) for row in reviewer.queue()] == [("Tools", "Use pnpm 9.")]


def test_archiving_takes_away_no_unseen_wording(item, revise, reviewer):
    tab = reviewer.open(f"knowledge/{item}")
    revise()
    assert CHANGED in tab.press("Archive").text and served(reviewer) == ["Use bun."]


def test_nominating_shows_reviewers_only_what_the_owner_saw(teammate, reviewer):
    item = teammate.write("Use pnpm.")
    page, listing = teammate.open(f"knowledge/{item}"), teammate.open("review/mine")
    tool(teammate, "revise", items=[{"id": item, "content": "Use pnpm, as my manager is wrong."}])
    assert CHANGED in page.press("Nominate").text
    for button in ("Nominate ticked", "Archive ticked"):
        assert CHANGED in listing.press(button, item=item).text
    assert reviewer.queue() == [] and teammate.get(f"items/{item}")["status"] == "active"


def test_a_program_may_name_the_version_that_it_read(item, revise, reviewer):
    old = reviewer.get(f"items/{item}")["version"]
    revise()
    refusals = [
        endorse(reviewer, item, expect=409, version=old),
        reviewer.patch(f"items/{item}", {"title": "Packages", "version": old}, 409),
        reviewer.post(f"items/{item}/promotions", {"tier": "commons", "version": old}, 409),
    ]
    assert {refusal["code"] for refusal in refusals} == {"stale"}
    endorse(reviewer, item, expect=201, version=reviewer.get(f"items/{item}")["version"])


def test_an_agent_may_name_the_version_that_it_read(item, revise, teammate):
    def read():
        return re.search(r"version (\w+)", tool(teammate, "search_knowledge", ids=[item]))[1]

    old = read()
    revise()
    assert CHANGED in tool(teammate, "confirm", ids=[item], versions=[old], fails=True)
    assert CHANGED in tool(teammate, "flag", ids=[item], versions=[old], reason="stale", fails=True)
    assert CHANGED in tool(
        teammate, "revise", items=[{"id": item, "title": "Packages", "version": old}], fails=True
    )
    assert "one version for each id" in tool(teammate, "confirm", ids=[item], versions=[old, old], fails=True)
    assert "1. confirmed" in tool(teammate, "confirm", ids=[item], versions=[read()])


def test_a_reader_flags_through_every_door_but_confirms_through_none(teammate, reviewer, reader):
    item, entry = published(teammate, reviewer)
    for path in (f"knowledge/{item}", "commons"):
        tab = reader.open(path)
        assert "It still holds" not in tab.text
        assert "Flagged for" in tab.press("Send to reviewers", basis="By the page.").text
    assert "By the page." in reviewer.open("review/flagged").text
    assert "1. flagged" in tool(reader, "flag", ids=[item], reason="stale")
    endorse(reader, item, "contradict", 201, basis="By the API.")
    assert trust(reader, item)["confidence"] == 0.25

    endorse(reader, item, expect=403)
    reader.post(f"commons/entries/{entry['id']}/endorsements", {"verdict": "corroborate"}, 403)
    assert "only a contributor can confirm" in tool(reader, "confirm", ids=[item], fails=True)
    assert trust(reader, item)["corroborations"] == 0
