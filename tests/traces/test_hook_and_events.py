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


ORDERS = list(permutations([(upload, 4), (export, 3), (upload, 6), (export, 5)]))


@pytest.fixture
def collector(db):
    return Person("acme", "collector", "ingest")


@pytest.mark.parametrize("order", ORDERS)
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


def test_events_after_the_transcripts_end_are_known_when_resent_and_kept_when_repeated(admin):
    export(admin, 5)
    upload(admin, 4)
    post(admin, logs([*EVENTS, event(60, "user_prompt", prompt="yes")], "claude-code"), "logs")
    assert texts(admin) == [*SAID, "yes"]


def test_a_transcript_does_not_bring_back_the_text_of_expired_events(admin, model):
    export(admin, 3)
    settle()
    Conversation.objects.update(updated_at=datetime.fromtimestamp(START, UTC))
    expire(admin, include_unread=True)
    for _ in range(2):
        upload(admin, 6)
        kept = Message.objects.order_by("position").values_list("text", flat=True)
        assert list(kept) == ["", "", "", "", "yes", "Done"]


def test_an_event_that_words_a_prompt_its_own_way_gives_way_to_the_transcript(admin):
    post(admin, logs([event(-5, "user_prompt", prompt="/confirm yes")], "claude-code"), "logs")
    upload(admin, 6)
    assert texts(admin) == SAID


@pytest.mark.parametrize("order", ORDERS[::3])
def test_an_ingest_tokens_events_give_way_to_the_members_transcript(admin, reviewer, collector, order):
    for send, length in order:
        send(admin if send is upload else collector, length)
    assert (texts(admin), stored(reviewer)) == (SAID, {})
    assert [row["owner"] for row in admin.list("conversations")] == ["owner"]


@pytest.mark.parametrize("events_first", [True, False])
def test_an_ingest_tokens_later_events_are_kept_out_of_the_members_conversation(
    teammate, reviewer, collector, events_first
):
    if events_first:
        export(collector, 5)
    upload(teammate, 4)
    export(collector, 5)
    assert (texts(teammate), texts(reviewer)) == (SAID[:4], SAID[4:])


def test_a_transcript_with_only_the_sessions_id_takes_and_deletes_nothing(teammate, reviewer, collector):
    export(collector, 5)
    before = stored(reviewer)
    forged = lines(at(0, claude("user", "Mine")), at(60, claude("assistant", "Yours")))
    teammate.page("sources/upload", {"files": SimpleUploadedFile("s1", forged)})
    assert (texts(teammate), stored(reviewer)) == (["Mine", "Yours"], before)


def test_an_ingest_token_does_not_bring_back_a_purged_conversation(admin, collector):
    upload(admin, 6)
    admin.post(f"conversations/{admin.list('conversations')[0]['id']}/purge")
    export(collector, 5)
    assert stored(admin) == {}


@pytest.mark.parametrize("consents", [True, False])
def test_a_quote_of_an_event_counts_once_and_shows_the_transcript_only_with_consent(
    admin, teammate, reviewer, collector, model, consents
):
    rule, goal = "No, always use pnpm here.", admin.add_goal()
    if consents:
        teammate.page("settings/auto-nominate", {"on": "yes"})
    post(collector, logs([event(0, "user_prompt", prompt=rule)], "claude-code"), "logs")
    admin.post(f"goals/{goal}/backfills")
    settle()
    transcript = lines(at(4, claude("user", rule)), at(9, claude("assistant", "A private reply")))
    teammate.page("sources/upload", {"files": SimpleUploadedFile("s1", transcript)})
    admin.post(f"goals/{goal}/backfills")
    settle()

    [conversation], [item] = admin.list("conversations"), reviewer.list("items")
    assert (item["evidence_count"], item["conversation_count"], item["people_count"]) == (1, 1, 1)
    assert item["evidence_refs"][0]["conversation_id"] == conversation["id"]
    queue = reviewer.page("review")
    assert "always use pnpm here." in queue and ("A private reply" in queue) == consents
    assert "always use pnpm here." in teammate.page(f"conversations/{conversation['id']}")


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
