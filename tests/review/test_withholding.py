"""A secret that is edited out of a wording does not reach members in its quote."""

import json

import pytest

from core import jobs
from knowledge.particulars import gives_away
from review.export.verifying import verify_export
from tests.crawling import crawl, text_in
from tests.erasure.searching import erase
from tests.memory.agents import tool
from tests.people import Person, settle

SECRET = "bluefalcon77"
SAID = f"Always reach the staging box as {SECRET} before deploying."
CLEAN = {"title": "Staging", "content": "Reach the staging box with the shared account before deploying."}


@pytest.fixture
def waiting(admin, teammate, model):
    admin.start_extracting()
    teammate.page("settings/auto-nominate", {"on": "yes"})
    teammate.say(SAID)
    settle()
    [promotion] = admin.queue()
    return promotion


@pytest.fixture
def colleague(db):
    return Person("acme", "colleague", "contributor")


def reads_secret(person, item):
    return SECRET in json.dumps(person.get(f"items/{item}"))


def first_quote(person, item):
    return person.get(f"items/{item}")["evidence_refs"][0]


def test_a_secret_that_was_edited_out_shows_nowhere(admin, teammate, colleague, reader, waiting, tmp_path):
    item = waiting["item_id"]
    done = admin.open(f"review/{waiting['id']}").press("Save and approve", **CLEAN)
    assert "1 quote is withheld from members" in done.text
    pack = admin.post("packs", {"name": "ops", "description": "Ops", "item_ids": [item]})["id"]
    export = json.dumps(admin.get("export"))
    shown = [export, json.dumps(admin.post(f"packs/{pack}/renderings"))]
    for person in (colleague, reader):
        paths = ["items", "snapshot", "search?q=staging", f"packs/{pack}/provenance", f"provenance/{item}"]
        paths += [f"provenance/{waiting['claim_id']}", f"items/{item}/timeline", f"items/{item}/claims"]
        shown += [person.api.get(f"/api/v1/{path}").content.decode() for path in paths]
        shown += [text_in(person.browser.get(address, follow=True)) for address in crawl(person)]
        shown += [tool(person, "search_knowledge", query="staging"), person.page(f"knowledge/{item}")]
        shown.append(person.api.get("/cq/api/v1/knowledge?domains=staging").content.decode())
    assert [text for text in shown if SECRET in text] == []
    (tmp_path / "export.json").write_text(export)
    assert verify_export(tmp_path / "export.json").faults == {}
    assert reads_secret(teammate, item) and "Withheld from members" in teammate.open(f"knowledge/{item}").text


def test_a_reviewer_withholds_in_the_queue_and_shows_again_from_the_item(admin, reader, colleague, waiting):
    item = waiting["item_id"]
    admin.open(f"review/{waiting['id']}").press("Withhold").press("Approve")
    assert reader.get(f"items/{item}")["evidence_refs"] == []
    shown = admin.open(f"knowledge/{item}").press("Show again")
    assert first_quote(reader, item)["quote"] == SAID
    colleague.patch(f"items/{item}/quotes/{first_quote(reader, item)['id']}", {"withheld": True}, expect=403)
    shown.press("Withhold")
    assert reader.get(f"items/{item}")["evidence_refs"] == []
    trail = admin.open("review/trail").text
    assert (trail.count("withheld a quote"), trail.count("shared a quote")) == (2, 1)


def test_a_verdict_names_the_quotes_to_withhold(admin, reader, waiting):
    admin.decide(waiting["id"], withhold=[10**9], expect=400)
    admin.decide(waiting["id"], withhold=[first_quote(admin, waiting["item_id"])["id"]])
    assert reader.get(f"items/{waiting['item_id']}")["evidence_refs"] == []


@pytest.mark.parametrize("by_page", [True, False])
def test_a_reviewer_may_share_the_quote_all_the_same(admin, reader, waiting, by_page):
    item = waiting["item_id"]
    if by_page:
        admin.open(f"review/{waiting['id']}").press("Save and approve", **CLEAN, share_quotes="on")
    else:
        admin.decide(waiting["id"], edit=CLEAN, share=[first_quote(admin, item)["id"]])
    admin.patch(f"items/{item}", {"title": "The staging box"})
    admin.decide(admin.queue()[0]["id"])
    assert reads_secret(reader, item)


def test_an_edit_counts_whether_it_comes_before_the_verdict_or_as_a_revision(
    admin, reader, teammate, waiting
):
    admin.decide(waiting["id"])
    admin.patch(f"items/{waiting['item_id']}", CLEAN)
    admin.decide(admin.queue()[0]["id"])
    teammate.say(f"Never restart {SECRET} at night.")
    settle()
    [other] = admin.queue()
    teammate.patch(f"items/{other['item_id']}", {"title": "Restarts", "content": "Never restart at night."})
    admin.decide(other["id"])
    assert SECRET not in json.dumps([reader.list("items"), admin.get("export")])


def test_the_second_approver_does_not_share_what_the_first_edited_out(
    admin, reviewer, reader, teammate, model
):
    admin.patch("policies/team", {"approvals": 2})
    admin.start_extracting()
    teammate.page("settings/auto-nominate", {"on": "yes"})
    teammate.say(SAID)
    settle()
    [waiting] = admin.queue()
    admin.decide(waiting["id"], edit=CLEAN)
    assert reviewer.decide(waiting["id"])["status"] == "accepted"
    assert not reads_secret(reader, waiting["item_id"])


def test_a_later_saying_merge_or_revision_does_not_share_it_again(admin, reader, teammate, waiting):
    item = waiting["item_id"]
    admin.decide(waiting["id"], edit=CLEAN)
    teammate.say(SAID)
    teammate.say("Never tell anyone about project nightjar.")
    settle()
    [other] = admin.queue()
    admin.open(f"review/{other['id']}").press("Withhold")
    into = f"{item}:{admin.get(f'items/{item}')['claim']['claim_id']}"
    admin.page(f"review/{other['id']}/pair", {"claim_id": other["claim_id"], "into": into})
    admin.patch(f"items/{item}", {"title": "The staging box"})
    admin.decide(admin.queue()[0]["id"])
    found = reader.get(f"items/{item}")
    assert (found["evidence_count"], found["evidence_refs"]) == (3, [])


def test_an_edit_still_counts_after_the_item_is_merged_into_another(admin, reader, teammate, waiting):
    teammate.patch(f"items/{waiting['item_id']}", CLEAN)
    target = teammate.write("Use the shared account on staging.")
    promotion = admin.get(f"promotions/{teammate.nominate(target)}")
    claim_id = admin.get(f"promotions/{waiting['id']}")["claim_id"]
    admin.page(
        f"review/{waiting['id']}/pair", {"claim_id": claim_id, "into": f"{target}:{promotion['claim_id']}"}
    )
    admin.decide(promotion["id"])
    found = reader.get(f"items/{target}")
    assert (found["evidence_count"], found["evidence_refs"]) == (1, [])


def test_an_edit_still_counts_after_other_text_is_erased_from_the_item(admin, reader, teammate, waiting):
    teammate.patch(f"items/{waiting['item_id']}", CLEAN)
    erase(admin, "before deploying")
    jobs.work()
    admin.decide(waiting["id"])
    assert SECRET not in json.dumps([reader.list("items"), admin.get("export")])


@pytest.mark.parametrize(
    "before, after, is_private",
    [
        ("The wifi password is sunflower.", "The wifi password is in the vault.", True),
        ("Log in with correct horse battery.", "Log in with the shared account.", True),
        ("Ask Priya before a release.", "Ask the release manager before a release.", True),
        ("Priya approves releases.", "The lead approves releases.", True),
        ("Run it on the gandalf server.", "Run it on the build server.", True),
        ("Migrate on db-3.corp.example first.", "Migrate on staging first.", True),
        ("The door opens with 4821.", "The door opens with its number.", True),
        ("Use postgres://app:tulips@db/x here.", "Use postgres://app@db/x here.", True),
        ("デプロイ前に田中さんに確認する。", "デプロイ前に担当者に確認する。", True),
        ("Always use pnpm to install packages.", "Install packages with pnpm.", False),
        ("Never deploy on a Friday, really.", "Do not deploy on a Friday.", False),
        ("Please keep functions short and simple.", "Keep functions short.", False),
        ("Use Node 20 for builds.", "Builds use Node 20.", False),
    ],
)
def test_what_counts_as_a_particular(before, after, is_private):
    assert gives_away(before, before, after) is is_private
