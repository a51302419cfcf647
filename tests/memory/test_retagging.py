"""Renaming a tag, or editing only an item's tags, changes nothing but the tag."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.db.models import F

from core import jobs
from knowledge.models import Claim, Serving
from review.models import Verdict
from tests.memory.agents import recorded, tool
from tests.people import Person, settle


def rename(person, item_id):
    person.post("tags/rename", {"name": "js", "to": "node"})


def edit_tags(person, item_id):
    person.patch(f"items/{item_id}", {"tags": ["node"]})
    for promotion in person.queue():
        if promotion["is_revision"]:
            person.decide(promotion["id"])


@pytest.fixture(params=[rename, edit_tags])
def retag(request):
    return request.param


@pytest.fixture
def item(admin):
    return admin.publish("Use pnpm.", "Package manager", tags=["js"])


def test_a_pack_stays_current_and_is_its_own_successor(admin, item, retag):
    order = {"name": "rules", "item_ids": [item]}
    pack = admin.post("packs", order)
    rendering = admin.post(f"packs/{pack['id']}/renderings")
    retag(admin, item)
    assert admin.get(f"items/{item}")["tags"] == ["node"]
    assert admin.post(f"packs/{pack['id']}/renderings") == rendering
    assert "reworded" not in admin.page(f"packs/{pack['id']}")
    assert "another wording" not in admin.page(f"provenance/{pack['id']}")
    assert admin.post(f"packs/{pack['id']}/refresh")["id"] == admin.post("packs", order)["id"] == pack["id"]


def test_a_dataset_keeps_its_questions(admin, model, item, retag):
    model.respond = lambda request: {"questions": ["Which package manager?"]}
    dataset = admin.post("datasets", {"test_percent": 0})
    jobs.work()
    download = f"packs/datasets/{dataset['id']}?split=train"
    before = admin.page(download)
    retag(admin, item)
    assert "Which package manager?" in before and admin.page(download) == before
    assert admin.post("datasets/estimate")["to_ask"] == 0


def test_a_drafted_brief_is_still_offered(admin, model, retag):
    admin.start_extracting()
    admin.say("Add a date picker.", "I ran npm install.", "No. Always install with pnpm.", "Redone.")
    settle()
    [item] = [item["id"] for item in admin.list("items")]
    admin.patch(f"items/{item}", {"tags": ["js"]})
    admin.decide(admin.nominate(item))
    admin.post("drafts", {"item_ids": [item]})
    jobs.work()
    retag(admin, item)
    pack = admin.post("packs", {"name": "rules", "item_ids": [item]})
    assert admin.post("trials/estimate", {"pack_id": pack["id"]})["tasks"] == 2
    assert admin.post("drafts/estimate", {"item_ids": [item]})["total"] == 0


def test_age_flags_servings_and_the_timeline_stay(admin, item, teammate, reader, retag):
    Claim.objects.update(created_at=F("created_at") - timedelta(days=40))
    teammate.post(f"items/{item}/endorsements", {"verdict": "contradict", "basis": "We use bun."})
    reader.get("snapshot")
    retag(admin, item)
    reader.get("snapshot")
    assert Serving.objects.count() == 1
    trust = reader.get(f"items/{item}")["trust"]
    assert trust["contradictions"] == 1 and trust["staleness_seconds"] >= 40 * 86400
    assert "We use bun." in reader.page(f"knowledge/{item}")
    assert "revised" not in [event["kind"] for event in admin.get(f"items/{item}/timeline")["events"]]
    assert "approved new tags for" in admin.page(f"knowledge/{item}")


def test_a_refused_nomination_for_the_commons_stays_refused(admin, item, retag):
    admin.decide(admin.nominate(item, "commons"), "reject")
    for name in ("first", "second"):
        Person("acme", name, "contributor").post(f"items/{item}/endorsements", {"verdict": "corroborate"})
    retag(admin, item)
    settle()
    assert admin.queue() == []


@pytest.fixture
def half_approved(admin, reviewer, teammate):
    admin.patch("policies/team", {"approvals": 2})
    item = teammate.write("Use pnpm.", tags=["js"])
    promotion = teammate.nominate(item)
    reviewer.decide(promotion)
    return item, promotion


def test_a_waiting_item_keeps_its_approval(admin, teammate, half_approved, retag):
    item, promotion = half_approved
    retag(admin if retag is rename else teammate, item)
    assert admin.decide(promotion)["status"] == "accepted"
    assert admin.get(f"items/{item}")["tags"] == ["node"]


def test_an_approval_does_not_cover_a_command_that_came_with_new_tags(admin, teammate, half_approved):
    item, promotion = half_approved
    tool(teammate, "revise", items=[{"id": item, "tags": ["node"], "commands": [recorded(teammate, "make")]}])
    assert admin.decide(promotion)["status"] == "pending"


def test_a_waiting_revision_does_not_bring_the_old_tag_back(admin, item, teammate):
    teammate.patch(f"items/{item}", {"content": "Use pnpm 9."})
    assert admin.post("tags/rename", {"name": "js", "to": "node"})["pending"] == 1
    admin.decide(admin.queue()[0]["id"])
    assert [admin.get(f"items/{item}")[field] for field in ("content", "tags")] == ["Use pnpm 9.", ["node"]]


def test_undo_still_takes_back_the_decision_before_the_rename(admin, item):
    rename(admin, item)
    admin.open("review").press("Undo")
    assert admin.get(f"items/{item}")["tier"] == "local"


def test_undoing_new_tags_keeps_the_pack_and_the_confirmations(admin, item, teammate):
    edit_tags(admin, item)
    pack = admin.post("packs", {"name": "rules", "item_ids": [item]})
    teammate.post(f"items/{item}/endorsements", {"verdict": "corroborate"})
    admin.open("review").press("Undo")
    assert Verdict.objects.filter(retraction__isnull=False).count() == 1
    shown = admin.get(f"items/{item}")
    assert (shown["tags"], shown["trust"]["corroborations"]) == (["js"], 1)
    assert not admin.get(f"packs/{pack['id']}")["outdated"]


def test_a_protected_tag_is_protected_under_its_new_name(admin, item):
    admin.patch("policies/team", {"protected_topics": ["js"]})
    rename(admin, item)
    assert admin.get("policies/team")["protected_topics"] == ["js", "node"]


def test_an_installed_pack_is_not_reported_as_outdated(checkout):
    item = checkout.publish("Use pnpm.", tags=["a"])
    checkout.run("tags", "rename", "a", "b")
    checkout.run("packs", "install", checkout.post("packs", name="rules", item_ids=[item])["id"])
    assert checkout.run("tags", "rename", "b", "c").out == "Retagged 1 item.\n"
    assert "Outdated" not in checkout.run("knowledge", "pull").out
    assert checkout.run("knowledge", "pull", "--check").code == 0


def test_upgrading_mends_what_an_earlier_rename_broke(admin, item):
    pack = admin.post("packs", {"name": "rules", "item_ids": [item]})
    rename(admin, item)
    Claim.objects.update(original=F("id"))
    assert admin.get(f"packs/{pack['id']}")["outdated"]
    import_module("knowledge.migrations.0007_original_claims").find_originals(apps, None)
    assert not admin.get(f"packs/{pack['id']}")["outdated"]
