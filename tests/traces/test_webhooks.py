import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from django.test import Client
from standardwebhooks import Webhook as Signer

from tests.traces.spans import genai, span, stored, texts, traces, turns
from traces.actions.sources import forget_old_activity
from traces.models import Conversation, Delivery, Tombstone, Webhook

CHAT = {"external_id": "c", "messages": [{"role": "user", "content": "Use pnpm, café"}]}


@pytest.fixture
def hook(admin):
    return admin.post("webhooks", {"name": "support desk"}, expect=201)


def deliver(hook, payload, name="msg_1", age=0, tamper=lambda text: text):
    body = payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False)
    time = datetime.now(UTC) - timedelta(seconds=age)
    signature = "v1,b2xk " + Signer(hook["secret"]).sign(name, time, body)
    headers = {
        "webhook-id": name,
        "webhook-timestamp": str(int(time.timestamp())),
        "webhook-signature": signature,
    }
    return Client(enforce_csrf_checks=True).post(
        hook["url"], tamper(body), "application/json", headers=headers
    )


@pytest.mark.parametrize(
    "payload", [CHAT, {"type": "chat.ended", "timestamp": "2020-01-01T00:00:00Z", "data": CHAT}]
)
def test_a_signed_message_is_stored_with_no_owner(admin, hook, payload):
    assert deliver(hook, payload).json()["conversations"][0]["added"] == 1
    assert stored(admin) == {"c": [("human", "Use pnpm, café")]}
    assert Conversation.objects.get().owner is None


def test_spans_of_one_trace_may_come_in_several_messages(admin, hook):
    deliver(hook, traces([span("call", genai(turns("Hi"), "Hello"), parent="root", at=1)]))
    deliver(hook, traces([span("root", until=5, session="s")]), "msg_2")
    assert stored(admin) == {"s": [("human", "Hi"), ("agent", "Hello")]}


def test_a_replay_stores_nothing_even_after_a_deletion(admin, hook):
    deliver(hook, CHAT)
    Conversation.objects.all().delete()
    assert (deliver(hook, CHAT).json()["replayed"], stored(admin)) == (True, {})


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"tamper": lambda text: text.replace("pnpm", "yarn")}, "bad_signature"),
        ({"age": 400}, "stale_timestamp"),
        ({"age": -400}, "stale_timestamp"),
        ({"name": ""}, "missing_signature"),
    ],
)
def test_what_cannot_be_verified_is_refused_and_shown(admin, hook, options, code):
    response = deliver(hook, CHAT, **options)
    assert (response.status_code, response.json()["code"], stored(admin)) == (401, code, {})
    assert [(one["name"], one["code"]) for one in admin.list("refusals")] == [("support desk", code)]


def test_a_refused_message_may_be_sent_again_mended(admin, hook):
    assert deliver(hook, '{"weather": "fine"}').json()["code"] == "not_a_transcript"
    deliver(hook, CHAT)
    assert texts(admin) == ["Use pnpm, café"]


def test_a_replaced_secret_and_a_deleted_webhook_stop_working(admin, hook):
    renewed = admin.post(f"webhooks/{hook['id']}/secret")
    assert [deliver(one, CHAT).status_code for one in (hook, renewed)] == [401, 200]
    admin.call("delete", f"webhooks/{hook['id']}")
    assert deliver(renewed, CHAT, "msg_2").status_code == 404


def test_a_sources_own_secret_is_used_sealed_and_never_listed(admin):
    secret = "whsec_" + "QUJD" * 8
    hook = admin.post("webhooks", {"name": "desk", "secret": secret})
    assert deliver(hook | {"secret": secret}, CHAT).status_code == 200
    assert b"ABC" * 8 not in bytes(Webhook.objects.get().sealed_key)
    assert "secret" not in admin.list("webhooks")[0]
    admin.post("webhooks", {"name": "desk"}, expect=409)
    admin.post("webhooks", {"name": "other", "secret": "short"}, expect=400)


def test_only_the_projects_admins_manage_webhooks(hook, reviewer, outsider):
    reviewer.post("webhooks", {"name": "mine"}, expect=403)
    reviewer.page("sources/webhooks", expect=403)
    outsider.post(f"webhooks/{hook['id']}/secret", expect=404)
    outsider.page(f"sources/webhooks/{hook['id']}/delete", {}, expect=404)


def test_the_page_shows_a_working_secret_once(admin):
    page = admin.page("sources/webhooks", {"name": "desk"})
    secret, url = re.search(r"whsec_[^<]+", page)[0], re.search(r"http://[^<]+/webhooks/[^<]+", page)[0]
    assert deliver({"secret": secret, "url": url}, CHAT).status_code == 200
    assert secret not in admin.page("sources/webhooks")


def test_old_deliveries_are_forgotten(hook):
    deliver(hook, CHAT)
    Delivery.objects.update(created_at=datetime.now(UTC) - timedelta(days=31))
    deliver(hook, CHAT, "msg_2")
    forget_old_activity()
    assert Delivery.objects.count() == 1


def ticket(*said):
    return {
        "external_id": "1001",
        "messages": [{"role": role, "content": text} for role, text in turns(*said)],
    }


def by_webhook(person):
    return {
        found["webhook"]: [
            message["text"] for message in person.list(f"conversations/{found['id']}/messages")
        ]
        for found in person.list("conversations")
    }


@pytest.mark.parametrize("is_from_before", [False, True], ids=["new", "stored before webhooks were recorded"])
def test_two_sources_with_one_id_have_a_conversation_each(admin, hook, is_from_before):
    other = admin.post("webhooks", {"name": "shop"})
    deliver(hook, ticket("Refund it"))
    if is_from_before:
        Conversation.objects.update(webhook=None)
    deliver(other, ticket("Ship it"))
    deliver(hook, ticket("Refund it", "Done"), "msg_2")
    assert by_webhook(admin) == {"support desk": ["Refund it", "Done"], "shop": ["Ship it"]}


def test_purging_one_sources_conversation_keeps_out_only_that_one(admin, hook):
    deliver(hook, ticket("Refund it"))
    Tombstone.of(Conversation.objects.get()).save()
    Conversation.objects.all().delete()
    deliver(hook, ticket("Refund it"), "msg_2")
    deliver(admin.post("webhooks", {"name": "shop"}), ticket("Ship it"))
    assert by_webhook(admin) == {"shop": ["Ship it"]}


def test_a_new_delivery_of_the_same_words_is_a_new_turn_and_of_the_same_history_is_not(admin, hook):
    for name in ("msg_1", "msg_2", "msg_2"):
        deliver(hook, ticket("yes"), name)
    for name in ("msg_3", "msg_4"):
        deliver(hook, ticket("Ship it", "Now?", "yes") | {"external_id": "whole"}, name)
    assert {name: len(messages) for name, messages in stored(admin).items()} == {"1001": 2, "whole": 3}


def langsmith_rule(inputs, outputs):
    run = {
        "id": "r1",
        "trace_id": "r1",
        "dotted_order": "20240405T012854085646Zr1",
        "run_type": "chain",
        "session_id": "a tracing project",
        "start_time": "2024-04-05T01:28:54.085646",
        "inputs": inputs,
        "outputs": outputs,
        "extra": None,
    }
    return {"rule_id": "rule", "start_time": "2024-04-05T01:28:54+00:00", "runs": [run]}


@pytest.mark.parametrize("in_url", [True, False])
def test_a_source_that_cannot_sign_sends_the_secret_which_is_never_logged(admin, caplog, in_url):
    secret = "whsec_" + "ab+/" * 8
    url = admin.post("webhooks", {"name": "LangSmith", "secret": secret})["url"]

    def send(sent_secret):
        address = f"{url}?secret={sent_secret}" if in_url else url
        headers = {} if in_url else {"Authorization": f"Bearer {sent_secret}"}
        body = langsmith_rule({"question": "Use pnpm"}, {"answer": "Done"})
        return Client().post(address, body, "application/json", headers=headers).status_code

    assert [send(sent) for sent in (secret + "x", "", secret, secret)] == [401, 401, 200, 200]
    assert stored(admin) == {"r1": [("human", "Use pnpm"), ("agent", "Done")]}
    assert "ab+/" not in caplog.text + json.dumps(admin.list("refusals"))


def test_a_delivery_with_no_text_is_shown(admin, hook):
    assert deliver(hook, langsmith_rule(None, None)).status_code == 200
    assert [refusal["code"] for refusal in admin.list("refusals")] == ["no_messages"]
