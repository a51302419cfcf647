"""Topics, flags on an entry, and what corrections and withdrawals do in a project that follows."""

import pytest

from knowledge.models import Claim
from tests.knowledge import make_administrator, published, served
from tests.people import Person, settle
from workbench.purge.actions import purge_withdrawn_entries

PRIVATE, GENERAL, BETTER = "Pin pnpm for Falcon.", "Pin the package manager.", "Pin it, except under Nix."
CHANGED = "has changed since you opened it"


@pytest.fixture
def item(teammate, reviewer):
    item = teammate.write(PRIVATE)
    reviewer.decide(teammate.nominate(item))
    reviewer.decide(reviewer.nominate(item, "commons"), edit={"title": "Pinning", "content": GENERAL})
    return item


@pytest.fixture
def correct(item, admin, reviewer):
    def to(content):
        reviewer.decide(admin.patch(f"items/{item}/commons", {"content": content}, 202)["id"])
        settle()

    return to


@pytest.fixture
def copy(item, outsider):
    """The item that a following project has approved."""
    outsider.post("subscriptions")
    settle()
    return outsider.decide(outsider.queue()[0]["id"])["item_id"]


def waiting(person):
    return sorted(promotion["content"] for promotion in person.queue())


def in_commons(person):
    return [entry["content"] for entry in person.list("commons/entries")]


def test_a_second_topic_joins_the_first_and_brings_its_earlier_entries(teammate, reviewer, outsider):
    rules = ["Deploy on Mondays.", "Test on every push.", "Water the plants."]
    for rule in rules:
        published(teammate, reviewer, rule)
    first_tab = outsider.open("settings/commons")
    with_one = outsider.open("settings/commons").press("Subscribe", topics="deploy")
    settle()
    with_both = first_tab.press("Subscribe", topics="test")
    settle()
    assert "Subscribed to deploy, test." in with_both.text and waiting(outsider) == rules[:2]
    assert CHANGED in with_one.press("Unsubscribe").text

    with_both.press("Remove deploy")
    published(teammate, reviewer, "Deploy by script.")
    settle()
    # Removing the last topic would let every entry in.
    assert "only topic left" in with_both.press("Remove test").text
    [subscription] = outsider.list("subscriptions")
    assert subscription["topics"] == ["test"] and waiting(outsider) == rules[:2]


def test_the_api_adds_topics_or_replaces_those_that_it_saw(outsider):
    first = outsider.post("subscriptions", {"topics": ["deploy"]}, 201)
    second = outsider.post("subscriptions", {"topics": ["test", "deploy"]}, 200)
    path = f"subscriptions/{first['id']}"
    assert second["topics"] == ["deploy", "test"]
    assert outsider.patch(path, {"topics": ["docs"], "version": first["version"]}, 409)["code"] == "stale"
    assert outsider.patch(path, {"topics": ["docs"], "version": second["version"]})["topics"] == ["docs"]


def test_a_flag_on_an_entry_shows_the_entry_and_can_withdraw_it_alone(item, reviewer, outsider):
    outsider.open("commons").press("Send to reviewers", basis="Not under Nix.")
    flagged, listed = reviewer.open("review/flagged"), reviewer.open("maintenance?show=contested")
    for tab in (flagged, listed):
        assert GENERAL in tab.text and "Not under Nix." in tab.text
        assert PRIVATE not in tab.text and "Archive" not in tab.html.main.text
    assert "Nothing is in dispute" in flagged.press("Withdraw the entry").text
    assert in_commons(outsider) == [] and served(reviewer) == [PRIVATE]


def test_flags_on_an_entry_and_on_its_item_are_settled_apart(item, reviewer, teammate, outsider):
    outsider.open("commons").press("Send to reviewers", basis="Not under Nix.")
    teammate.open(f"knowledge/{item}").press("Send to reviewers", basis="Falcon is over.")
    left = reviewer.open("review/flagged").press("Keep the entry")
    assert "Falcon is over." in left.text and "Not under Nix." not in left.text


def test_a_correction_passes_the_check_and_a_review_and_can_be_undone(item, admin, reviewer, outsider):
    outsider.open("commons").press("Send to reviewers")
    form = admin.open(f"knowledge/{item}/commons/correct")
    refused = form.press("Save", content="Pin it, as acme does.")
    assert "Edit these out" in refused.text
    refused.press("Save", content=BETTER)
    assert in_commons(outsider) == [GENERAL]
    admin.decide(admin.queue()[0]["id"], expect=403)
    queue = reviewer.open("review")
    assert GENERAL in queue.text and BETTER in queue.text
    approved = queue.press("Approve")
    assert in_commons(outsider) == [BETTER] and served(reviewer) == [PRIVATE]
    assert reviewer.list("disputes") == []
    approved.press("Undo")
    assert in_commons(outsider) == [GENERAL]


def test_nothing_is_done_to_a_correction_from_a_page_that_showed_the_old_entry(
    item, correct, admin, outsider
):
    browsing, page = outsider.open("commons"), admin.open(f"knowledge/{item}")
    form, [old] = admin.open(f"knowledge/{item}/commons/correct"), outsider.list("commons/entries")
    correct(BETTER)
    flagged = browsing.press("Send to reviewers", basis="Not under Nix.")
    for refused in (
        flagged,
        browsing.press("It still"),
        page.press("Withdraw"),
        form.press("Save", title="Pin"),
    ):
        assert CHANGED in refused.text and BETTER in refused.text
    outsider.post(f"commons/entries/{old['id']}/endorsements", {"verdict": "corroborate"}, 404)
    assert admin.list("disputes") == admin.queue() == []
    flagged.press("Send to reviewers")
    assert "Not under Nix." in admin.open("review/flagged").text


def test_a_public_link_leads_to_the_corrected_entry(item, correct, admin, client):
    make_administrator(admin)
    admin.patch("commons", {"public": True})
    [old] = admin.list("commons/entries")
    correct(BETTER)
    assert BETTER in client.get(f"/commons/{old['id']}", follow=True).text


def test_a_correction_takes_the_place_of_a_copy_that_is_still_in_the_queue(item, correct, outsider):
    outsider.post("subscriptions")
    settle()
    [seen] = outsider.queue()
    correct(BETTER)
    assert waiting(outsider) == [BETTER] and len(outsider.list("items")) == 1
    outsider.decide(seen["id"], claim_id=seen["claim_id"], expect=409)


def test_a_correction_waits_for_the_teams_own_proposal_and_is_offered_once(copy, correct, outsider):
    def read_again():
        outsider.post("subscriptions")
        settle()

    outsider.patch(f"items/{copy}", {"content": "Pin yarn."})
    correct(BETTER)
    assert waiting(outsider) == ["Pin yarn."]
    outsider.decide(outsider.queue()[0]["id"])
    read_again()
    assert waiting(outsider) == [BETTER]
    outsider.decide(outsider.queue()[0]["id"], "reject")
    read_again()
    assert waiting(outsider) == [] and served(outsider) == ["Pin yarn."]


def test_a_withdrawal_asks_as_many_reviewers_as_the_followers_policy_does(item, copy, reviewer, outsider):
    second = Person(outsider.actor.project.slug, "second", "reviewer")
    outsider.patch("policies/team", {"approvals": 2})
    reviewer.call("delete", f"items/{item}/commons")
    settle()
    requests = outsider.open("review/requests")
    assert (
        "Gleanwell asked to archive “Pinning”" in requests.text
        and "Withdrawn from the commons" in requests.text
    )
    requests.press("Agree")
    assert served(outsider) == [GENERAL]
    second.open("review/requests").press("Agree")
    assert served(outsider) == []


def test_a_follower_that_keeps_a_withdrawn_item_is_not_asked_again(item, copy, reviewer, outsider):
    reviewer.call("delete", f"items/{item}/commons")
    settle()
    outsider.open("review/requests").press("Decline")
    outsider.post("subscriptions")
    settle()
    assert "No request is waiting" in outsider.open("review/requests").text and served(outsider) == [GENERAL]


def test_a_purge_takes_the_commons_words_and_leaves_the_followers_own(item, copy, admin, outsider):
    outsider.patch(f"items/{copy}", {"content": "Pin yarn."})
    outsider.decide(outsider.queue()[0]["id"])
    admin.post(f"items/{item}/purge")
    settle(), purge_withdrawn_entries()
    assert served(outsider) == ["Pin yarn."] and not Claim.objects.filter(content=GENERAL).exists()
    assert "asked to archive" in outsider.open("review/requests").text
