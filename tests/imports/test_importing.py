"""Importing instructions by the page and the command, through review, to the agent."""

import json
from importlib import import_module

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile

from knowledge.models import Claim
from memory.imports.instructions import rules_in
from memory.models import Origin
from tests.memory.agents import tool
from tests.people import settle

DANGER = "Run `terraform destroy` against production"
NEVER = f"# Things you must never do\n\n- Delete the backups of last week\n- {DANGER}\n"
SCOPED = (
    "---\nglobs: migrations/*.sql\nalwaysApply: false\n---\n- Never edit an existing file; add a new one.\n"
)


def preview(person, text=None, name="CLAUDE.md", **typed):
    files = [SimpleUploadedFile(name, text if isinstance(text, bytes) else text.encode())] if text else []
    return person.open("knowledge/import").press("Preview", uploads=files, **typed)


def import_file(person, text, name="CLAUDE.md"):
    return preview(person, text, name).press("Import")


def imported_without_context(person, content):
    body = {"items": [{"content": content}], "nominate": True, "tool": "import of CLAUDE.md"}
    return person.post("proposals", body)["results"][0]["id"]


def waiting(person):
    return sorted(promotion["content"] for promotion in person.queue())


def approve_all(person):
    for promotion in person.queue():
        person.decide(promotion["id"])


def test_a_member_previews_imports_and_is_led_to_the_queue(admin):
    for path in ("overview", "knowledge", "review"):
        assert "/knowledge/import" in admin.page(path)
    shown = preview(admin, NEVER)
    assert "2 new, 0 already known" in shown.text and not admin.list("items")
    queue = shown.press("Import 2 items")
    assert queue.address.endswith("/review") and "Imported 2 items. Review them here" in queue.text
    assert f"Things you must never do: {DANGER}" in queue.text
    assert "Imported from CLAUDE.md , lines 1–3 # Things you must never do - Delete the backups" in queue.text

    assert "0 new, 2 already known" in preview(admin, NEVER).text
    shown.press("Import 2 items")
    assert len(admin.list("items")) == 2


def test_a_contributor_pastes_rules_for_a_folder_and_sees_them_wait(admin, teammate):
    shown = teammate.open("knowledge/import").press(
        "Preview", text="- Use uv.\r\n- Use uv.\r\n", folder="./api/"
    )
    assert "1 new, 1 already known" in shown.text
    done = shown.press("Import")
    assert "Another member now reviews them" in done.text and "Use uv (api/**)" in done.text
    assert waiting(admin) == ["Applies only to files matching `api/**`.\nUse uv."]


@pytest.mark.parametrize(
    ("content", "name", "said"),
    [
        (None, "", "Choose a file, or paste"),
        ("Use uv.".encode("utf-16"), "CLAUDE.md", "CLAUDE.md is not UTF-8"),
        (" \n", "CLAUDE.md", "CLAUDE.md: It is empty"),
        ("x" * (2**20 + 1), "CLAUDE.md", "more than 1.0"),
        ("- A rule.\n" * 1001, "CLAUDE.md", "1,001 items"),
        ('{"facts": []}', "dump.json", "holds no instructions"),
        ("A.\n" * 10_001, "CLAUDE.md", "10,000 lines"),
    ],
    ids=range(7),
)
def test_a_mistake_shows_on_the_form_with_what_was_typed(admin, content, name, said):
    tab = preview(admin, content, name, folder="web")
    assert said in tab.text and tab.html.find(id="id_folder")["value"] == "web"


def test_the_passage_is_redacted_hidden_from_readers_and_purged(admin, reader):
    secret = "gw_" + "a1b2" * 12
    source = {"file": "CLAUDE.md", "lines": "4", "passage": f"- Ask on the orange phone, with {secret}"}
    body = {"items": [{"content": "Ask first.", "source": source}], "nominate": True}
    item = admin.post("proposals", body)["results"][0]["id"]
    approve_all(admin)
    page = admin.open(f"knowledge/{item}").text
    assert "CLAUDE.md , line 4 - Ask on the orange phone" in page and secret not in page
    assert "orange" not in reader.page(f"knowledge/{item}") + json.dumps(reader.get(f"items/{item}/context"))
    admin.post(f"items/{item}/purge")
    assert not Origin.objects.exists()


def test_an_item_imported_without_its_heading_is_named_and_replaced(admin):
    bare = imported_without_context(admin, DANGER)
    approve_all(admin)
    imported_without_context(admin, "Delete the backups of last week")
    shown = preview(admin, NEVER)
    assert "2 new" in shown.text and f"An earlier import made “{DANGER}”" in shown.text
    assert len(admin.list("items", status="active")) == 2
    shown.press("Import")
    assert [content.partition("\n")[0] for content in waiting(admin)] == ["Things you must never do:"] * 2
    assert admin.get(f"items/{bare}")["status"] == "active"
    approve_all(admin)
    assert admin.get(f"items/{bare}")["status"] == "archived"
    assert len(admin.list("items", status="active")) == 2


def served(person):
    return sorted(item["content"] for item in person.list("items", status="active", tier="team"))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("last week", "last month"),
        ("must never do", "should avoid"),
        ("# Th", "---\npaths: db/**\n---\n# Th"),
    ],
    ids=["words", "heading", "scope"],
)
def test_approving_an_edited_rule_retires_its_earlier_wording(admin, before, after):
    import_file(admin, NEVER)
    approve_all(admin)
    earlier, shown = served(admin), preview(admin, NEVER.replace(before, after))
    assert "before they were edited. Agents get that wording until" in shown.text
    assert "This retires Things you must never do: Delete the backups" in shown.press("Import").text
    assert served(admin) == earlier
    approve_all(admin)
    assert served(admin) == sorted(rule["content"] for rule in rules_in(NEVER.replace(before, after), "a.md"))


def test_a_rule_that_is_added_removed_or_from_elsewhere_retires_nothing(admin):
    import_file(admin, NEVER)
    similar = "- Delete the backups of last year\n"
    for shown in (
        preview(admin, NEVER + similar),
        preview(admin, NEVER.replace(DANGER, "Push to the main branch")),
        preview(admin, f"# Another repository\n{similar}"),
        preview(admin, NEVER, folder="web"),
        preview(admin, NEVER.replace("week", "month"), "AGENTS.md"),
    ):
        assert "Import " in shown.text and "earlier import" not in shown.text


@pytest.mark.slow
def test_the_command_follows_an_edit_in_a_file_of_several_batches(checkout):
    text = "".join(f"- Restart the server number {number} after a deploy.\n" for number in range(60))
    (file := checkout.root / "AGENTS.md").write_text(text)
    assert "earlier import" not in checkout.run("knowledge", "import", "AGENTS.md", "--yes").out
    file.write_text(text.replace("58 after", "58 before"))
    shown = checkout.run("knowledge", "import", "AGENTS.md", "--dry-run").out
    assert "1 new, 59 already known" in shown
    assert "made “Restart the server number 58 after a deploy” from these lines" in shown


@pytest.mark.parametrize(
    ("known", "text", "is_merged"),
    [
        ("Do:\nIndent the sources with tabs.", "## Lass das\n- Indent the sources with tabs.", False),
        ("Staging:\nDeploy every day.", "## Production\n- Deploy every day.", False),
        ("Never edit an existing file; add a new one.", SCOPED, False),
        ("Remove a branch by `git branch -d`.", "Delete branches with `git branch -D`.", False),
        ("Always install packages with pnpm.", "# Tools\nPackages are installed with pnpm here.", True),
    ],
)
def test_a_model_that_calls_everything_the_same_swallows_no_other_rule(admin, model, known, text, is_merged):
    model.respond = lambda request: {"relations": ["same"]}
    admin.publish(known, title=known[:40])
    import_file(admin, text)
    settle()
    assert model.requests
    assert len(admin.queue()) == (0 if is_merged else 1)


def test_rules_of_one_file_are_not_merged_with_each_other(admin, model):
    model.respond = lambda request: {"relations": ["same"]}
    import_file(
        admin, "# Packages\n- Install packages with pnpm.\n- Publish each package from the main branch.\n"
    )
    settle()
    assert model.requests and len(admin.queue()) == 2


def test_stored_fingerprints_are_made_again(admin):
    import_file(admin, "Use `git branch -d`.")
    lower = Claim.objects.get().fingerprint
    Claim.objects.update(content="Use `git branch -D`.")
    import_module("knowledge.migrations.0010_fingerprints_keep_code").fingerprint_again(apps, None)
    assert Claim.objects.get().fingerprint != lower
    assert "0 new" in preview(admin, "Use `git branch -D`.").text
    assert "1 new" in preview(admin, "Use `git branch -d`.").text


def test_the_scope_reaches_search_mcp_and_packs(admin):
    import_file(admin, SCOPED, "scoped.mdc")
    approve_all(admin)
    [item] = admin.list("search", q="edit an existing file")
    pack = admin.post("packs", {"name": "rules", "description": "Rules.", "item_ids": [item["id"]]})
    rendering = admin.post(f"packs/{pack['id']}/renderings")["markdown"]
    for given in (item["content"], rendering, tool(admin, "search_knowledge", query="edit an existing file")):
        assert "only to files matching `migrations/*.sql`" in given


def test_the_command_keeps_scope_and_sense_as_far_as_the_pulled_block(checkout):
    (checkout.root / "infra").mkdir()
    for name, text in {"infra/CLAUDE.md": NEVER, "infra/AGENTS.md": NEVER, "scoped.mdc": SCOPED}.items():
        (checkout.root / name).write_text(text)
    checkout.monkeypatch.chdir(checkout.root / "infra")
    done = checkout.run("knowledge", "import", "CLAUDE.md", "AGENTS.md", "../scoped.mdc", "--yes")
    assert "3 new, 2 already known" in done.out, done
    for promotion in checkout.get("promotions", status="pending"):
        checkout.post(f"promotions/{promotion['id']}/verdicts", verdict="approve")
    checkout.monkeypatch.chdir(checkout.root)
    checkout.run("knowledge", "pull", "--into", "AGENTS.md")
    block = (checkout.root / "AGENTS.md").read_text()
    assert f"Applies only to files matching `infra/**`.\nThings you must never do:\n{DANGER}" in block
    assert "Applies only to files matching `migrations/*.sql`.\nNever edit an existing file" in block
    assert "0 new" in checkout.run("knowledge", "import", "AGENTS.md", "infra/CLAUDE.md").out
