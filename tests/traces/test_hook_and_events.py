from datetime import UTC, datetime
from itertools import permutations

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.erasure.test_retention import expire
from tests.formats.transcripts import claude, claude_call, claude_result, lines
from tests.people import Person, settle
from tests.traces.spans import START, log, logs, post, stored, texts
from traces.models import Conversation, Message


def at(second, line):
    return line | {"timestamp": datetime.fromtimestamp(START + second, UTC).isoformat()}


def event(second, name, **attributes):
    return log({"event.name": name, "session.id": "s1", **attributes}, at=second)


TRANSCRIPT = [
    at(0, claude("user", "yes")),
    at(10, claude_call("Bash", command="make all")),
    at(20, claude_result("built")),
    at(30, claude("assistant", "Again?")),
    at(40, claude("user", "yes")),
    at(50, claude("assistant", "Done")),
]
EVENTS = [
    event(0, "user_prompt", prompt="yes"),
    event(20, "tool_result", tool_name="Bash", tool_input='{"command": "make…"}'),
    event(31, "assistant_response", response="Again?"),
    event(40, "user_prompt", prompt="yes"),
    event(50, "assistant_response", response="Done"),
]
SAID = ["yes", "Bash\ncommand: make all", "built", "Again?", "yes", "Done"]


def upload(person, length):
    person.page("sources/upload", {"files": SimpleUploadedFile("s1", lines(*TRANSCRIPT[:length]))})


def export(person, length):
    post(person, logs(EVENTS[:length], "claude-code"), "logs")


@pytest.mark.parametrize("order", list(permutations([(upload, 4), (export, 3), (upload, 6), (export, 5)])))
def test_a_session_sent_as_transcript_and_as_events_holds_each_message_once(admin, order):
    for send, length in order:
        send(admin, length)
    assert texts(admin) == SAID


def test_an_event_keeps_its_id_when_the_transcript_repeats_it(admin):
    export(admin, 1)
    before = stored(admin, "id")["s1"]
    upload(admin, 6)
    assert stored(admin, "id")["s1"][:1] == before


def test_events_after_the_transcripts_end_are_kept(admin):
    upload(admin, 4)
    export(admin, 5)
    assert texts(admin) == SAID


def test_a_transcript_does_not_bring_back_the_text_of_expired_events(admin, model):
    export(admin, 3)
    settle()
    Conversation.objects.update(updated_at=datetime.fromtimestamp(START, UTC))
    expire(admin, include_unread=True)
    for _ in range(2):
        upload(admin, 6)
        kept = Message.objects.order_by("position").values_list("text", flat=True)
        assert list(kept) == ["", "", "", "", "yes", "Done"]


def test_words_that_come_by_the_hook_and_with_an_ingest_token_count_once(admin, model):
    rule, goal = "No, always use pnpm here.", admin.add_goal()
    admin.page("sources/upload", {"files": SimpleUploadedFile("s1", lines(at(0, claude("user", rule))))})
    admin.post(f"goals/{goal}/backfills")
    settle()
    post(
        Person("acme", "collector", "ingest"),
        logs([event(1, "user_prompt", prompt=rule)], "claude-code"),
        "logs",
    )
    admin.post(f"goals/{goal}/backfills")
    settle()
    assert len({run["conversation_id"] for run in admin.list("runs") if run["status"] == "produced"}) == 2
    counts = [
        (one["evidence_count"], one["conversation_count"], one["people_count"]) for one in admin.list("items")
    ]
    assert counts == [(1, 1, 1)]


@pytest.mark.parametrize("uploads", [["s", "a", "s"], ["a", "s"], ["sa"], ["as", "sa"]])
def test_a_sub_agents_turns_are_stored_once_however_the_files_are_uploaded(admin, uploads):
    turns = {name: claude("user", f"Search {name}", isSidechain=True, agentId=name) for name in "ab"}
    echoes = [
        {"type": "progress", "data": {"type": "agent_progress", "agentId": name, "message": turn}}
        for name, turn in turns.items()
    ]
    files = {"s": lines(claude("user", "Go"), *echoes), "a": lines(turns["a"])}
    for names in uploads:
        admin.page("sources/upload", {"files": [SimpleUploadedFile(name, files[name]) for name in names]})
    assert stored(admin, "text") == {"s1": [("Go",), ("Search b",)], "s1/agent-a": [("Search a",)]}
