"""A skill keeps its front matter, from adding through review to installing."""

import io
import zipfile

import pytest
import yaml
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.memory.agents import proposed
from tests.people import settle

TOOLS = "Bash(git tag:*), Read"
SKILL = f"""---
name: ship-it
description: Use when releasing.
allowed-tools: {TOOLS}
disable-model-invocation: true
paths: ["a/**", b]
metadata:
  version: "1.10"
---

# Cut a release

Tag the commit, and push the tag.
"""


def fields_of(text):
    fields = yaml.safe_load(text.split("---\n")[1])
    fields["metadata"] = {key: value for key, value in fields["metadata"].items() if "gleanwell." not in key}
    return fields


def add(person, **typed):
    return person.open("memory/skills/new").press("Send to review", **typed)


def downloaded(person):
    link = person.open("memory/skills").html.find("a", string="Download")["href"]
    archive = zipfile.ZipFile(io.BytesIO(person.browser.get(link).content))
    [name] = archive.namelist()
    return name, archive.read(name).decode()


def test_an_uploaded_skill_is_reviewed_signed_and_downloaded_with_its_front_matter(admin, teammate, reader):
    upload = SimpleUploadedFile("SKILL.md", SKILL.replace("\n", "\r\n").encode("utf-8-sig"))
    assert "sent to review" in add(teammate, file=upload).text
    assert "Download" not in teammate.open("memory/skills").text
    queue = admin.open("review")
    assert f"use these tools without asking: {TOOLS}" in queue.text
    queue.press("Approve")
    [item] = reader.list("items")
    assert f"allowed-tools: {TOOLS}" in item["claim"]["body"]["statement"]
    name, text = downloaded(reader)
    assert (name, fields_of(text)) == ("ship-it/SKILL.md", fields_of(SKILL))
    assert len(reader.list("deliveries")) == 1


def test_an_edited_copy_that_grants_more_becomes_a_revision(admin, teammate):
    add(teammate, text=SKILL)
    admin.decide(admin.queue()[0]["id"])
    _, text = downloaded(teammate)
    assert "no edits" in add(teammate, text=text).text
    add(teammate, text=text.replace(TOOLS, "Bash"))
    [revision] = admin.queue()
    assert revision["content"] == admin.list("items")[0]["content"].replace(TOOLS, "Bash")
    assert "without asking: Bash " in admin.open("review").text
    assert downloaded(teammate)[1] == text


def test_the_reviewer_sees_a_grant_however_it_was_spelled(admin, teammate):
    content = (
        '---\n{"allowed-t\\x6fols": "B\\x61sh", metadata: {gleanwell.item_id: x}}\n---\nRelease by its tag.'
    )
    skill = proposed(teammate, content, title="Release", type="skill")
    promotion = teammate.nominate(skill)
    assert 'without asking: "Bash"' in admin.open("review").text
    admin.decide(promotion)
    fields = yaml.safe_load(downloaded(admin)[1].split("---\n")[1])
    assert (fields["allowed-tools"], fields["metadata"]["gleanwell.item_id"]) == ("Bash", skill)


def test_values_that_people_leave_unquoted_are_text(admin):
    add(
        admin,
        text="---\nname: fix\ndescription: Use when: it breaks\nargument-hint: [file] [mode]\n---\nFix it.",
    )
    admin.decide(admin.queue()[0]["id"])
    fields = fields_of(downloaded(admin)[1])
    assert (fields["description"], fields["argument-hint"]) == ("Use when: it breaks", "[file] [mode]")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("---\nname: [\n---\nGo.", "not valid YAML"),
        ("---\na: &x Bash\nallowed-tools: *x\n---\nGo.", "alias"),
        ("---\nallowed-tools: Read\nallowed-tools: Bash\n---\nGo.", "a name of its own"),
        ("---\nname: empty\n---\n", "no instructions"),
        ("Go. " * 5000, "16,000 characters."),
    ],
    ids=["yaml", "alias", "twice", "empty", "long"],
)
def test_a_bad_file_is_refused_on_the_form(teammate, text, complaint):
    tab = add(teammate, text=text)
    assert complaint in tab.html.find(role="alert").text and text in tab.html.find("textarea").text
    assert teammate.list("items") == []


def test_the_command_installs_it_whole_where_each_agent_looks(checkout):
    own = checkout.root / ".claude/skills/ship-it/SKILL.md"
    own.parent.mkdir(parents=True)
    own.write_text(SKILL)
    checkout.run("skills", "propose", own)
    [skill] = checkout.get("skills")
    checkout.api.patch(f"items/{skill['id']}", json={"tags": ["skill", "a"]})
    checkout.approve(skill["id"])
    assert checkout.run("skills", "install", "ship-it").code == 0
    assert fields_of(own.read_text()) == fields_of(SKILL)
    assert (checkout.root / ".agents/skills/ship-it/SKILL.md").read_text() == own.read_text()
    checkout.run("tags", "rename", "a", "b")
    assert checkout.run("skills", "list").out == f"{skill['id']}  ship-it\n"
    assert checkout.run("provenance", own).code == 0
    own.write_text(own.read_text().replace(TOOLS, "Bash"))
    assert checkout.run("provenance", own).code == 1
    assert "was edited here" in checkout.run("skills", "install", "ship-it").err


def test_adding_a_skill_again_with_its_front_matter_replaces_the_copy_without(admin, model):
    model.respond = lambda request: {"relations": ["same"]}
    add(admin, text="# Cut a release\n\nUse when releasing.\n\nTag the commit, and push the tag.")
    admin.decide(admin.queue()[0]["id"])
    assert "This retires Cut a release if it is approved" in add(admin, text=SKILL).text
    settle()
    admin.decide(admin.queue()[0]["id"])
    assert [skill["name"] for skill in admin.list("skills")] == ["ship-it"]


def test_a_skill_is_not_merged_into_one_that_lacks_its_front_matter(admin, model):
    model.respond = lambda request: {"relations": ["same"]}
    add(admin, text="# Cut a release\n\nFor a release, tag the commit and then push that tag.")
    settle()
    add(admin, text=SKILL)
    settle()
    assert model.requests and len(admin.queue()) == 2
