"""An erasure or a purge, followed by an undo, a split, a verdict or an import."""

import json
import uuid

import pytest

from core.marks import BLACK
from knowledge.models import Evidence, Item
from review.models import Adoption
from tests.erasure.searching import SECRET, erase, faults, holders
from tests.knowledge import approved, extracted, published, served
from tests.people import settle
from tests.review.scenes import approved_by, proposed_against
from tests.scripted import is_extraction, item
from workbench.purge.actions import purge_withdrawn_entries

GONE = BLACK * len(SECRET)
RULE = f"Always sign in to staging with {SECRET} first."
CLEAN = {"title": "Staging", "content": "Sign in to staging first."}


@pytest.fixture
def rewording(admin, model):
    """The model's wording leaves the secret out, so only the quote holds it."""
    scripted = model.respond
    model.respond = lambda request: (
        {"items": [item(found["quote"], CLEAN["content"]) for found in scripted(request)["items"]]}
        if is_extraction(request)
        else scripted(request)
    )
    admin.start_extracting()


@pytest.mark.parametrize("is_revision", [False, True])
def test_undo_does_not_bring_back_a_wording_that_was_erased(admin, teammate, is_revision, tmp_path):
    if is_revision:
        teammate.patch(f"items/{approved(teammate, admin, RULE)}", CLEAN)
        decided = admin.open(f"review/{admin.queue()[0]['id']}").press("Approve")
    else:
        promotion = teammate.nominate(teammate.write(RULE))
        decided = admin.open(f"review/{promotion}").press("Save and approve", **CLEAN)
    erase(admin)
    assert "cannot be undone" in decided.press("Undo").text
    assert served(admin) == [CLEAN["content"]] and not admin.queue() and not faults(admin, tmp_path)


def test_a_choice_about_a_conflict_holds_when_the_rival_loses_the_text(admin, reviewer, teammate):
    old = approved_by(teammate, [admin], f"Use {SECRET}")
    admin.patch("policies/team", {"approvals": 2})
    proposed_against(teammate, "Use single sign-on", old)
    admin.open("review").press("Keep both")
    erase(admin)
    reviewer.open("review").press("Keep both")
    assert served(admin) == ["Use single sign-on.", f"Use {GONE}."]


def test_a_quote_that_lost_the_text_is_still_the_one_that_its_item_was_made_from(
    admin, teammate, reviewer, rewording, tmp_path
):
    lesson = extracted(teammate, RULE)
    reviewer.decide(teammate.nominate(lesson["id"]))
    erase(admin), erase(admin, "to staging with")
    [quoted] = admin.get(f"items/{lesson['id']}")["evidence_refs"]
    assert (
        admin.post(f"items/{lesson['id']}/quotes/{quoted['id']}/split", expect=409)["code"] == "first_quote"
    )
    assert not faults(admin, tmp_path)


@pytest.mark.parametrize("kept", [f"as {SECRET}", "as yourself"])
def test_what_was_edited_out_before_an_erasure_is_still_withheld(admin, teammate, reader, model, kept):
    admin.start_extracting()
    lesson = extracted(teammate, f"Always reach the box bluefalcon77 as {SECRET} first.")["id"]
    teammate.patch(f"items/{lesson}", {"title": "The box", "content": f"Reach the box {kept} first."})
    promotion = teammate.nominate(lesson)
    erase(admin)
    admin.decide(promotion)
    assert "bluefalcon77" not in json.dumps([reader.get(f"items/{lesson}"), admin.get("export")])


def test_a_rule_that_was_edited_is_still_known_when_its_file_is_imported_again(admin):
    def preview():
        return admin.open("knowledge/import").press("Preview", text=f"# Staging\n\n- {RULE}\n")

    preview().press("Import")
    admin.patch(f"items/{Item.objects.get().id}", CLEAN)
    erase(admin)
    assert "0 new, 1 already known" in preview().text and holders() == []


def test_it_leaves_the_tag_that_a_heading_became(admin):
    admin.open("knowledge/import").press(
        "Preview", text="# Guide\n\n## Plum Harbor/Tango\n\n- Sign in."
    ).press("Import")
    assert holders()
    erase(admin, "Plum Harbor/Tango")
    assert holders() == []


def test_the_lesson_of_a_merged_quote_is_split_off_without_the_text(admin, teammate, model, tmp_path):
    model.respond.judgement = "same"
    admin.start_extracting()
    first = extracted(admin, "Always sign in to staging with the shared account first.")["id"]
    admin.decide(admin.nominate(first))
    admin.say(RULE), settle()
    merged = Evidence.objects.exclude(lesson_content="").get()
    erase(admin)
    assert holders(SECRET[:6]) == []
    admin.post(f"items/{first}/quotes/{merged.id}/split")
    assert RULE.replace(SECRET, GONE) in [lesson["content"] for lesson in admin.list("items")]
    assert not faults(admin, tmp_path)


@pytest.mark.parametrize("is_erased_first", [True, False])
def test_a_follower_keeps_it_out_of_its_copy_and_still_follows_a_purge(
    admin, teammate, outsider, model, is_erased_first
):
    source, _ = published(teammate, admin, RULE)
    if is_erased_first:
        erase(outsider)
    outsider.post("subscriptions")
    settle()
    if not is_erased_first:
        erase(outsider)
    assert SECRET not in str(Adoption.objects.values().get())
    outsider.decide(outsider.queue()[0]["id"])
    admin.post(f"items/{source}/purge")
    settle(), purge_withdrawn_entries()
    assert served(outsider) == [] and holders("to staging") == []


def test_purging_an_item_takes_its_tags_from_the_queue(admin):
    admin.post(f"items/{admin.publish('Sign in first.', tags=[SECRET])}/purge")
    assert holders() == []


def test_purging_a_pushed_item_takes_the_quotes_that_a_merge_copied(admin, teammate, tmp_path):
    target = approved(teammate, admin, **CLEAN)
    quote = {"quote": RULE, "speaker": "human", "said_at": "2026-01-01T00:00:00Z"}
    teammate.post("pushes", {"local_id": str(uuid.uuid4()), "title": "A", "content": RULE, "quotes": [quote]})
    [promotion] = admin.queue()
    into = f"{target}:{admin.get(f'items/{target}')['claim']['claim_id']}"
    admin.page(f"review/{promotion['id']}/pair", {"claim_id": promotion["claim_id"], "into": into})
    assert Evidence.objects.count() == 2
    admin.post(f"items/{promotion['item_id']}/purge")
    assert holders() == [] and served(admin) == [CLEAN["content"]] and not faults(admin, tmp_path)
