"""Room for thinking, shortened prompts, and replies that never end."""

import gzip
import socket
import threading
import time
from contextlib import contextmanager, suppress
from datetime import timedelta

import pytest
from django.utils import timezone

from core import jobs, spending
from core.embeddings.remote import RemoteModel
from core.errors import Unavailable
from core.llm.chat import Chat
from core.llm.failures import Busy, CutOff, NeedsSetup, Overflow, Refused
from core.llm.model import ChatModel
from core.models import Job, Project
from tests.fake_model import Answer, FakeModel
from tests.people import settle
from tests.providers.imitation import Imitation
from tests.providers.table import PROVIDERS

ENGLISH = " ".join(f"Step {number} of the build went through." for number in range(600))
CHINESE = "".join(f"构建的第{number}步已经顺利完成。" for number in range(1200))


@pytest.fixture(scope="module")
def running():
    with FakeModel() as fake:
        yield fake


@pytest.fixture
def fake(running):
    running.requests.clear()
    running.respond = {"ok": True}
    return running


def ask(url, question="Now.", max_tokens=50, **fields):
    chat = Chat(ChatModel(url, "test-key", "m", **fields))
    return chat.ask("Say.", question, schema={}, max_tokens=max_tokens, parse=dict)


def counting(count, **usage):
    def respond(request):
        text = "".join(message["content"] for message in request["messages"])
        return Answer('{"ok": true}', fields={"usage": {"prompt_tokens": count(text), **usage}})

    return respond


@contextmanager
def dripping(start, drop):
    def serve():
        with suppress(OSError), server.accept()[0] as connection:
            connection.sendall(start)
            while True:
                connection.sendall(drop)
                time.sleep(0.01)

    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{server.getsockname()[1]}/v1"
        thread.join(10)
        assert not thread.is_alive(), "The connection was left open"


@pytest.mark.parametrize("opening", ["<think>", ""])
def test_a_model_that_thinks_without_end_gets_two_larger_allowances(fake, opening):
    fake.respond = Answer(opening + 'Say {"ok": true}? Or', finish_reason="length")
    with pytest.raises(CutOff) as cut:
        ask(fake.url)
    assert [request["max_tokens"] for request in fake.requests] == [50, 4050, 16050]
    assert cut.value.partial == {}


def test_an_answer_that_runs_on_gets_no_more_room(fake):
    fake.respond = Answer('{"items": [' + '"again", ' * 1000, finish_reason="length")
    with pytest.raises(CutOff):
        ask(fake.url, max_tokens=2000)
    assert len(fake.requests) == 1


def test_room_for_thinking_waits_for_the_daily_cap(admin, model):
    model.respond = imitation = Imitation(PROVIDERS["Ollama"])
    admin.patch("settings", {"daily_token_cap": 4000})
    admin.start_extracting()
    for rule in ("Always install with pnpm.", "Always run installs with pnpm."):
        admin.say(rule)
        settle()
    assert admin.list("runs", status="waiting")[0]["code"] == "daily_cap_reached"
    admin.patch("settings", {"daily_token_cap": None})
    settle()
    assert [item["evidence_count"] for item in admin.list("items")] == [2]
    assert (imitation.cut_offs, len(model.requests)) == (1, 4)


def test_work_that_only_an_open_call_keeps_under_the_cap_looks_again_soon(admin, model):
    admin.patch("settings", {"daily_token_cap": 4000})
    admin.start_extracting()
    open_call = spending.CappedLedger(Project.objects.get(), external=True)
    open_call.authorize(3000)
    admin.say("What time is it?")
    settle()
    assert not model.requests
    assert Job.objects.get().due_at < timezone.now() + timedelta(seconds=5)
    open_call.release()
    jobs.wake()
    settle()
    assert [run["status"] for run in admin.list("runs")] == ["empty"]


def test_a_made_up_count_is_checked_once_and_not_in_every_run(admin, model):
    model.respond = Answer('{"items": []}', fields={"usage": {"prompt_tokens": 1000}})
    admin.start_extracting()
    for number in range(3):
        admin.say(f"Build {number}. {ENGLISH[:9000]}")
        settle()
    assert [run["status"] for run in admin.list("runs")] == ["empty"] * 3
    assert len(model.requests) == 4


@pytest.mark.parametrize("situation", ["rate limit", "not json"])
def test_a_paid_reply_is_kept_if_the_check_of_its_round_count_is_turned_down(fake, situation):
    fake.script = [counting(lambda text: 2048)]
    fake.respond = PROVIDERS["Groq"].errors[situation]
    assert ask(fake.url, ENGLISH[:8000]) == {"ok": True}


@pytest.mark.parametrize("text", [ENGLISH, CHINESE], ids=["English", "Chinese"])
@pytest.mark.parametrize("limit", [2050, 1777, 4096, 5000])
def test_a_prompt_that_the_server_shortened_is_an_overflow(fake, text, limit):
    fake.respond = counting(lambda text: min(len(text.encode()) // 4, limit))
    with pytest.raises(Overflow, match=f"only {limit:,} tokens"):
        ask(fake.url, text)


@pytest.mark.parametrize("text", [ENGLISH, CHINESE, "=" * 20_000], ids=["English", "Chinese", "a rule"])
@pytest.mark.parametrize(
    ("respond", "most_requests"),
    [
        (counting(lambda text: len(text) // 5), 1),
        (counting(lambda text: 0), 1),
        (counting(lambda text: 100), 1),
        (counting(lambda text: 700, prompt_tokens_details={"cached_tokens": 4900}), 1),
        (counting(lambda text: 700, cache_read_input_tokens=4900), 1),
        # Made up, a very good tokenizer, and a cache that goes unmentioned.
        (counting(lambda text: 1000), 2),
        (counting(lambda text: len(text) // 9), 3),
        (counting(lambda text: 2048 if len(text) > 1000 and not text.endswith("39") else 40), 3),
    ],
)
def test_other_low_counts_raise_no_alarm(fake, text, respond, most_requests):
    fake.respond = respond
    assert ask(fake.url, text) == {"ok": True}
    assert len(fake.requests) <= most_requests


@pytest.mark.parametrize(
    ("start", "drop"),
    [(b"HTTP/1.1 200 OK\r\n\r\n", b" "), (b"HTTP/1.1 200 OK\r\nServer: ", b"x")],
    ids=["body", "headers"],
)
def test_a_reply_that_drips_ends_at_the_deadline(start, drop):
    with dripping(start, drop) as url, pytest.raises(Busy, match=r"within 0\.2 s"):
        ask(url, timeout_seconds=0.2)
    with dripping(start, drop) as url, pytest.raises(Unavailable, match=r"within 0\.2 s"):
        RemoteModel(url, "", "m", timeout_seconds=0.2).find_centre()


@pytest.mark.parametrize("status", [200, 500])
def test_an_endless_reply_is_dropped_at_its_size_limit_even_if_compressed(status):
    start = b"HTTP/1.1 %d X\r\nContent-Encoding: gzip\r\n\r\n" % status
    drop = gzip.compress(bytes(8 * 2**20), 1)
    with dripping(start, drop) as url, pytest.raises(Refused, match="larger than 4 MiB"):
        ask(url)
    with dripping(start, drop) as url, pytest.raises(Unavailable, match="larger than 16 MiB"):
        RemoteModel(url, "", "m").find_centre()


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_an_azure_address_keeps_its_query_and_gets_its_key(fake, ending):
    ask(fake.url.replace("/v1", f"/openai/deployments/d1{ending}?api-version=2024-10-21"))
    [request] = fake.requests
    assert request["path"] == "/openai/deployments/d1/chat/completions?api-version=2024-10-21"
    assert request["headers"]["api-key"] == "test-key"


@pytest.mark.parametrize(
    "url", ["127.0.0.1/v1", "ftp://127.0.0.1/v1", "http://127.0.0.1:x/v1", "http://127.0.0.1:99999/v1"]
)
def test_a_malformed_address_needs_set_up(url):
    with pytest.raises(NeedsSetup, match="base URL"):
        ask(url)
