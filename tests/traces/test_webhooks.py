import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from django.test import Client
from standardwebhooks import Webhook as Signer

from tests.traces.spans import genai, span, stored, texts, traces, turns
from traces.actions.sources import forget_old_activity
from traces.models import Conversation, Delivery, Webhook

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
