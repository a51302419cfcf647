"""What each provider's errors mean, and what then becomes of the work."""

from dataclasses import replace

import pytest

from core import jobs
from core.llm.chat import Chat, ask_for_a_sign
from core.llm.failures import ModelFailure, NeedsSetup, Overflow
from core.llm.model import ChatModel
from core.models import EndpointHealth
from tests.fake_model import Answer, FakeModel
from tests.knowledge import make_administrator
from tests.people import settle
from tests.providers.table import MEANINGS, PROVIDERS, raw

ERRORS = {
    f"{name}: {situation}": (answer, MEANINGS[situation.partition(",")[0]])
    for name, provider in PROVIDERS.items()
    for situation, answer in provider.errors.items()
}


@pytest.fixture(scope="module")
def fake():
    with FakeModel() as running:
        yield running


def failure_at(fake, answer, question="Now."):
    fake.respond = answer
    with pytest.raises(ModelFailure) as raised:
        Chat(ChatModel(fake.url, "test-key", "m")).ask("Say.", question, schema={}, max_tokens=50, parse=dict)
    return raised.value


def state_of(person):
    return person.list("goals")[0]["extractor_status"]


def runs_of(person):
    return sorted(run["status"] for run in person.list("runs"))


def try_again():
    EndpointHealth.objects.update(retry_at=None)
    jobs.wake()
    settle()


@pytest.mark.parametrize("case", ERRORS)
def test_each_error_is_typed_by_its_remedy_and_shows_nothing_private(fake, case):
    answer, meaning = ERRORS[case]
    failure = failure_at(fake, answer)
    assert type(failure) is meaning
    assert not any(text in str(failure) for text in ("test-key", "zanzibar", "{"))


@pytest.mark.parametrize(
    ("name", "seconds"), [("OpenAI", 0.82), ("Azure", 7), ("Gemini", 17.3), ("Groq", 1123.2)]
)
def test_a_wait_that_is_given_only_in_words_is_kept(fake, name, seconds):
    assert failure_at(fake, PROVIDERS[name].errors["rate limit"]).retry_after == pytest.approx(seconds)


@pytest.mark.parametrize(
    "answer",
    [
        raw(400, "Odd trouble"),
        raw(400, ["Odd trouble"]),
        raw(400, {"errors": [{"title": "Odd trouble"}]}),
        raw(400, {"fault": {"faultstring": "Odd trouble"}}),
        raw(422, {"message": {"detail": [{"msg": "Odd trouble", "input": "zanzibar"}]}}),
        raw(400, {"error": {"message": '{"error": {"message": "Odd trouble"}}'}}),
        raw(400, {"error": "Odd trouble \x00\ud800 with ghp_" + "a1B2c3" * 6}),
        raw(200, {"error": {"code": [400], "message": "Odd trouble"}}),
        Answer(status=400, body=b"Odd trouble \xff"),
        Answer(status=400, body=b"Odd trouble " + b"[" * 100_000),
        Answer(status=502, body=b"<html><head><title>Odd trouble</title><style>zanzibar</style>"),
    ],
)
def test_the_words_of_any_other_error_are_shown(fake, answer):
    reason = str(failure_at(fake, answer))
    assert "Odd trouble" in reason and len(reason.encode()) < 400
    assert not any(text in reason for text in ("a1B2c3", "zanzibar", "\x00"))


@pytest.mark.parametrize(
    "words",
    [
        # Together and Hugging Face's server, Alibaba, and a common wording of gateways.
        "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8193. Given: 9000 `inputs` tokens",
        "Input validation error: `inputs` must have less than 4096 tokens. Given: 6120",
        "Range of input length should be [1, 30720]",
        "Prompt exceeds max length",
    ],
)
def test_an_overflow_is_known_without_the_word_context(fake, words):
    assert isinstance(failure_at(fake, Answer(words, 400)), Overflow)


def test_a_one_letter_key_garbles_no_error(fake):
    fake.respond = PROVIDERS["llama.cpp"].too_long
    with pytest.raises(Overflow, match="exceeds the available context"):
        ask_for_a_sign(ChatModel(fake.url, "x", "m"))


def test_a_spent_account_is_no_rate_limit_even_with_a_time_to_retry(fake):
    answer = replace(PROVIDERS["OpenAI"].errors["spent"], headers={"Retry-After": "1"})
    assert isinstance(failure_at(fake, answer), NeedsSetup)


@pytest.mark.slow
def test_a_long_run_that_gets_one_call_between_rate_limits_is_finished(admin, model):
    model.script = [model.respond, PROVIDERS["Mistral"].errors["rate limit"]] * 8
    admin.start_extracting()
    admin.say(" ".join(f"Always test build {number}." for number in range(9)))
    for _ in range(9):
        try_again()
    assert runs_of(admin) == ["produced"] and not model.script


@pytest.mark.slow
def test_a_conversation_that_an_error_repeats_is_not_taken_for_the_errors_own_words(admin, model):
    model.script = [lambda request: Answer(f"Cannot take: {request['messages'][-1]['content']}", 400)]
    admin.start_extracting()
    admin.say("The store said: invalid API key, insufficient credit, temperature.")
    settle()
    assert (runs_of(admin), state_of(admin), len(model.requests)) == (["failed"], "ready", 2)


def test_an_option_is_kept_if_leaving_it_out_did_not_help(admin, model):
    model.script = [Answer("Could not store the request", 500)] * 2
    admin.start_extracting()
    admin.say("Always use pnpm.")
    settle()
    try_again()
    assert runs_of(admin) == ["produced"] and model.requests[-1]["store"] is False


@pytest.mark.parametrize(
    "answer",
    [
        PROVIDERS["Gemini"].errors["wrong key"],
        PROVIDERS["Anthropic"].errors["spent"],
        Answer(status=403, body=b"Nein"),
        Answer("Ungültiger Schlüssel", 400),
        Answer(body=b"<html>Sign in</html>"),
        Answer(status=308, headers={"Location": "/elsewhere"}, body=b""),
    ],
)
def test_work_waits_for_set_up_and_resumes_when_it_is_mended(admin, model, answer):
    extract, model.respond = model.respond, answer
    admin.start_extracting()
    admin.say("Always use pnpm.")
    for _ in range(2):
        try_again()
        assert (runs_of(admin), state_of(admin)) == (["waiting"], "extractor_unavailable")
    assert admin.get("settings")["tokens_spent_today"] == 0
    model.respond = extract
    try_again()
    assert (runs_of(admin), state_of(admin)) == (["produced"], "ready")


@pytest.mark.parametrize(
    "answer",
    [
        PROVIDERS["OpenRouter"].errors["filter"],
        Answer(status=403, body=b"<h1>Blocked</h1>"),
        Answer("No", 400),
    ],
)
def test_requests_that_are_refused_for_their_text_fail_alone(admin, model, answer):
    extract = model.respond
    model.respond = lambda request: answer if "poison" in str(request) else extract(request)
    admin.start_extracting()
    for number in range(4):
        admin.say(f"Some poison, dose {number}.")
    settle()
    assert (runs_of(admin), state_of(admin)) == (["failed"] * 4, "ready")


def test_a_refused_part_of_a_conversation_costs_only_that_part(admin, model):
    extract, flagged = model.respond, PROVIDERS["Azure"].errors["filter"]
    model.respond = lambda request: flagged if "poison" in str(request) else extract(request)
    admin.start_extracting()
    admin.say("Some poison. " + "It went through. " * 1500 + "Always use pnpm.")
    settle()
    assert runs_of(admin) == ["partial"] and len(admin.list("items")) == 1


def test_a_model_that_failed_its_test_is_not_ready_until_it_answers(admin, model):
    make_administrator(admin)
    admin.start_extracting()
    model.script = [Answer("Odd trouble", 400)]
    assert "Odd trouble" in admin.page("settings/models/default", {})
    assert state_of(admin) == "extractor_unavailable"
    admin.page("settings/models/default", {})
    assert state_of(admin) == "ready"


def test_what_a_failed_reply_cost_is_counted(admin, model):
    model.respond = Answer('{"items": []}', finish_reason="error")
    admin.start_extracting()
    admin.say("Always use pnpm.")
    settle()
    assert (runs_of(admin), admin.get("settings")["tokens_spent_today"]) == (["waiting"], 120)
