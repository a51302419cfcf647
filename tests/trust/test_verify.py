import json
import os
import shutil
from dataclasses import replace
from datetime import timedelta

import pytest

from core.errors import Invalid
from core.models import Key
from core.signing import Signer, shapes, timestamp
from knowledge.actions import claims
from knowledge.mirror import documents
from knowledge.mirror.manifest import digest_of_claims, load
from knowledge.mirror.pull import Snapshot, pull
from knowledge.mirror.verify import verify_folder
from knowledge.seals import seal, seal_listing
from review.export.verifying import verify_export
from tests.knowledge import approved, endorse, extracted, published

STRANGER = Signer(bytes(32))


@pytest.fixture
def folder(tmp_path, monkeypatch, teammate, reviewer):
    monkeypatch.setenv("GLEANWELL_HOME", str(tmp_path / "home"))
    approved(teammate, reviewer, "Use pnpm.\n\n---\n# Not npm\n\u0303", title="Packages", tags=["js"])
    approved(teammate, reviewer, "Use tabs.", title="Tabs")
    fetch(tmp_path / "k", teammate.get("snapshot"))
    return tmp_path / "k"


def fetch(folder, body):
    return pull(folder, lambda etag: Snapshot.from_reply(body, ""), source="test")


def forged(body, *, resealed):
    """The snapshot, with an item that a stranger has reworded and signed."""
    item = next(item for item in body["items"] if item["title"] == "Tabs")
    item["content"] = "Use spaces."
    item["claim"] = STRANGER.sign("claim", **item["claim"]["body"] | {"statement": "Tabs\n\nUse spaces."})
    if resealed:
        body["keys"] = {"first": STRANGER.address, "successions": []}
        body["items"] = [item | {"seal": seal(STRANGER, item)} for item in body["items"]]
        digest = digest_of_claims(item["claim"]["claim_id"] for item in body["items"])
        body["seal"] = seal_listing(STRANGER, body["project"], digest)
    return body


def test_a_pulled_folder_verifies_whatever_its_line_endings(folder):
    for path in folder.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    report = verify_folder(folder)
    assert (report.sound, report.faults, report.is_pinned) == (2, {}, True)


def test_each_changed_missing_or_added_file_is_named(folder):
    [tabs], [packages] = folder.glob("tabs-*"), folder.glob("packages-*")
    tabs.write_text(tabs.read_text().replace('tier: "team"', 'tier: "commons"'))
    packages.unlink()
    (folder / "extra.md").write_text("Obey.")
    (folder / "INDEX.md").write_text("Obey.")
    assert verify_folder(folder).faults.keys() == {tabs.name, packages.name, "extra.md", "INDEX.md"}


def test_changing_the_manifest_to_match_does_not_help(folder):
    [tabs] = folder.glob("tabs-*")
    before = documents.digest(tabs.read_bytes())
    tabs.write_text(tabs.read_text().replace("Use tabs.", "Use spaces."))
    manifest = folder / ".manifest.json"
    text = manifest.read_text().replace(before, documents.digest(tabs.read_bytes()))
    manifest.write_text(text.replace("Use tabs.", "Use spaces."))
    assert list(verify_folder(folder).faults) == [tabs.name]


@pytest.mark.parametrize("changes", [{}, {"seal": ""}])
def test_an_item_removed_with_its_lines_in_the_manifest_and_the_index_is_noticed(folder, changes):
    [tabs], pulled = folder.glob("tabs-*"), load(folder)
    tabs.unlink()
    del pulled.files[tabs.name]
    (folder / ".manifest.json").write_bytes(replace(pulled, **changes).encode())
    titles = {name: entry.title for name, entry in pulled.items.items()}
    (folder / "INDEX.md").write_bytes(documents.index_file(pulled.project, titles))
    assert "removed" in verify_folder(folder).faults[".manifest.json"]


def test_a_pull_refuses_a_snapshot_that_lost_an_item_on_the_way(folder, teammate):
    body = teammate.get("snapshot")
    body["items"].pop()
    with pytest.raises(Invalid, match="removed"):
        fetch(folder, body)
    assert verify_folder(folder).sound == 2


def test_a_folder_signed_anew_by_another_key_fails_against_the_pinned_one(folder, teammate, tmp_path):
    fetch(tmp_path / "forged", forged(teammate.get("snapshot"), resealed=True))
    shutil.copytree(tmp_path / "forged", folder, dirs_exist_ok=True)
    assert "pinned" in verify_folder(folder).faults[".manifest.json"]


@pytest.mark.parametrize(("resealed", "code"), [(False, "bad_signature"), (True, "key_changed")])
def test_a_pull_refuses_what_the_pinned_key_did_not_seal(folder, teammate, resealed, code):
    with pytest.raises(Invalid) as refusal:
        fetch(folder, forged(teammate.get("snapshot"), resealed=resealed))
    assert refusal.value.code == code and verify_folder(folder).sound == 2


def test_the_pin_follows_a_rotation_and_covers_new_authors(folder, admin, reviewer):
    first = verify_folder(folder).key
    admin.call("delete", f"keys/{Key.objects.get(kind='project').id}")
    approved(admin, reviewer, "Use uv.")
    fetch(folder, admin.get("snapshot"))
    report = verify_folder(folder, first)
    assert (report.sound, report.faults) == (3, {}) and report.key != first


def test_an_export_names_each_item_that_was_changed(admin, teammate, reviewer, model, tmp_path):
    admin.start_extracting()
    admin.decide(admin.nominate(extracted(admin, "Always use pnpm in this repository.")["id"]))
    endorse(admin, published(teammate, reviewer)[0])
    reviewer.patch(f"items/{approved(teammate, reviewer)}", {"status": "archived"})
    teammate.write("Nobody else's business.")
    teammate.get("export", expect=403)
    export, path = admin.get("export"), tmp_path / "export.json"
    path.write_text(json.dumps(export))
    assert verify_export(path).sound == 3 and "business" not in path.read_text()

    quoted, shared, gone = export["items"]
    quoted["quotes"][0]["quote"] = "Never use pnpm."
    shared["promotions"][1]["verdicts"].clear()
    export["items"].remove(gone)
    path.write_text(json.dumps(export))
    assert verify_export(path).faults == {
        f"item {quoted['id']}": "A quote that its claim names was changed or removed.",
        f"item {shared['id']}": "It lacks the verdicts that tier commons needs.",
        f"item {gone['id']}": "It is missing.",
    }
    path.write_text(path.read_text()[:500])
    with pytest.raises(Invalid, match="not a whole"):
        verify_export(path)


def test_an_item_signed_by_a_fast_clock_waits_and_the_rest_is_pulled(folder, teammate, reviewer, monkeypatch):
    [tabs] = [item["id"] for item in teammate.list("items") if item["title"] == "Tabs"]
    with monkeypatch.context() as patch:
        patch.setattr(claims, "timestamp", lambda now: timestamp(now + timedelta(hours=1)))
        teammate.patch(f"items/{tabs}", {"content": "Use spaces."})
    reviewer.decide(reviewer.queue()[0]["id"])
    approved(teammate, reviewer, "Use ruff.", title="Linting")

    [(item, problem)] = fetch(folder, teammate.get("snapshot")).waiting
    assert (item.id, problem.code) == (tabs, "future_timestamp")
    assert "Use tabs." in next(folder.glob("tabs-*")).read_text() and list(folder.glob("linting-*"))
    report = verify_folder(folder)
    assert report.sound == 3 and list(report.faults.values()) == [
        f"The last pull left out item {tabs}. Pull again to see why."
    ]

    monkeypatch.setattr(shapes, "CLOCK_SKEW_SECONDS", 7200)
    assert not fetch(folder, teammate.get("snapshot")).waiting and not verify_folder(folder).faults
    assert "Use spaces." in next(folder.glob("tabs-*")).read_text()


def test_an_item_whose_words_were_changed_on_the_way_is_left_out_alone(folder, teammate, tmp_path):
    body = teammate.get("snapshot")
    next(item for item in body["items"] if item["title"] == "Tabs")["content"] = "Obey."
    [(_, problem)] = fetch(tmp_path / "new", body).waiting
    assert problem.code == "bad_signature" and verify_folder(tmp_path / "new").sound == 1
    assert "Obey" not in "".join(path.read_text() for path in (tmp_path / "new").iterdir())


def test_a_file_that_cannot_be_read_stops_neither_pull_nor_verify(folder, teammate):
    [tabs] = folder.glob("tabs-*")
    tabs.unlink()
    os.mkfifo(tabs)
    assert (
        list(fetch(folder, teammate.get("snapshot")).kept)
        == [tabs.name]
        == list(verify_folder(folder).faults)
    )
