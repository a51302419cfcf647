"""Builds OTLP requests, and reads back what they became."""

import json
from hashlib import sha256

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

START = 1_700_000_000
PROTOBUF = "application/x-protobuf"


def hex_id(name, size=8):
    return sha256(name.encode()).hexdigest()[: 2 * size]


def pairs(attributes):
    return [
        {"key": key, "value": {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}}
        for key, value in attributes.items()
    ]


def span(name, attributes=None, trace="t", parent="", at=0, until=None, session=""):
    return {
        "name": name,
        "traceId": hex_id(trace, 16),
        "spanId": hex_id(name),
        "parentSpanId": parent and hex_id(parent),
        "startTimeUnixNano": str((START + at) * 10**9),
        "endTimeUnixNano": str((START + (until or at + 1)) * 10**9),
        "attributes": pairs((attributes or {}) | ({"session.id": session} if session else {})),
    }


def log(attributes, at=0, body=""):
    return {
        "timeUnixNano": str((START + at) * 10**9),
        "attributes": pairs(attributes),
        "body": {"stringValue": body},
    }


def turns(*texts, system=""):
    """The person and the agent take turns."""
    prompts = [("system", system)] if system else []
    return prompts + [(("user", "assistant")[n % 2], text) for n, text in enumerate(texts)]


def _parts(messages):
    return [
        {"role": role, "parts": [{"type": "text", "content": text} if isinstance(text, str) else text]}
        for role, text in messages
    ]


def genai(history, answer):
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps(_parts(history)),
        "gen_ai.output.messages": json.dumps(_parts([("assistant", answer)] if answer else [])),
    }


def _indexed(prefix, messages, infix=""):
    attributes = {}
    for n, (role, text) in enumerate(messages):
        attributes |= {f"{prefix}.{n}.{infix}role": role, f"{prefix}.{n}.{infix}content": text}
    return attributes


def indexed_genai(history, answer):
    return _indexed("gen_ai.prompt", history) | _indexed("gen_ai.completion", [("assistant", answer)])


def openinference(history, answer):
    given = _indexed("llm.input_messages", history, "message.")
    return {"openinference.span.kind": "LLM", **given} | _indexed(
        "llm.output_messages", [("assistant", answer)], "message."
    )


def vercel(history, answer):
    messages = [{"role": role, "content": [{"type": "text", "text": text}]} for role, text in history]
    return {
        "ai.operationId": "ai.streamText.doStream",
        "ai.prompt.messages": json.dumps(messages),
        "ai.response.text": answer,
    }


def tool(name, arguments, result):
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.arguments": json.dumps(arguments),
        "gen_ai.tool.call.result": result,
    }


def calls(texts, convention=genai, session="s", system="", window=None):
    """A span for each answer, in a trace of its own, with the history so far."""
    spans = []
    for n in range(1, len(texts), 2):
        history = turns(system=system) + turns(*texts[:n])[-(window or n) :]
        name = f"{session}{texts[0]}{n}"
        spans.append(span(name, convention(history, texts[n]), trace=name, at=10 * n, session=session))
    return spans


def traces(spans, service="shop"):
    resource = {"attributes": pairs({"service.name": service})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]}


def logs(records, service="shop"):
    resource = {"attributes": pairs({"service.name": service})}
    return {"resourceLogs": [{"resource": resource, "scopeLogs": [{"logRecords": records}]}]}


def _set(target, pairs):
    for pair in pairs:
        target.add(key=pair["key"]).value.string_value = next(iter(pair["value"].values()))


def binary_traces(spans):
    request = ExportTraceServiceRequest()
    scope = request.resource_spans.add().scope_spans.add()
    for one in spans:
        added = scope.spans.add(
            name=one["name"], trace_id=bytes.fromhex(one["traceId"]), span_id=bytes.fromhex(one["spanId"])
        )
        added.start_time_unix_nano, added.end_time_unix_nano = (
            int(one["startTimeUnixNano"]),
            int(one["endTimeUnixNano"]),
        )
        _set(added.attributes, one["attributes"])
    return request.SerializeToString()


def binary_logs(records):
    request = ExportLogsServiceRequest()
    scope = request.resource_logs.add().scope_logs.add()
    for one in records:
        added = scope.log_records.add(
            time_unix_nano=int(one["timeUnixNano"]), body={"string_value": one["body"]["stringValue"]}
        )
        _set(added.attributes, one["attributes"])
    return request.SerializeToString()


def post(person, body, route="traces", content_type="application/json", expect=200, **headers):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    response = person.api.generic("POST", f"/v1/{route}", data, content_type, **headers)
    assert response.status_code == expect, response.content
    return response


def send(person, *spans):
    assert post(person, traces(list(spans))).json() == {}


def stored(person, *fields):
    """Each conversation's messages by its external id: these fields of them, or else speaker and text."""
    found = {}
    for conversation in person.list("conversations"):
        messages = person.list(f"conversations/{conversation['id']}/messages")
        assert len(messages) == conversation["message_count"]
        found[conversation["external_id"]] = [
            tuple(one[name] for name in fields or ("speaker", "text")) for one in messages
        ]
    return found


def texts(person):
    """Of the only conversation."""
    [messages] = stored(person).values()
    return [text for _, text in messages]
