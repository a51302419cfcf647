import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from hypothesis import given, settings
from hypothesis import strategies as st

from core import marks
from core.redaction import redact
from core.speakers import Speaker
from tests.people import Person
from tests.traces.spans import calls, hex_id, post, send, stored, texts, traces, turns
from traces import history, keys, limits
from traces.models import Conversation, Trace
from traces.shapes import ParsedMessage
from traces.views import door

CHAT = ["Deploy it", "To staging?", "yes", "Production too?", "yes", "Done"]
SECRET = "ghp_" + hex_id("token", 18)


def chat(messages, name="c"):
    return {"external_id": name, "messages": [{"role": role, "content": text} for role, text in messages]}


def imported(*messages, **fields):
    listed = [{"key": key, "speaker": "human", "text": text} for key, text in messages]
    return {"conversations": [{"external_id": "c", "messages": listed, **fields}]}


def test_sending_again_longer_appends(admin):
    first = admin.post("conversations", chat(turns(*CHAT[:3])), expect=201)
    before = stored(admin, "id")["c"]
    assert admin.post("conversations", chat(turns(*CHAT)), expect=200) == {"id": first["id"], "added": 3}
    assert texts(admin) == CHAT
    assert stored(admin, "id")["c"][:3] == before
    assert [one["id"] for one in admin.list("conversations", external_id="c")] == [first["id"]]
    assert admin.list("conversations", external_id="other") == []


@pytest.mark.parametrize(
    ("again", "expected"),
    [
        (CHAT[:3], CHAT),
        (CHAT[2:4], CHAT),
        ([*CHAT[4:], "yes", "Tagged"], [*CHAT, "yes", "Tagged"]),
        (["yes", "Tagged"], [*CHAT, "yes", "Tagged"]),
        ([*CHAT[:4], "no", "Stopped"], [*CHAT, "no", "Stopped"]),
        (["Ship it", *CHAT[1:], "Thanks"], [CHAT[0], "Ship it", *CHAT[1:], "Thanks"]),
        ([*CHAT[:2], *CHAT[4:], "yes"], [*CHAT, "yes"]),
    ],
    ids=["shorter", "middle", "window", "only what is new", "branch", "edited", "middle left out"],
)
def test_a_changed_history_loses_nothing_and_doubles_nothing(admin, again, expected):
    admin.post("conversations", chat(turns(*CHAT, system="Be brief")))
    for _ in range(2):
        admin.post("conversations", chat(turns(*again, system="Be brief")))
        assert texts(admin) == ["Be brief", *expected]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from("abc"), max_size=12), st.lists(st.integers(0, 12)))
def test_prefixes_in_any_order_merge_into_the_longest(words, lengths):
    messages = [ParsedMessage(Speaker.HUMAN, word) for word in words]
    assert history.merge(messages[:n] for n in lengths) == messages[: max(lengths, default=0)]


@settings(max_examples=1000, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from("abcd"), max_size=8), st.lists(st.sampled_from("abcd"), max_size=8))
def test_merging_keeps_both_histories_and_can_be_repeated(known, sent):
    merged = history.weave(known, sent, history.align(known, sent))
    for side in (known, sent):
        remaining = iter(merged)
        assert all(word in remaining for word in side)
    assert None not in history.align(merged, sent)


def test_tool_calls_and_results_have_their_speakers(admin):
    call = {"id": "1", "type": "function", "function": {"name": "run", "arguments": '{"command": "make"}'}}
    messages = [
        {
            "role": "user",
            "content": [{"type": "text", "text": "Build it"}],
            "written_at": "2020-01-02T03:04:05Z",
        },
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "ok"},
    ]
    admin.post("conversations", {"external_id": "c", "messages": messages})
    assert stored(admin)["c"] == [("human", "Build it"), ("agent", "run\ncommand: make"), ("tool", "ok")]
    assert stored(admin, "written_at", "trace_id")["c"][0] == ("2020-01-02T03:04:05Z", None)


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("conversations", {"messages": [{"role": "user", "content": "Hi"}]}, "external_id"),
        ("conversations", chat([]), "messages"),
        ("conversations", chat([("wizard", "Hi")]), "messages.0: should have the role"),
        ("conversations", chat([("user", 3)]), "content should be"),
        ("conversations", [1], "The body"),
        ("imports", imported(("k", None)), "conversations.0.messages.0.text"),
        ("imports", imported(("k", "Hi"), external_id=""), "external_id"),
    ],
)
def test_a_bad_body_names_the_field(admin, path, body, cause):
    assert cause in admin.post(path, body, expect=400)["detail"]
    assert stored(admin) == {}


def test_too_many_messages_are_refused(admin):
    body = chat([("user", "Hi")] * (limits.MESSAGES_A_REQUEST + 1))
    assert admin.post("conversations", body, expect=413)["code"] == "too_large"


def test_an_import_adds_only_new_keys_and_each_in_its_place(admin):
    admin.post("imports", imported(("1", "yes"), ("3", "yes"), ("3", "yes")))
    [reply] = admin.post("imports", imported(("1", "yes"), ("2", "no"), ("3", "yes"), ("4" * 500, "ok")))[
        "conversations"
    ]
    assert (reply["added"], texts(admin)) == (2, ["yes", "no", "yes", "ok"])


def test_redacting_before_sending_does_not_make_a_message_new(admin):
    text = f"export API_KEY={SECRET}"
    admin.post("conversations", chat(turns(text)))
    for sent in (text, redact(text)):
        keys.assign(messages := [ParsedMessage(Speaker.HUMAN, sent)])
        admin.post("imports", imported((messages[0].key, sent)))
    assert texts(admin) == ["export API_KEY=[REDACTED]"]


def test_secrets_go_and_prose_stays(admin):
    pem = "-----BEGIN PRIVATE KEY-----\n" + hex_id("pem", 32) + "\n-----END PRIVATE KEY-----"
    sent = [
        "postgres://app:hunter2x@db/app",
        f"Use sk-proj-{hex_id('a')}.{hex_id('b')}",
        pem,
        "Reset your password first",
    ]
    admin.post("conversations", chat(turns(*sent)) | {"title": f"About {SECRET}"})
    assert texts(admin) == ["postgres://app:[REDACTED]@db/app", "Use [REDACTED]", "[REDACTED]", sent[3]]
    assert Conversation.objects.get().title == "About [REDACTED]"


def test_text_that_a_database_would_refuse_is_stored(admin):
    body = rb'{"external_id": "a\u0000", "title": "\ud83d", "messages": [{"role": "user", "content": "\u0000\ud83d"}]}'
    assert admin.api.generic("POST", "/api/v1/conversations", body, "application/json").status_code == 201
    assert texts(admin) == ["\ufffd\ufffd"]


def test_gleanwells_own_words_are_never_a_persons(admin):
    own = admin.post("conversations", chat(turns("Read this", system=marks.OWN_CALL)))
    admin.post("imports", imported(("1", f"<!-- {marks.DELIVERED} --> Use pnpm")))
    assert (own["id"], stored(admin, "speaker")) == (None, {"c": [("system",)]})


def test_only_the_owner_and_an_admin_read_a_conversation(admin, teammate, reviewer, reader, outsider):
    path = f"conversations/{teammate.say('Hi')}/messages"
    statuses = [
        person.api.get(f"/api/v1/{path}").status_code
        for person in (teammate, admin, reviewer, reader, outsider)
    ]
    assert statuses == [200, 200, 404, 404, 404]
    reader.post("conversations", chat(turns("Hi")), expect=403)


def test_a_full_server_asks_senders_to_come_back(admin, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(door, "_places", threading.Semaphore(0))
        patch.setattr(door, "WAIT_FOR_PLACE_SECONDS", 0)
        refusals = [
            post(admin, traces([]), expect=503),
            admin.api.post("/api/v1/conversations", chat(turns("Hi"))),
        ]
    assert [(one.status_code, one["Retry-After"]) for one in refusals] == [(503, "2")] * 2
    admin.say("Hi")


def test_senders_at_once_store_each_message_once(transactional_db):
    def sends(number):
        person = senders[number % 4]
        person.post("conversations", chat(turns(*CHAT[: number % 6 + 1])))
        send(person, calls(CHAT)[number % 3])
        connection.close()

    senders = [Person("acme", "owner", "admin") for _ in range(4)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(sends, range(24)))
    assert stored(senders[0], "text") == {name: [(text,) for text in CHAT] for name in "cs"}


def test_a_secret_that_names_a_conversation_is_not_stored_and_still_names_it(admin):
    for name in (SECRET, SECRET, SECRET + "2"):
        admin.api.post("/api/v1/conversations", chat(turns("Hi"), name), format="json")
    send(admin, *calls(["Bye", "Bye"], session=SECRET))
    assert [len(messages) for messages in stored(admin).values()] == [3, 1]
    assert SECRET not in str([*Conversation.objects.values(), *Trace.objects.values()])
