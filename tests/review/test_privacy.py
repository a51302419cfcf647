import re

import pytest

from tests.people import Person, settle

RULE = "Always use pnpm in this repository."
ASIDE = "By the way, I am job hunting"


@pytest.fixture
def found(admin, teammate, reviewer, model):
    """An item from the teammate's conversation, not yet nominated."""
    admin.start_extracting()
    teammate.say(ASIDE, "Noted.", "Add a picker.", "With npm?", f"No. {RULE}")
    settle()
    return teammate.list("items")[0]


def test_an_unnominated_item_is_its_owners_alone(found, admin, reviewer, reader, outsider):
    assert reviewer.queue() == []
    for person in (reviewer, reader, outsider):
        assert person.list("items") == []
        person.get(f"items/{found['id']}", expect=404)
    assert "pnpm" not in admin.page("knowledge?show=unreviewed&q=pnpm").partition('id="results"')[2]
    admin.post(f"items/{found['id']}/promotions", {"tier": "team"}, 403)


def test_an_admin_can_list_it_and_that_is_logged(found, admin):
    assert admin.list("items")[0]["evidence_refs"][0]["quote"] == RULE
    assert found["evidence_refs"][0]["conversation_id"] in admin.page("settings/log")


def test_nomination_shows_reviewers_only_the_turns_around_the_quote(found, teammate, reviewer, reader):
    teammate.open("review/mine").press("Nominate ticked", item=found["id"])
    page = reviewer.page("review")
    assert f"<mark>{RULE}</mark>" in page and "With npm?" in page and ASIDE not in page
    reviewer.page(f"conversations/{found['evidence_refs'][0]['conversation_id']}", expect=404)
    assert reader.list("items") == []


def test_readers_see_the_approved_quotes_and_a_count_of_the_rest(found, teammate, reviewer, reader):
    reviewer.decide(teammate.nominate(found["id"]))
    teammate.say(f"Once more: {RULE.lower()}")
    settle()
    for person in (reader, reviewer):
        [seen] = person.list("items")
        assert ([evidence["quote"] for evidence in seen["evidence_refs"]], seen["evidence_count"]) == (
            [RULE],
            2,
        )
    page = reader.page(f"knowledge/{found['id']}")
    assert "With npm?" not in page and "1 more quote" in page


def test_an_approval_shares_no_quote_that_came_after_the_page_was_shown(found, teammate, reviewer, reader):
    teammate.page("settings/auto-nominate", {"on": "yes"})
    teammate.nominate(found["id"])
    [promotion] = reviewer.queue()
    on_page = set(re.findall(r'name="quotes" value="(\d+)"', reviewer.page("review")))
    teammate.say(f"Once more: {RULE.lower()}")
    settle()
    assert len(reviewer.get(f"items/{found['id']}")["evidence_refs"]) == 2

    form = {"verdict": "approve", "claim_id": promotion["claim_id"], "quotes": list(on_page)}
    reviewer.page(f"review/{promotion['id']}/verdict", form)
    assert [one["quote"] for one in reader.list("items")[0]["evidence_refs"]] == [RULE]


def test_an_owner_can_switch_on_automatic_nomination(found, teammate, reviewer):
    teammate.page("settings/auto-nominate", {"on": "yes"})
    teammate.say("Never indent Python with tabs.")
    settle()
    assert [promotion["content"] for promotion in reviewer.queue()] == ["Never indent Python with tabs."]


def test_items_from_unowned_traces_are_nominated_automatically(admin, reviewer, model):
    admin.start_extracting()
    ingest = Person("acme", "collector", "ingest")
    ingest.say(RULE)
    settle()
    assert len(reviewer.queue()) == 1
    ingest.get("items", expect=403)


def test_another_projects_pages_do_not_exist(found, outsider, client):
    for path in (
        "",
        "/review",
        "/knowledge",
        f"/knowledge/{found['id']}",
        "/conversations",
        "/goals",
        "/settings",
    ):
        assert outsider.browser.get(f"/p/acme{path}").status_code == 404
        assert client.get(f"/p/acme{path}").url.startswith("/sign-in")
