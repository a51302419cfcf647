import json

import pytest
import skills_ref

from core.marks import DELIVERED


@pytest.fixture
def pack(checkout):
    ids = [checkout.publish("Never deploy on Fridays.", tags=["ops"]), checkout.publish("Use pnpm.")]
    return checkout.post("packs", name="release", description="Use when releasing.", item_ids=ids)


def test_the_reference_validator_accepts_an_installed_skill_whatever_its_name(checkout, pack):
    description = 'When: "releasing" ----- #now\\ 数据 \x1b ' + "x" * 900
    folders = {
        "release-rules": "release-rules",
        "../Café_rules --- v2!": "cafe-rules-v2",
        "a" * 63 + " b": "a" * 63,
    }
    for name, folder in folders.items():
        made = checkout.post("packs", name=name, description=description, item_ids=pack["item_ids"])
        assert checkout.run("packs", "install", made["id"], "--dir", "skills").code == 0
        skill = checkout.root / "skills" / folder
        assert skills_ref.validate(skill) == []
        assert skills_ref.read_properties(skill).description == description
        text = (skill / "SKILL.md").read_text()
        assert text.endswith(checkout.post(f"packs/{made['id']}/renderings")["markdown"])
        assert DELIVERED in text
    checkout.run("packs", "install", checkout.post("packs", name="发布", item_ids=pack["item_ids"])["id"])
    (skill,) = (checkout.root / ".claude" / "skills").iterdir()
    assert skills_ref.validate(skill) == []


def test_install_replaces_no_edited_foreign_or_other_skill_unless_forced(checkout, pack):
    path = checkout.root / ".claude" / "skills" / "release" / "SKILL.md"
    checkout.run("packs", "install", pack["id"])
    written = path.read_bytes()
    namesake = checkout.post("packs", name="release", item_ids=pack["item_ids"][:1])
    assert "another pack of the same name" in checkout.run("packs", "install", namesake["id"]).err
    for content, reason in (
        (written + b"Mine.", "was edited here"),
        (b"Mine.", "was not written by Gleanwell"),
    ):
        path.write_bytes(content)
        assert reason in checkout.run("packs", "install", pack["id"]).err
        assert path.read_bytes() == content
    assert checkout.run("packs", "install", pack["id"], "--force").code == 0
    path.write_bytes(b"\xef\xbb\xbf" + written.replace(b"\n", b"\r\n"))
    assert checkout.run("packs", "install", pack["id"]).code == 0


def test_check_names_skills_with_withdrawn_items_until_a_successor_is_installed(checkout, pack):
    checkout.run("packs", "install", pack["id"])
    checkout.run("packs", "install", pack["id"], "--dir", "elsewhere")
    checkout.run("knowledge", "pull")
    assert checkout.run("knowledge", "pull", "--check").code == 0
    checkout.withdraw(pack["item_ids"][0])
    refused = checkout.run("packs", "install", pack["id"], "--dir", "fresh")
    assert (refused.code, (checkout.root / "fresh").exists()) == (1, False)
    assert "was withdrawn" in refused.err
    checkout.run("knowledge", "pull")
    checked = checkout.run("knowledge", "pull", "--check")
    assert checked.code == 1
    assert ".claude/skills/release/SKILL.md holds 1 item" in checked.out
    assert "elsewhere/release/SKILL.md" in checked.out
    successor = json.loads(checkout.run("packs", "refresh", pack["id"], "--json").out)
    assert "removed" in checkout.run("packs", "diff", successor["id"]).out
    checkout.run("packs", "delete", pack["id"])
    checkout.run("packs", "install", successor["id"])
    checkout.run("packs", "install", successor["id"], "--dir", "elsewhere")
    assert checkout.run("knowledge", "pull", "--check").code == 0


def test_a_pack_is_previewed_made_pinned_and_listed(checkout, pack):
    assert checkout.run("packs", "tags").out.split() == ["1", "ops"]
    preview = checkout.run("packs", "preview", "--tag", "ops").out
    made = checkout.run(
        "packs", "create", "ops", "--description", "For deploys.", "--tag", "ops"
    ).out.split()[0]
    assert checkout.run("packs", "render", made).out.strip() == preview.strip()
    checkout.run("packs", "pin", made)
    assert checkout.run("packs", "list").out.startswith(f"{made}  ops (pinned, 1 item)")
    assert "expires" in checkout.run("packs", "unpin", made).out
    assert "either with --item" in checkout.run("packs", "create", "x", "--description", "y").err


def test_a_dataset_is_written_by_the_worker_and_exported(checkout, pack, server, monkeypatch):
    monkeypatch.setattr(server.model, "respond", lambda request: {"questions": ["When may I deploy?"]})
    assert "2 items, 2 without questions" in checkout.run("datasets", "create", "--dry-run").out
    assert checkout.run("datasets", "list").out == "There are no datasets.\n"
    assert (
        checkout.run("datasets", "create", "--tag", "ops", "--test-percent", "0", "--out", "data").code == 0
    )
    train = checkout.root / "data" / "train.jsonl"
    assert json.loads(train.read_text())["messages"][1]["content"] == "Never deploy on Fridays."
    train.write_text("mine\n")
    assert "no export wrote" in checkout.run("datasets", "create", "--tag", "ops", "--out", "data").err
    assert train.read_text() == "mine\n"


@pytest.mark.slow
def test_a_pack_is_built_in_the_browser(checkout, pack, server, page):
    page.goto(server.run("link").stdout.strip())
    page.goto(f"{server.url}/p/{checkout.project}/packs/new")
    page.get_by_role("button", name="ops 1").click()
    page.get_by_text("Use pnpm.").last.wait_for(state="detached")
    page.get_by_role("button", name="Add", exact=True).click()
    page.get_by_role("button", name="Remove").wait_for()
    page.get_by_role("button", name="ops 1").click()
    page.get_by_role("button", name="Add", exact=True).click()
    page.get_by_role("button", name="Move up").click()
    page.get_by_text("1. Use pnpm.").wait_for()
    page.get_by_label("Name").fill("built")
    page.get_by_label("Description").fill("Use it.")
    page.get_by_role("button", name="Make the pack").click()
    page.get_by_role("heading", name="built").wait_for()
    assert checkout.get("packs")[0]["item_ids"] == pack["item_ids"][::-1]
