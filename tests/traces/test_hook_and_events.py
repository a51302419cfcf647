from datetime import UTC, datetime
from itertools import permutations

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.formats.transcripts import claude, claude_call, claude_result, lines
from tests.traces.spans import START, log, logs, post, stored, texts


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
