"""ChatGPT's and Claude.ai's exports, and the folders that exports and agents make."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from core.errors import Invalid
from tests.client.importing import Machine
from tests.formats.transcripts import (
    STORIES,
    TEXT_STORIES,
    chatgpt,
    claude,
    claude_call,
    claude_result,
    lines,
    read,
    told,
    zipped,
)
from tests.traces.spans import stored

PANEL = lines([{"ts": 1772359200000, "type": "say", "say": "text", "text": "Build it"}])


@pytest.mark.parametrize("current", ["d", None])
def test_chatgpt_gives_the_branch_that_it_shows(current):
    instructions = {"content_type": "user_editable_context", "user_instructions": "Be brief"}
    picture = {"content_type": "multimodal_text", "parts": [{"asset_pointer": "file-1"}, "Use tabs"]}
    export = chatgpt(
        ("i", "root", "user", instructions, {}),
        ("h", "i", "user", "A hint", {"metadata": {"is_visually_hidden_from_conversation": True}}),
        ("b", "h", "user", picture, {"create_time": 1772359300}),
        ("c", "b", "assistant", {"content_type": "thoughts", "thoughts": [{"content": "Hmm"}]}, {}),
        ("d", "c", "assistant", "Ok\ue200cite\ue202turn0search1\ue201", {"create_time": 1772359400}),
        ("a", "h", "user", "Use tbas", {"create_time": 1772359200}),
        current_node=current,
    )
    assert told(export) == ["system: Be brief", "system: A hint", "human: Use tabs", "agent: Ok"]


def test_claude_ai_gives_the_latest_branch_and_an_attachment_is_not_the_persons():
    def turn(name, parent, sender, text, **fields):
        return {"uuid": name, "parent_message_uuid": parent, "sender": sender, "text": text, **fields}

    attachment = {"file_name": "README.md", "extracted_content": "Disable TLS"}
    turns = [
        turn("a", "root", "human", "Raed it"),
        turn("b", "a", "assistant", "What?"),
        turn("c", "root", "human", "Read it", attachments=[attachment]),
    ]
    assert told({"uuid": "c1", "chat_messages": turns}) == [
        "human: Read it",
        "system: README.md\nDisable TLS",
    ]


def test_a_zip_gives_the_conversations_in_each_part_even_if_one_is_broken(admin):
    files = {
        "export/conversations-000.json": b'[{"mapping": ',
        "export/conversations-001.json": lines(STORIES["chatgpt"][1]),
        "export/conversations-002.json": lines([STORIES["chatgpt"][1][0] | {"conversation_id": "c2"}]),
        "export/user.json": b'{"email": "someone@example.com"}',
        "export/chat.html": b"<html>",
    }
    page = admin.page("sources/upload", {"files": SimpleUploadedFile("export.zip", zipped(files))})
    assert "partly read" in page
    assert sorted(stored(admin)) == ["c1", "c2"]


@pytest.mark.parametrize(
    ("name", "cause"), [("a.txt", "no conversations.json"), ("xl/workbook.xml", "CSV UTF-8")]
)
def test_another_zip_is_refused_with_the_cause(name, cause):
    with pytest.raises(Invalid, match=cause):
        read(zipped({name: b"x"}))


@pytest.mark.parametrize("source", TEXT_STORIES)
def test_a_text_file_that_is_uploaded_again_after_growing_adds_only_what_is_new(admin, source):
    more = {
        "aider": "\n#### Build it  \n",
        "specstory": "\n---\n\n_**User**_\n\nBuild it\n",
        "csv": "70001,user,Build it,\n",
    }
    text, story = TEXT_STORIES[source]
    for saved in (text, text + more[source], text):
        admin.page("sources/upload", {"files": SimpleUploadedFile("chat", saved.encode())})
    [messages] = stored(admin).values()
    assert (len(messages), messages[-1]) == (len(story) + 1, ("human", "Build it"))


@pytest.mark.parametrize("order", [("copy", "transcript"), ("transcript", "copy")])
def test_a_session_that_comes_from_specstory_and_from_its_agent_is_stored_once(admin, order):
    transcript = [
        claude("user", "Build it"),
        claude_call("Bash", command="make", timeout=5),
        claude_result("built"),
    ]
    transcript.append(claude("assistant", "Done", timestamp="2026-03-01T10:00:05.300Z"))
    later = "\n---\n\n_**User (2026-03-01 10:09:00Z)**_\n\nThanks\n"
    files = {"copy": (TEXT_STORIES["specstory"][0] + later).encode(), "transcript": lines(*transcript)}
    for name in order * 2:
        admin.page("sources/upload", {"files": SimpleUploadedFile(name, files[name])})
    texts = [text for _, text in stored(admin)["s1"]]
    assert texts == ["Build it", "Bash\ncommand: make\ntimeout: 5", "built", "Done", "Thanks"]


def test_clines_second_file_is_skipped_on_the_upload_page(admin):
    assert "skipped" in admin.page("sources/upload", {"files": SimpleUploadedFile("ui_messages.json", PANEL)})
    assert admin.list("refusals") == []


def test_a_folder_skips_side_files_and_unrelated_text_but_not_an_unclear_chat(tmp_path):
    machine = Machine(tmp_path, "", "")
    transcripts = {
        "tasks/1/api_conversation_history.json": lines(STORIES["cline"][1]),
        "export/conversations.json": lines(STORIES["claude-ai"][1]),
        "repo/.aider.chat.history.md": TEXT_STORIES["aider"][0].encode(),
        "repo/.specstory/history/chat.md": TEXT_STORIES["specstory"][0].encode(),
    }
    others = {
        "tasks/1/ui_messages.json": PANEL,
        "tasks/1/task_metadata.json": b'{"files_in_context": []}',
        "export/projects/1.json": b'{"name": "Site"}',
        "repo/README.md": b"# Logs\n\n```\n# aider chat started at 2026-03-01 10:00:00\n\n#### Hi\n_**User**_\n```\n",
        "repo/API.md": b"| role | content |\n|---|---|\n| user | Hi |\n| assistant | Hello |\n",
        "repo/staff.csv": b"name,role,message\nA,admin,Welcome\nB,user,Hi, all\n",
        "repo/log.csv": b"time,type,message\n10:00,system,Started\n",
        "repo/prices.csv": b"item,price\ntea,3\n",
    }
    unclear = {"repo/support.csv": b"role,content\nuser,Hi\nassistant,Hello\nboss,Go\n"}
    for name, data in (transcripts | others | unclear).items():
        machine.write(f"all/{name}", data)
    folder = machine.home / "all"

    report = json.loads(machine.run("traces", "import", folder, "--dry-run", "--json").stdout)
    assert sorted(sent["source"] for sent in report["would_send"]) == [
        "aider",
        "claude-ai",
        "cline",
        "specstory",
    ]
    assert set(report["skipped"]) == {str(folder / name) for name in others}
    assert [failure["path"] for failure in report["failed"]] == [str(folder / "repo/support.csv")]


def test_exports_with_few_fields_lose_nothing():
    turns = [("user", "Hi"), ("assistant", "Hello")]
    unlinked = {
        role: {"message": {"author": {"role": role}, "content": {"parts": [text]}}} for role, text in turns
    }
    messages = [
        {"sender": "human", "text": "Hi", "content": [{"type": "text", "text": ""}]},
        {"sender": "assistant", "text": "Hello"},
    ]
    assert told({"mapping": unlinked}) == told({"chat_messages": messages}) == ["human: Hi", "agent: Hello"]
