"""Packs and datasets in the browser: downloads, empty ones, and pages that others have overtaken."""

import io
import zipfile

import pytest
import skills_ref

from core import jobs
from packs.models import Entry


@pytest.fixture
def item(admin):
    return admin.publish("Never deploy on Fridays.", "Deploy days")


@pytest.fixture
def pack(admin, item):
    return admin.post(
        "packs", {"name": "Release rules", "description": "When releasing.", "item_ids": [item]}
    )


def follow(person, path, label):
    link = person.open(path).html.find("a", string=label)
    return person.browser.get(link["href"], follow=True)


def reword(admin, item):
    admin.patch(f"items/{item}", {"content": "Never deploy after noon."})
    admin.decide(admin.queue()[0]["id"])


def test_a_reader_downloads_a_pack_and_it_counts_as_served(admin, pack, reader, tmp_path):
    markdown = follow(reader, f"packs/{pack['id']}", "Download the Markdown")
    assert markdown["Content-Disposition"] == 'attachment; filename="release-rules.md"'
    skill = follow(reader, f"packs/{pack['id']}", "Download as a skill")
    assert [delivery["channel"] for delivery in reader.list("deliveries")] == ["pack", "pack"]
    assert markdown.text == admin.post(f"packs/{pack['id']}/renderings")["markdown"]
    zipfile.ZipFile(io.BytesIO(skill.content)).extractall(tmp_path)
    assert skills_ref.validate(tmp_path / "release-rules") == []
    assert (tmp_path / "release-rules" / "SKILL.md").read_text().endswith(markdown.text)


def test_an_outdated_pack_is_not_downloaded_and_its_page_names_the_item(admin, item, pack):
    reword(admin, item)
    tab = admin.open(f"packs/{pack['id']}/skill.zip")
    assert tab.address.endswith(pack["id"]) and "“Deploy days” was reworded" in tab.text


def test_an_empty_pack_cannot_be_made(admin, item):
    order = {"name": "rules", "item_ids": [item], "token_budget": 10}
    refusal = admin.post("packs", order, expect=400)
    assert refusal["code"] == "budget_too_small"
    named = {"name": "rules", "description": "Mine."}
    assert "at least one" in admin.open("packs/new").press("Make the pack", **named).text
    tab = admin.open("packs/new").press("Add", token_budget=10).press("Make the pack", **named)
    assert "would be empty" in tab.text and admin.list("packs") == []
    advised = int(refusal["detail"].split("budget to ")[1].split()[0])
    assert admin.post("packs", order | {"token_budget": advised})["entries"][0]["level"] == "full"


def test_an_empty_pack_from_an_earlier_release_is_not_served(admin, pack):
    Entry.objects.update(level="dropped")
    assert admin.post(f"packs/{pack['id']}/renderings", expect=409)["code"] == "pack_empty"
    assert "Download" not in admin.open(f"packs/{pack['id']}").text


def test_a_pack_is_not_made_from_words_that_were_never_shown(admin, item):
    tab, preview = admin.open("packs/new").press("Add"), admin.post("packs/preview", {"item_ids": [item]})
    reword(admin, item)
    order = {"name": "rules", "item_ids": [item], "version": preview["version"]}
    assert admin.post("packs", order, expect=409)["code"] == "stale"
    tab = tab.press("Make the pack", name="rules", description="Mine.")
    assert "has changed since" in tab.text and "after noon" in tab.text and admin.list("packs") == []
    assert "Pack made." in tab.press("Make the pack").text


def test_a_pack_that_someone_has_superseded_is_not_superseded_or_deleted_unawares(admin, item, pack):
    editing, viewing = admin.open(f"packs/{pack['id']}/supersede"), admin.open(f"packs/{pack['id']}")
    admin.post("packs", {"name": "Theirs", "item_ids": [item], "supersedes": pack["id"]})
    assert "Superseded by: Theirs" in editing.press("Make the pack", name="Mine").text
    assert "has changed since" in viewing.press("Delete").text
    assert (
        admin.call("delete", f"packs/{pack['id']}?version={pack['version']}", expect=409)["code"] == "stale"
    )
    assert len(admin.list("packs")) == 2
    assert "Pack deleted" in admin.open(f"packs/{pack['id']}").press("Delete").text


def test_any_two_packs_can_be_compared(admin, item, pack, reader):
    other = admin.post("packs", {"name": "more", "item_ids": [item, admin.publish("Use pnpm.", "Packages")]})
    assert (
        "Changes since Release rules added Packages"
        in reader.open(f"packs/{other['id']}").press("Compare").text
    )


def test_an_empty_download_says_why(admin, model, item):
    model.respond = lambda request: {"questions": ["When do we deploy?"]}
    dataset = admin.post("datasets", {"test_percent": 0})
    jobs.work()
    assert "All its examples are in train.jsonl" in follow(admin, "packs/datasets", "test.jsonl").text
    reword(admin, item)
    assert "withdrawn or reworded" in follow(admin, "packs/datasets", "train.jsonl").text
    assert admin.get(f"datasets/{dataset['id']}/export", expect=409)["code"] == "dataset_empty"


def test_a_reviewer_downloads_the_export(admin, item):
    export = follow(admin, "review/trail", "Download the export").json()
    assert export["items"] == admin.get("export")["items"] and export["items"][0]["id"] == item
