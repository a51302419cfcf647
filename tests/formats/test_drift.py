import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.client.importing import Machine
from tests.formats.transcripts import STORIES, claude, copilot, gemini, lines
from tests.traces import spans
from traces import drift, formats
from traces.actions import sources, webhooks
from traces.models import UnknownRecord

STORY = STORIES["copilot-cli"][1]
DRIFTED = lines(*STORY, copilot("user.<voice>"), copilot("user.<voice>"))


def unknown_in(data):
    unknown = drift.UnknownRecords()
    list(formats.read(io.BytesIO(data), unknown))
    return {name: count for (_, name), count in unknown.counts.items()}


def test_no_story_holds_an_unknown_record():
    assert {name: found for name, (_, story) in STORIES.items() if (found := unknown_in(lines(*story)))} == {}


def test_names_from_the_file_are_redacted_short_and_few():
    names = ["DB_PASSWORD=Zq8hunter2x", "long " * 1000, *(f"type{number}" for number in range(100))]
    found = unknown_in(lines(*STORY, *map(copilot, names)))
    assert "DB_PASSWORD=[REDACTED]" in found
    assert max(map(len, found)) <= drift.TYPE_CHARACTERS
    assert (len(found), sum(found.values())) == (drift.MOST_TYPES + 1, len(names))


def test_an_upload_and_the_sources_page_name_unknown_records(admin, teammate, reviewer):
    for _ in range(2):
        page = teammate.page("sources/upload", {"files": SimpleUploadedFile("log", DRIFTED)})
    assert "user.&lt;voice&gt; (2)" in page
    assert "user.&lt;voice&gt;" in teammate.page("sources")
    assert "user.&lt;voice&gt;" not in reviewer.page("sources")
    assert UnknownRecord.objects.get().count == 2


def test_a_webhook_shows_drift_too(admin):
    webhook, _ = webhooks.create_webhook(admin.actor, "relay")
    webhooks.deliver(webhook, "1", DRIFTED)
    assert "user.&lt;voice&gt;" in admin.page("sources")


def test_a_sender_keeps_only_its_latest_unknown_types(admin, monkeypatch):
    monkeypatch.setattr(sources, "UNKNOWN_TYPES_KEPT", 2)
    for name in ("first-type", "second-type", "third-type"):
        counted = {"format": "codex", "type": name, "count": 1}
        admin.post("imports", {"conversations": [], "unknown_records": [counted]}, 200)
    page = admin.page("sources")
    assert "third-type" in page and "second-type" in page and "first-type" not in page


def test_a_folder_import_names_unknown_records_and_what_it_skipped(tmp_path):
    machine = Machine(tmp_path, "", "")
    path = machine.write("all/events.jsonl", DRIFTED)
    notes = [machine.write(f"all/note-{number:02}.txt", b"Buy milk") for number in range(30)]

    done = machine.run("traces", "import", path.parent, "--dry-run")
    assert "user.<voice> (2)" in done.stderr and str(path) in done.stderr
    assert str(notes[0]) in done.stdout and str(notes[-1]) not in done.stdout and "20 more" in done.stdout

    report = json.loads(machine.run("traces", "import", path.parent, "--dry-run", "--json").stdout)
    counted = {"path": str(path), "format": "copilot-cli", "type": "user.<voice>", "count": 2}
    assert report["unknown_records"] == [counted]
    assert report["skipped"] == list(report["skip_reasons"]) == list(map(str, notes))


@pytest.mark.parametrize(
    ("records", "name"),
    [
        ([claude("user", "Go"), {"type": "pr-link"}, {"type": "voice"}], "voice"),
        ([gemini("user", "1", "Go"), gemini("info", "2"), gemini("voice", "3")], "voice"),
        ([gemini("user", "1", "Go"), {"$rewindTo": "1"}, {"$splice": {}}], "$splice"),
        ([{"info": {"role": "user"}, "parts": [{"type": "file"}, {"type": "voice"}]}], "voice"),
        ([{"source": "user", "kind": "VoiceEvent"}, {"source": "user", "kind": "PauseEvent"}], "VoiceEvent"),
        ([{"schema_version": "ATIF-v1.0", "steps": [{"source": "judge"}]}], "role judge"),
        (
            [{"role": "user", "message": {"content": "Go"}}, {"type": "turn_ended"}, {"type": "voice"}],
            "voice",
        ),
        ([{"messages": [{"from": "human", "value": "Go"}, {"from": "judge", "value": "No"}]}], "role judge"),
    ],
)
def test_each_reader_names_the_type_that_it_does_not_know(records, name):
    assert unknown_in(lines(*records)) == {name: 1}


def test_an_unknown_role_is_named_at_every_way_in(admin, tmp_path):
    ticket = {"external_id": "t", "messages": [{"role": "shopper", "content": "Email me"}]}
    body = json.dumps(ticket).encode()
    assert '"shopper"' in admin.post("conversations", ticket, 400)["detail"]
    assert "role shopper" in admin.page("sources/upload", {"files": SimpleUploadedFile("log", body)})
    webhook, _ = webhooks.create_webhook(admin.actor, "desk")
    assert "role shopper" in str(webhooks.deliver(webhook, "1", body).unknown)
    machine = Machine(tmp_path, "", "")
    assert (
        "role shopper" in machine.run("traces", "import", machine.write("t.json", body), "--dry-run").stderr
    )


def test_copilot_chats_choice_of_a_model_is_known():
    request = {"message": {"text": "Hi"}, "response": [{"kind": "autoModeResolution"}, {"kind": "hologram"}]}
    assert unknown_in(lines({"requests": [request]})) == {"hologram": 1}


SHOPPER = [{"role": "shopper", "content": "Email me"}]


@pytest.mark.parametrize(
    "record",
    [
        {"id": "o", "traceId": "t", "type": "GENERATION", "startTime": None, "input": json.dumps(SHOPPER)},
        {"id": "r", "run_type": "llm", "inputs": {"messages": [SHOPPER]}},
    ],
    ids=["langfuse", "langsmith"],
)
def test_an_unknown_role_in_a_tree_of_runs_is_named(record):
    assert unknown_in(lines(record)) == {"role shopper": 1}


@pytest.mark.parametrize(
    "attributes",
    [
        spans.genai([("shopper", "Email me")], "Noted"),
        {"gen_ai.prompt.0.role": "shopper", "gen_ai.prompt.0.content": "Email me", "enduser.role": "admin"},
    ],
)
def test_an_unknown_role_in_a_span_is_named(admin, attributes):
    body = {"resourceSpans": [{"scopeSpans": [{"spans": [spans.span("call", attributes)]}]}]}
    assert unknown_in(lines(body)) == {"role shopper": 1}
    spans.send(admin, spans.span("call", attributes))
    assert "role shopper" in admin.page("sources")
