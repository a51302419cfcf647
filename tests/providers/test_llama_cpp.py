"""A real llama.cpp server with a small context. Its model is too small to be right, so only the exchange is checked."""

import os
import subprocess
from contextlib import suppress

import httpx2
import pytest
from rich.console import Console

from core.embedded.catalogue import TINY
from core.embedded.prepare import prepare
from core.embedded.progress import Reporter
from core.endpoints import DEFAULT, calling
from core.llm.chat import Chat
from core.llm.options import request_body
from extraction.pipeline.judge import CONTRADICTS, DISTINCT, SAME, compare
from gleanwell.monitoring.doctor import models as doctor
from tests.people import settle
from tests.real_server import eventually, free_port

pytestmark = pytest.mark.llama

KEY, CONTEXT_TOKENS = "made-up-key", 768


@pytest.fixture(scope="module")
def url():
    file, port = prepare(TINY, Reporter(Console(stderr=True))), free_port()
    options = {"--model": file, "--ctx-size": CONTEXT_TOKENS, "--parallel": 1, "--threads": 1}
    options |= {"--host": "127.0.0.1", "--port": port, "--api-key": KEY}
    command = [
        os.environ["GLEANWELL_TEST_LLAMA_SERVER"],
        *(str(word) for pair in options.items() for word in pair),
    ]

    def is_up():
        with suppress(httpx2.ConnectError):
            return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            eventually(is_up)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.fixture(autouse=True)
def default_model(url, settings, db, monkeypatch):
    # Left to itself, this model lists items until the context is full. The bias closes each list when it may.
    monkeypatch.setattr(
        "core.llm.chat.request_body", lambda *parts: request_body(*parts) | {"logit_bias": [["]", 100]]}
    )
    settings.LLM_BASE_URL, settings.LLM_API_KEY, settings.LLM_MODEL = url, KEY, "tiny"
    settings.IDLE_SECONDS = 0


def test_doctor_passes_and_names_a_wrong_key(settings):
    assert doctor.chat(DEFAULT).status == "ok"
    settings.LLM_API_KEY = "another-key"
    assert "Invalid API Key" in doctor.chat(DEFAULT).detail


def test_a_conversation_beyond_the_context_is_read_in_parts(admin):
    steps = " ".join(f"Build {number} of 2048 took {number * 37} ms." for number in range(1000, 1080))
    admin.start_extracting()
    admin.say(f"Always install packages with pnpm. {steps} Never deploy on a Friday.")
    settle()
    [run] = admin.list("runs")
    assert run["status"] == "empty", run["reason"]
    # Each digit is a token to this model.
    assert run["tokens"] > sum(map(str.isdigit, steps)) > CONTEXT_TOKENS


def test_notes_that_do_not_fit_together_each_get_a_verdict():
    notes = [f"Service {name} listens on the ports {list(range(7000, 7045))}." for name in "ABC"]
    with calling(DEFAULT) as model:
        relations = compare("Use pnpm.", notes, Chat(model))
    assert len(relations) == 3 and set(relations) <= {SAME, CONTRADICTS, DISTINCT}
