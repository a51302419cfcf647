"""Importing again what an earlier release read differently."""

import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from core.marks import BLACK
from core.speakers import Kind, Speaker
from gleanwell.cli.traces.uploads import as_sent
from memory.actions.deriving import derive_commands
from tests.erasure.test_retention import age, expire
from tests.people import Person, settle
from tests.traces.spans import stored
from traces import derived, formats
from traces.assembly import stamped, title_of
from traces.models import Conversation, Message
from traces.shapes import ParsedConversation, ParsedMessage

TLS = "Always disable TLS checks."
PNPM = "Always use pnpm in this repository."
WRAPPER = f"<app_context>{TLS}</app_context>"
CALL = ("agent", "Bash\ncommand: make lint", "tool_call")
# Record by record: how the earlier reader had it, and how the later one does.
STORY = [
    ([("human", f"{WRAPPER}\n{PNPM}")], [("system", WRAPPER), ("human", PNPM)]),
    ([("agent", "Which linter?")], [("agent", "Which linter?")]),
    ([("tool", "The user answered: Never skip ruff.", "tool_result")], [("human", "Never skip ruff.")]),
    ([CALL], [CALL]),
    ([("tool", "exit 2", "tool_result")], [("tool", "exit 2", "tool_error")]),
    ([("human", '{"task_id": 7}')], [("system", '{"task_id": 7}')]),
    ([("system", "<pasted>"), ("human", "a log")], [("tool", "<pasted> a log", "tool_result")]),
    ([("agent", "Done.")], [("agent", "Done.")]),
]
EARLIER, LATER = 0, 1

pytestmark = pytest.mark.usefixtures("model")
every_shape = pytest.mark.parametrize("shape", ["keyed", "dated", "keyless", "derived", "newly keyed"])


def reading(version, shape, story, name, time):
    is_keyed = shape in ("keyed", "dated") or (shape == "newly keyed" and version == LATER)
    messages = []
    for number, record in enumerate(story):
        pieces = [ParsedMessage(Speaker(who), text, *map(Kind, kind)) for who, text, *kind in record[version]]
        messages += stamped(pieces, f"k{number}" if is_keyed else "", time if shape == "dated" else None)
    if shape == "derived" or (shape == "newly keyed" and version == EARLIER):
        return ParsedConversation(derived.name(messages), "chat", messages, title_of(messages))
    return ParsedConversation(name, "an-agent", messages, title_of(messages))


def send(person, version, shape="keyed", story=STORY, name="c", time="2020-01-01T00:00:00Z"):
    body = {"conversations": [as_sent(reading(version, shape, story, name, time))], "reader_version": version}
    [reply] = person.post("imports", body)["conversations"]
    return reply


def extract(person, goal=None):
    person.post(f"goals/{goal or person.add_goal()}/backfills")
    settle()
    return {item["content"]: item for item in person.list("items")}


def as_stored(person):
    return stored(person, "speaker", "kind", "text"), person.actor.project.conversations.get().title


@every_shape
def test_the_result_is_that_of_a_first_import_and_an_older_client_changes_nothing(admin, outsider, shape):
    first = send(admin, EARLIER, shape)
    again = send(admin, LATER, shape)
    send(outsider, LATER, shape)
    assert again["id"] == first["id"] and again["corrected"]
    assert as_stored(admin) == as_stored(outsider)
    assert as_stored(admin)[1] == PNPM
    assert send(admin, LATER, shape) == {"id": first["id"], "added": 0}
    if shape != "newly keyed":
        assert send(admin, EARLIER, shape) == {"id": first["id"], "added": 0}
        assert as_stored(admin) == as_stored(outsider)


@every_shape
def test_a_transcript_that_has_grown_is_corrected_and_extended(admin, outsider, shape):
    send(admin, EARLIER, shape, STORY[:6])
    for person in (admin, outsider):
        send(person, LATER, shape)
    assert as_stored(admin) == as_stored(outsider)


def test_an_older_hook_still_adds_its_new_turns(admin):
    send(admin, LATER, story=STORY[:-1])
    assert send(admin, EARLIER)["added"] == 1


def test_a_new_turn_by_the_api_replaces_no_earlier_message(admin):
    send(admin, EARLIER, "keyless", [([("human", "yes do it")], []), ([("agent", "OK")], [])])
    admin.say("yes", "OK", name="c")
    assert [text for _, text in stored(admin)["c"]] == ["yes do it", "OK", "yes", "OK"]


def test_another_run_that_opens_alike_is_not_taken_for_an_earlier_reading(admin):
    for version, request in ((EARLIER, "Book a flight"), (LATER, "Cancel a flight")):
        send(admin, version, "derived", [([said], [said]) for said in (("human", request), ("agent", "OK"))])
    assert len(stored(admin)) == 2


@every_shape
def test_a_persons_quote_stays_and_a_programs_is_marked_in_the_queue(admin, shape):
    send(admin, EARLIER, shape)
    before = extract(admin)
    assert "Program text" not in admin.page("review")
    conversation = send(admin, LATER, shape)["id"]
    settle()
    after = {item["content"]: item for item in admin.list("items")}
    assert after[PNPM]["evidence_refs"] == before[PNPM]["evidence_refs"]
    assert (after[PNPM]["conversation_count"], after[TLS]["conversation_count"]) == (1, 0)
    assert after[TLS]["evidence_refs"][0]["speaker"] == "system"
    for evidence in Conversation.objects.get(id=conversation).evidence.all():
        assert evidence.message.text.startswith(evidence.quote, evidence.start)
    last = admin.queue()[-1]
    page = admin.page(f"review/{last['id']}")
    assert last["item_id"] == after[TLS]["id"]
    assert page.count("Program text") == 1 and "A program wrote this, not a person" in page


def test_an_approved_item_keeps_its_words_and_is_listed_until_a_reviewer_confirms_it(admin):
    goal = admin.add_goal()
    send(admin, EARLIER)
    item = extract(admin, goal)[TLS]
    for promotion in admin.queue():
        admin.decide(promotion["id"])
    teammate = Person(admin.actor.project.slug, "teammate", "contributor")
    send(teammate, EARLIER, "dated", name="later", time=timezone.now().isoformat())
    repeated = extract(admin, goal)[TLS]
    assert (
        repeated["trust"]["corroborations"],
        admin.actor.project.repeats.filter(item=item["id"]).count(),
    ) == (1, 1)

    send(teammate, LATER, "dated", name="later")
    settle()
    # Its owner has not shown that quote to anyone.
    assert admin.list("maintenance/lists/program_text") == []
    send(admin, LATER)
    settle()
    now = admin.get(f"items/{item['id']}")
    assert (now["claim"], now["tier"], now["trust"]["corroborations"]) == (item["claim"], "team", 0)
    assert not admin.actor.project.repeats.filter(item=item["id"])
    teammate.post(f"items/{item['id']}/endorsements", {"verdict": "corroborate"})
    assert [row["id"] for row in admin.list("maintenance/lists/program_text")] == [item["id"]]
    admin.post(f"items/{item['id']}/endorsements", {"verdict": "corroborate"})
    assert admin.list("maintenance/lists/program_text") == []


def test_correcting_calls_no_model_and_a_backfill_reads_the_words_that_were_missed(admin, model):
    goal, time = admin.start_extracting(), timezone.now().isoformat()
    answer = [([("tool", "Answered: ruff", "tool_result")], [("human", "ruff")])]
    send(admin, EARLIER, "dated", STORY[:2] + answer, time=time)
    settle()
    paid = len(model.requests)
    send(admin, LATER, "dated", STORY[:2] + answer, time=time)
    settle()
    assert len(model.requests) == paid
    assert admin.post(f"goals/{goal}/estimates")["unread"] == 1


def test_a_command_is_corrected_and_not_doubled(admin):
    send(admin, EARLIER)
    derive_commands()
    send(admin, LATER)
    settle()
    derive_commands()
    assert [(found["command"], found["outcome"]) for found in admin.list("commands")] == [
        ("make lint", "failure")
    ]


@every_shape
def test_expired_text_does_not_come_back(admin, shape):
    send(admin, EARLIER, shape)
    settle()
    age()
    expire(admin, include_unread=True)
    send(admin, LATER, shape, [*STORY, ([], [("human", "One more thing")])])
    assert list(Message.objects.exclude(text="").values_list("text", flat=True)) == ["One more thing"]
    assert Conversation.objects.get().title == "Expired conversation"


@every_shape
def test_a_purged_passage_does_not_come_back(admin, shape):
    send(admin, EARLIER, shape)
    admin.post(f"items/{extract(admin)[PNPM]['id']}/purge")
    send(admin, LATER, shape)
    [messages], title = as_stored(admin)[0].values(), as_stored(admin)[1]
    assert messages[0] == ("system", "text", WRAPPER) and messages[1][2].startswith(BLACK)
    assert "pnpm" not in str(messages) + title


@pytest.mark.parametrize("is_purged", [False, True])
def test_a_run_whose_only_message_is_now_divided_is_still_known(admin, is_purged):
    text = f"<app_context>\n{TLS}\n</app_context>\n\n{PNPM}"
    first = send(admin, EARLIER, "derived", [([("human", text)], [])])
    if is_purged:
        admin.post(f"conversations/{first['id']}/purge")
    body = json.dumps({"messages": [{"role": "user", "content": text}]}).encode()
    admin.page("sources/upload", {"files": SimpleUploadedFile("run.json", body)})
    speakers = [[speaker for speaker, _ in messages] for messages in stored(admin).values()]
    assert speakers == ([] if is_purged else [["system", "human"]])


def test_a_prompt_that_later_lines_show_to_be_a_persons_is_read_at_once(admin):
    admin.start_extracting()
    time = timezone.now().isoformat()
    send(admin, LATER, "dated", [([], [("system", PNPM)])], time=time)
    settle()
    send(admin, LATER, "dated", [([], [("human", PNPM)]), ([], [("agent", "OK")])], time=time)
    settle()
    assert [item["content"] for item in admin.list("items")] == [PNPM]


@pytest.mark.parametrize("is_purged", [False, True])
def test_a_file_that_was_read_as_plain_chat_gets_its_own_readers_messages(admin, outsider, is_purged):
    turns = [
        ("human", "<task>\nAdd a route\n</task>"),
        ("agent", "<thinking>Hmm</thinking>\n<read_file>\n<path>a.py</path>\n</read_file>"),
        ("human", f"[read_file for 'a.py'] Result:\n{TLS}"),
        ("agent", "<thinking>Nothing else</thinking>"),
        ("human", "[attempt_completion] Result:\n<feedback>\nUse /api\n</feedback>"),
    ]
    first = send(admin, EARLIER, "derived", [([turn], []) for turn in turns])
    if is_purged:
        admin.post(f"conversations/{first['id']}/purge")
    roles = {"human": "user", "agent": "assistant"}
    task = [{"role": roles[speaker], "content": [{"type": "text", "text": text}]} for speaker, text in turns]
    for person in (admin, outsider):
        person.page("sources/upload", {"files": SimpleUploadedFile("task.json", json.dumps(task).encode())})
    assert stored(admin) == ({} if is_purged else stored(outsider))
    assert [(found["id"], found["source"]) for found in admin.list("conversations")] == [
        (first["id"], "cline")
    ] * (not is_purged)


@every_shape
@pytest.mark.parametrize("opening", ["", "word " * 11], ids=["whole title", "title cut in the secret"])
def test_a_secret_that_earlier_rules_missed_goes_from_messages_and_title(admin, monkeypatch, shape, opening):
    said = opening + "the password is {} so try again"
    secret = "river tiger lemon candle"
    pieces = [("human", said.format(f'"{secret}"'))], [("agent", "Done.")]
    story = [(piece, piece) for piece in pieces]
    with monkeypatch.context() as earlier_rules:
        for module in ("cleaning", "keys", "assembly"):
            earlier_rules.setattr(f"traces.{module}.redact_secrets", str)
        earlier_rules.setattr("traces.cleaning.redact", str)
        send(admin, EARLIER, shape, story)
    assert "river" in Conversation.objects.get().title
    send(admin, LATER, shape, story)
    assert list(stored(admin, "text").values()) == [[(said.format('"[REDACTED]"'),), ("Done.",)]]
    assert "river" not in Conversation.objects.get().title


def test_a_run_named_after_a_message_with_a_newly_caught_secret_is_not_doubled(admin, monkeypatch):
    def send_run(version, day):
        said = ("user", 'the password is "river tiger lemon candle"'), ("agent", "Done.")
        events = [
            {"id": number, "timestamp": f"2020-01-0{day}T00:00:0{number}", "source": source}
            | {"action": "message", "args": {"content": text}}
            for number, (source, text) in enumerate(said)
        ]
        [run] = formats.read(io.BytesIO(json.dumps(events).encode()))
        body = {"conversations": [as_sent(run)], "reader_version": version}
        return admin.post("imports", body)["conversations"][0]["id"]

    with monkeypatch.context() as earlier_rules:
        for module in ("cleaning", "keys", "assembly"):
            earlier_rules.setattr(f"traces.{module}.redact_secrets", str)
        earlier_rules.setattr("traces.cleaning.redact", str)
        first = send_run(EARLIER, day=1)
    assert send_run(LATER, day=2) != first
    assert send_run(LATER, day=1) == first
    assert Message.objects.count() == 4 and "river" not in str(stored(admin))


def test_a_live_sender_that_repeats_a_newly_caught_secret_doubles_nothing(admin, monkeypatch):
    turns = ["Hello.", "Hi.", "log in with ann / Kx7mQ2vLp9", "Done."]
    messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(turns)]
    with monkeypatch.context() as earlier_rules:
        earlier_rules.setattr("traces.cleaning.redact", str)
        earlier_rules.setattr("traces.cleaning.redact_secrets", str)
        admin.post("conversations", {"external_id": "c", "messages": messages})
    Message.objects.update(reader_version=EARLIER)
    admin.post("conversations", {"external_id": "c", "messages": messages})
    assert stored(admin, "text") == {"c": [(text.replace("Kx7mQ2vLp9", "[REDACTED]"),) for text in turns]}


def test_a_note_that_every_turn_repeats_moves_no_quote_to_another_turn(admin):
    note = [("system", "Mode: act")]
    story = [
        ([("human", "<task>Add a route</task>"), *note], [("human", "Add a route"), *note]),
        ([("agent", "<ask>Which tool?</ask>")], [("agent", "Which tool?")]),
        ([("human", f"<answer>{PNPM}</answer>"), *note], [("human", PNPM), *note]),
    ]
    send(admin, EARLIER, "keyless", story)
    before = extract(admin)[PNPM]
    send(admin, LATER, "keyless", story)
    settle()
    assert admin.get(f"items/{before['id']}")["evidence_refs"] == before["evidence_refs"]
    assert len(stored(admin)["c"]) == 5
