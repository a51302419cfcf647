import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.fake_model import FakeModel
from tests.real_server import Server
from tests.traces.spans import calls, genai, span, traces, turns

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


def read_all(api):
    return {
        one["external_id"]: [
            m["text"] for m in api.get(f"conversations/{one['id']}/messages").json()["results"]
        ]
        for one in api.get("conversations?limit=200").json()["results"]
    }


@pytest.mark.parametrize(
    ("module", "session", "settings"),
    [
        ("openinference.instrumentation.openai", "", {"OTEL_EXPORTER_OTLP_COMPRESSION": "gzip"}),
        ("opentelemetry.instrumentation.openai", "s", {}),
        ("opentelemetry.instrumentation.openai_v2", "s", {CAPTURE: "true"}),
    ],
    ids=["openinference", "openllmetry", "opentelemetry"],
)
def test_an_instrumented_program_needs_only_the_standard_variables(
    server, request, module, session, settings
):
    token = server.token(request.node.callspec.id)
    exporter = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": server.url,
        "OTEL_EXPORTER_OTLP_HEADERS": f"Authorization=Bearer%20{token}",
    }
    with FakeModel() as model:
        model.script = ["To staging?", "Production too?", "Done"]
        program = [Path(__file__).with_name("instrumented_chat.py"), module, model.url, session]
        subprocess.run(
            [sys.executable, *program, "Deploy it", "yes", "yes"],
            env=os.environ | exporter | settings,
            check=True,
        )
    assert list(read_all(server.api(token)).values()) == [
        ["Be brief", "Deploy it", "To staging?", "yes", "Production too?", "yes", "Done"]
    ]


@pytest.mark.slow
def test_a_kill_after_the_last_reply_loses_nothing(tmp_path):
    chats = {f"s{n}": [f"Question {n}", "Sure?", "yes", "Really?", "yes", "Done"] for n in range(20)}
    sent = [one for name, chat in chats.items() for one in calls(chat, session=name)]
    child = span("child", genai(turns("Hi"), "Hello"), parent="root", at=1)
    with Server(tmp_path) as server:
        api = server.start().api(server.token("acme"))

        def post(spans):
            # An iterator makes the body chunked, as some exporters send it.
            body, headers = iter([json.dumps(traces(spans)).encode()]), {"Content-Type": "application/json"}
            api.post(f"{server.url}/v1/traces", content=body, headers=headers).raise_for_status()

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(post, [[child], *(sent[at::7] for at in range(7))]))
        server.kill()
        server.start()
        assert read_all(api) == chats | {child["traceId"]: ["Hi", "Hello"]}
        post([span("root", until=5, session="late"), *sent])
        assert read_all(api) == chats | {"late": ["Hi", "Hello"]}
