"""Small requests that hold very much, and senders that never pause."""

import gzip
import json
import tracemalloc
from io import BytesIO

import pytest

from core import json_size
from core.api import rates
from core.errors import TooLarge
from tests.traces.spans import PROTOBUF, binary_traces, genai, post, span, stored, traces, turns
from traces.otlp import wire_size

JSON = "application/json"
MANY = 3_000_000


def nested(inner, *tags):
    """Protobuf: `inner` within a message for each tag, the innermost first."""
    for tag in tags:
        length = bytes([len(inner) >> shift & 127 | 128 for shift in (0, 7, 14)] + [len(inner) >> 21])
        inner = bytes([tag]) + length + inner
    return inner


def empty_spans():
    return b'{"resourceSpans":[{"scopeSpans":[{"spans":[' + b"{}," * MANY + b"{}]}]}]}"


def empty_messages_in_an_attribute():
    return json.dumps(traces([span("call", {"gen_ai.input.messages": f"[{'{},' * MANY}{{}}]"})])).encode()


@pytest.mark.parametrize(
    ("content_type", "make"),
    [
        (JSON, empty_spans),
        (JSON, empty_messages_in_an_attribute),
        (PROTOBUF, lambda: nested(b"\x12\x00" * MANY, 0x12, 0x0A)),
        (PROTOBUF, lambda: nested(b"\x4a\x00" * MANY, 0x12, 0x12, 0x0A)),
        (PROTOBUF, lambda: nested(b"\x5a\x00" * MANY, 0x12, 0x12, 0x0A)),
        (PROTOBUF, lambda: b"\x0a\x00" * MANY),
    ],
    ids=["JSON spans", "JSON in a string", "spans", "attributes", "events", "resources"],
)
def test_millions_of_empty_values_are_refused_before_they_are_decoded(admin, monkeypatch, content_type, make):
    monkeypatch.setattr(wire_size, "OTLP_FIELDS_A_REQUEST", 20_000)
    body = gzip.compress(make(), 1)
    tracemalloc.start()
    try:
        post(admin, body, content_type=content_type, expect=413, HTTP_CONTENT_ENCODING="gzip")
        assert tracemalloc.get_traced_memory()[1] < 150 * 2**20
    finally:
        tracemalloc.stop()


def test_the_api_and_the_upload_page_refuse_them_too(admin):
    assert admin.api.post("/api/v1/conversations", empty_spans(), content_type=JSON).status_code == 413
    upload = BytesIO(gzip.compress(empty_spans(), 1))
    upload.name = "spans.json.gz"
    assert "objects and lists" in admin.page("sources/upload", {"files": upload})


def test_millions_of_short_strings_are_refused_but_commas_in_text_are_not(admin, monkeypatch):
    monkeypatch.setattr(json_size, "VALUES", 100_000)
    body = b'{"resourceSpans":[' + b'"ab",' * 200_000 + b'"ab"]}'
    assert "100,000 values" in post(admin, body, content_type=JSON, expect=413).content.decode()
    admin.say("ab, " * 200_000)


def test_a_large_export_may_hold_more_values_than_a_small_body(monkeypatch):
    monkeypatch.setattr(json_size, "VALUES", 10_000)
    messages = [{"role": "user", "content": "Use pnpm."}] * 20_000
    json_size.check_size(json.dumps(messages))
    with pytest.raises(TooLarge, match="values"):
        json_size.check_size(json.dumps([0] * 200_000))


def test_brackets_in_text_count_for_nothing(admin, monkeypatch):
    code = '\\"[{Z' * 400_000
    admin.say(code)
    monkeypatch.setattr(wire_size, "OTLP_FIELDS_A_REQUEST", 1_000)
    post(
        admin,
        binary_traces([span("call", genai(turns("Z" * 5_000), "Yes."), session="s")]),
        content_type=PROTOBUF,
    )
    assert len(stored(admin)) == 2


@pytest.mark.parametrize(("messages", "parts"), [(1, 300_000), (2, 60_000)])
def test_each_part_of_a_message_counts_towards_the_limit(admin, messages, parts):
    message = {"role": "user", "content": [{"type": "text", "text": "Yes."}] * parts}
    refusal = admin.post("conversations", {"external_id": "c", "messages": [message] * messages}, expect=413)
    assert "100,000 messages" in refusal["detail"] and not admin.list("conversations")


def test_so_does_each_message_in_a_span(admin):
    messages = json.dumps([{"role": "user", "content": "Yes."}] * 100_001)
    post(admin, traces([span("call", {"gen_ai.input.messages": messages})]), expect=413)


def test_a_token_that_never_pauses_gets_429_and_holds_up_no_other(admin, teammate, settings, monkeypatch):
    settings.REQUESTS_PER_MINUTE, now = 3, 0
    monkeypatch.setattr(rates, "monotonic", lambda: now)
    for _ in range(3):
        admin.get("me")
    refusal = admin.api.get("/api/v1/me")
    assert (refusal.status_code, refusal.json()["code"]) == (429, "too_many_requests")
    assert refusal["Retry-After"] and post(admin, traces([]), expect=429)["Retry-After"]
    teammate.get("me")
    now = 20
    admin.get("me")
    admin.get("me", expect=429)
