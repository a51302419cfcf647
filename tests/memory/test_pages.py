"""Resources, commands and tags in the browser."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from core.actions.projects import remove_member
from memory import uris
from tests.memory.agents import proposed, recorded


def add(person, **typed):
    return person.open("memory/resources/new").press("Add the resource", **{"uri": "package.json", **typed})


@pytest.fixture
def resource(teammate):
    add(teammate, text='{"name": "Mauve"}\r\n', description="The manifest")
    [resource] = teammate.list("resources")
    return resource


def test_a_pasted_file_has_the_hash_that_a_checkout_would_report(teammate, resource):
    assert resource["hash"] == uris.hash_of(b'{"name": "Mauve"}\n')
    assert "Mauve" in teammate.open(f"memory/resources/{resource['id']}").text


def test_an_upload_is_redacted_and_a_change_makes_items_suspect(teammate, resource):
    item = teammate.write("Use pnpm.", refs=["package.json"])
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    tab = add(teammate, file=SimpleUploadedFile("package.json", f"token: {secret}".encode()))
    assert "Items now suspect: 1" in tab.text and secret not in tab.text and "The manifest" in tab.text
    assert teammate.get(f"items/{item}")["trust"]["suspect"]


@pytest.mark.parametrize(
    ("typed", "complaint"),
    [
        ({}, "Paste the text"),
        ({"text": "Mine.", "uri": "../outside"}, "not a path inside"),
        ({"file": SimpleUploadedFile("big", b"x" * (2**20 + 1))}, "over 1 MB"),
    ],
)
def test_a_mistake_is_shown_on_the_form(teammate, typed, complaint):
    tab = add(teammate, description="Typed", **typed)
    assert (
        complaint in tab.text and tab.html.find("input", value="Typed") and teammate.list("resources") == []
    )


def test_forgetting_the_only_snapshot_leaves_the_resource_tracked(admin, teammate, resource):
    item = proposed(teammate, "Use pnpm.", refs=["package.json"])
    admin.decide(teammate.nominate(item))
    tab = teammate.open(f"memory/resources/{resource['id']}").press("Forget")
    assert "still tracked" in tab.text and "Mauve" not in tab.text + admin.page(f"knowledge/{item}")
    assert admin.list("resources") == [resource | {"keeps_text": False}]
    admin.post("resources", {"resources": [{"uri": "package.json", "hash": "1" * 64}]})
    assert admin.get(f"items/{item}")["trust"]["suspect"]


def test_a_resource_that_no_item_needs_is_tracked_until_its_owner_stops(teammate, resource):
    tab = teammate.open(f"memory/resources/{resource['id']}").press("Forget")
    assert len(teammate.list("resources")) == 1
    assert "no longer tracked" in tab.press("Stop tracking").text and teammate.list("resources") == []


def test_purging_whoever_took_the_only_snapshot_leaves_the_resource_tracked(admin, teammate, resource):
    admin.publish("Use pnpm.", refs=["package.json"])
    remove_member(admin.actor, admin.actor.project.members.get(user=teammate.actor.user).id)
    admin.post("former-members/teammate/purge")
    assert [left["hash"] for left in admin.list("resources")] == [resource["hash"]]
    assert admin.get(f"resources/{resource['id']}")["snapshot"] is None


def test_forgetting_a_run_leaves_an_approved_skill_its_step(admin, teammate):
    run = recorded(teammate, "make release", output="Mauve")
    skill = proposed(teammate, "Release by its tag.", type="skill", commands=[run])
    admin.decide(teammate.nominate(skill))
    tab = teammate.open("memory/commands").press("Forget")
    assert "The command stays" in tab.text and "Mauve" not in tab.text
    assert [step["command"] for step in admin.get(f"skills/{skill}")["steps"]] == ["make release"]
    admin.open("memory/commands").press("Forget")
    assert admin.get(f"skills/{skill}")["steps"] == []


def test_an_interval_that_someone_has_changed_is_not_overwritten_unawares(teammate, resource):
    path = f"resources/{resource['id']}"
    tab = teammate.open(f"memory/{path}")
    teammate.patch(path, {"max_age_days": 30})
    assert teammate.patch(path, {"max_age_days": 3, "version": resource["version"]}, 409)["code"] == "stale"
    tab = tab.press("Save", days=3)
    assert "overdue: 30" in tab.text and teammate.get(path)["max_age_days"] == 30
    assert "after 3 days" in tab.press("Save").text


def test_a_tag_that_someone_has_changed_is_not_overwritten_unawares(admin):
    admin.publish("Use pnpm.", tags=["js"])
    tab = admin.open("memory/tags?tag=js")
    admin.post("tags/details", {"name": "js", "description": "Theirs"})
    again = tab.press("Describe", description="Mine")
    assert "Description: Theirs" in again.text and admin.list("tags/details")[0]["description"] == "Theirs"
    again.press("Describe")
    tab = admin.open("memory/tags?tag=js")
    assert "Retagged 1 item." in admin.open("memory/tags?tag=js").press("Rename", to="node").text
    assert "has changed since" in tab.press("Rename", to="web").text
    assert [(tag["name"], tag["description"]) for tag in admin.list("tags/details")] == [("node", "Mine")]
