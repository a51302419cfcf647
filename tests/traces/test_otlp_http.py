import base64
import gzip
import json
import zlib

import pytest
from django.db import OperationalError
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from tests.people import Person
from tests.traces.spans import (
    PROTOBUF,
    binary_logs,
    binary_traces,
    genai,
    log,
    logs,
    post,
    send,
    span,
    stored,
    texts,
    traces,
    turns,
)
from traces import limits
from traces.actions import rows
from traces.models import Conversation

CALL = span("call", genai(turns("Which port?"), "5433"), session="s")
PROMPT = log(
    {"event.name": "user_prompt", "session.id": "s", "prompt": "Use pnpm"}, body="claude_code.user_prompt"
)


@pytest.mark.parametrize(
    ("encoding", "pack"), [("", bytes), ("gzip", gzip.compress), ("deflate", zlib.compress)]
)
@pytest.mark.parametrize("content_type", ["application/json; charset=utf-8", PROTOBUF])
def test_the_answer_is_in_the_requests_encoding(admin, content_type, encoding, pack):
    body = binary_traces([CALL]) if content_type == PROTOBUF else json.dumps(traces([CALL])).encode()
    response = post(admin, pack(body), content_type=content_type, HTTP_CONTENT_ENCODING=encoding)
    assert (response["Content-Type"], response.content) in [(PROTOBUF, b""), ("application/json", b"{}")]
    assert content_type.startswith(response["Content-Type"])
    assert texts(admin) == ["Which port?", "5433"]


@pytest.mark.parametrize("spell", [str.upper, lambda text: base64.b64encode(bytes.fromhex(text)).decode()])
def test_ids_in_hex_and_in_base64_are_the_same_ids(admin, spell):
    send(admin, CALL | {"traceId": spell(CALL["traceId"]), "spanId": spell(CALL["spanId"])})
    assert set(stored(admin, "trace_id", "span_id")["s"]) == {(CALL["traceId"], CALL["spanId"])}


def test_spans_with_bad_ids_are_a_partial_success(admin):
    sent = [CALL, CALL | {"traceId": "00" * 16}, CALL | {"spanId": ""}]
    assert post(admin, traces(sent)).json()["partialSuccess"]["rejectedSpans"] == "2"
    reply = ExportTraceServiceResponse.FromString(
        post(admin, binary_traces(sent), content_type=PROTOBUF).content
    )
    assert (reply.partial_success.rejected_spans, len(texts(admin))) == (2, 2)


@pytest.mark.parametrize(
    ("route", "body", "content_type", "right"),
    [
        ("traces", logs([PROMPT]), "application/json", "/v1/logs"),
        ("traces", binary_logs([PROMPT]), PROTOBUF, "/v1/logs"),
        ("logs", traces([CALL]), "application/json", "/v1/traces"),
        ("logs", binary_traces([CALL]), PROTOBUF, "/v1/traces"),
    ],
)
def test_the_wrong_route_is_refused_for_good_and_names_the_right_one(admin, route, body, content_type, right):
    assert right.encode() in post(admin, body, route, content_type, expect=400).content


@pytest.mark.parametrize(
    ("body", "options", "status", "cause"),
    [
        (b"{oops", {}, 400, "not valid JSON"),
        (b'{"resourceSpans": 3}', {}, 400, "not an OTLP request"),
        (b"[" * 100_000, {}, 400, "nested too deeply"),
        (b"{}", {"content_type": "text/plain"}, 415, "Content-Type"),
        (b"{}", {"HTTP_CONTENT_ENCODING": "br"}, 415, "Content-Encoding"),
        (gzip.compress(b"{}")[:-9], {"HTTP_CONTENT_ENCODING": "gzip"}, 400, "not valid gzip"),
        (gzip.compress(b" " * (limits.BODY_BYTES + 1), 1), {"HTTP_CONTENT_ENCODING": "gzip"}, 413, "64 MiB"),
        (b"{}", {"CONTENT_LENGTH": str(limits.BODY_BYTES + 1)}, 413, "64 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_is_refused_with_its_cause(admin, body, options, status, cause):
    assert cause in post(admin, body, expect=status, **options).json()["message"]
    assert cause in admin.page("sources")


def test_too_many_spans_are_refused(admin, monkeypatch):
    monkeypatch.setattr(limits, "SPANS_A_REQUEST", 2)
    post(admin, traces([CALL] * 3), expect=413)
    post(admin, binary_traces([CALL] * 3), content_type=PROTOBUF, expect=413)
    assert stored(admin) == {}


def test_a_protobuf_error_is_a_protobuf_status(admin):
    response = post(admin, b"\xff\xff\xff", content_type=PROTOBUF, expect=400)
    assert "not an OTLP request" in Status.FromString(response.content).message


@pytest.mark.parametrize(
    "body", [{}, {"resourceSpans": []}, {"resourceSpans": [{}]}, traces([]), traces([span("GET /")])]
)
def test_a_request_with_nothing_to_keep_succeeds(admin, body):
    assert (post(admin, body).json(), stored(admin)) == ({}, {})


def test_sending_takes_a_token_that_may_send(admin, reader, client):
    assert client.post("/v1/traces", "{}", "application/json").status_code == 401
    assert (
        client.post("/v1/logs", "{}", "application/json", headers={"Authorization": "Bearer no"}).status_code
        == 401
    )
    post(reader, traces([CALL]), expect=403)
    send(Person("acme", "collector", "ingest"), CALL)
    assert Conversation.objects.get().owner is None


def test_text_that_a_database_would_refuse_is_stored(admin):
    odd = "a\0b \ud83d <|endoftext|>"
    post(admin, traces([span("call", genai(turns(odd), "ok"), session=odd * 100)], service=odd))
    assert texts(admin) == ["a\ufffdb \ufffd <|endoftext|>", "ok"]


def test_a_megabyte_is_kept_whole_and_a_longer_text_shows_its_cut(admin):
    whole, overlong = "word " * 200_000, "start " + "word " * 600_000 + "end"
    send(admin, span("call", genai(turns(whole), overlong)))
    kept, cut = texts(admin)
    assert kept == whole
    assert (
        cut.startswith("start") and cut.endswith("end") and "[Gleanwell cut 1,000,109 characters here]" in cut
    )


@pytest.mark.parametrize(
    "history", ['[{"role": "user", "parts": [{"ty', "[" * 5000 + "]" * 5000], ids=["cut", "deep"]
)
def test_an_unreadable_attribute_is_reported_and_the_answer_kept(admin, history):
    attributes = genai([], "5433") | {"gen_ai.input.messages": history}
    reply = post(admin, traces([span("call", attributes)])).json()
    assert "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT" in reply["partialSuccess"]["errorMessage"]
    assert texts(admin) == ["5433"]


def test_spans_without_content_are_counted_with_the_setting_that_turns_it_on(admin):
    send(
        admin,
        span("one", {"gen_ai.prompt.0.role": "user"}),
        span("two", {"gen_ai.prompt.0.role": "user"}),
        span("GET /"),
    )
    [source] = admin.list("sources")
    assert (source["name"], source["spans"], source["spans_without_content"], stored(admin)) == (
        "shop",
        3,
        2,
        {},
    )
    assert "TRACELOOP_TRACE_CONTENT=true" in admin.page("sources")


def test_a_failed_write_is_not_acknowledged_and_the_retry_loses_nothing(admin, monkeypatch):
    def insert(model, *arguments, real=rows.insert):
        if model.__name__ == "Journal":
            raise OperationalError("database or disk is full")
        real(model, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(rows, "insert", insert)
        assert post(admin, traces([CALL]), expect=503)["Retry-After"]
    assert stored(admin) == {}
    send(admin, CALL)
    assert texts(admin) == ["Which port?", "5433"]


def test_claude_codes_events_make_a_conversation_in_any_order(admin):
    def event(name, number, **attributes):
        known = {"event.name": name, "session.id": "s", "event.sequence": number}
        return log(known | attributes, body=f"claude_code.{name}")

    records = [
        event("user_prompt", 1, prompt="yes"),
        event("api_request", 2),
        event(
            "tool_result",
            3,
            tool_name="Bash",
            tool_input='{"command": "make"}',
            success="false",
            error="No rule",
        ),
        event("assistant_response", 4, response="A title", query_source="generate_session_title"),
        event("assistant_response", 5, response="Again?"),
        event("user_prompt", 6, prompt="yes"),
        event("user_prompt", 7, prompt="<REDACTED>"),
    ]
    for record in [*records[::-1], *records]:
        post(admin, logs([record], "claude-code"), "logs")
    assert stored(admin, "speaker", "kind", "text")["s"] == [
        ("human", "text", "yes"),
        ("agent", "tool_call", "Bash\ncommand: make"),
        ("tool", "tool_error", "No rule"),
        ("agent", "text", "Again?"),
        ("human", "text", "yes"),
    ]
    assert "OTEL_LOG_USER_PROMPTS=1" in admin.page("sources")


def test_codexs_events_make_a_conversation(admin):
    result = {"tool_name": "shell", "arguments": '{"cmd": "ls"}', "output": "README.md", "success": "true"}
    records = [
        log({"event.name": "codex.user_prompt", "conversation.id": "c", "prompt": "List the files"}),
        log({"event.name": "codex.tool_result", "conversation.id": "c", **result}, at=1),
        log({}, at=2, body="An ordinary line of a log"),
    ]
    post(admin, binary_logs(records), "logs", PROTOBUF)
    assert stored(admin) == {
        "c": [("human", "List the files"), ("agent", "shell\ncmd: ls"), ("tool", "README.md")]
    }


def test_fields_of_a_later_version_are_ignored(admin):
    assert post(admin, {"resourceSpans": [], "later": 1}).json() == {}
    sent = span("a", genai(turns("Hello"), "Hi"))
    for pair in sent["attributes"]:
        pair["value"] = {"later": "x"} | pair["value"]
    post(admin, traces([sent | {"later": {}}]) | {"later": [1]})
    assert texts(admin) == ["Hello", "Hi"]


def test_any_refusal_is_a_status_of_the_type_that_was_sent(admin):
    response = admin.api.generic("PUT", "/v1/traces", b"x", "application/protobuf")
    assert (response.status_code, response["Content-Type"]) == (405, "application/protobuf")
    assert "POST" in Status.FromString(response.content).message


def test_of_several_candidate_answers_only_the_first_is_kept(admin):
    answers = [{"role": "assistant", "parts": [{"type": "text", "content": text}]} for text in ("Hi", "Hey")]
    several = {"gen_ai.request.choice.count": 2, "gen_ai.output.messages": json.dumps(answers)}
    send(admin, span("a", genai(turns("Hello"), "") | several))
    assert texts(admin) == ["Hello", "Hi"]


def test_a_tool_that_the_provider_ran_keeps_its_arguments_and_result(admin):
    parts = [
        {"type": "server_tool_call", "name": "web_search", "server_tool_call": {"query": "tides"}},
        {"type": "server_tool_call_response", "server_tool_call_response": {"output": "High at noon"}},
    ]
    answer = {"gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": parts}])}
    send(admin, span("a", genai(turns("When?"), "") | answer))
    assert texts(admin) == ["When?", "web_search\nquery: tides", "High at noon"]
