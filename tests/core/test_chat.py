import json
import threading

import pytest

from core.llm.chat import Chat
from core.llm.failures import BadOutput, Busy, CutOff, Refused
from core.llm.model import ChatModel
from tests.fake_model import Answer, FakeModel
from tests.real_server import free_port

FENCED = {"items": [{"content": 'Run:\n```json\n{"a": 1}\n```\nthen </think> stop'}]}


@pytest.fixture
def fake():
    with FakeModel() as running:
        yield running


def ask(model):
    return Chat(model).ask("Say.", "Now.", schema={"type": "object"}, max_tokens=50, parse=dict)


def model_at(fake, **fields):
    return ChatModel(fake.url, "the-own-key", "scripted", **fields)


@pytest.mark.parametrize(
    "wrapping",
    [
        "%s",
        "```json\n%s\n```",
        "Here it is:\n%s\nHope that helps {ok}",
        '<think>Maybe {"items": []}?</think>\n%s',
        'Maybe {"items": [ and so on?\n</think>\n%s',
        '<thought>Maybe {"items": []}</thought>%s',
        '<|channel>thought\nThe shape is {"items": [{"quote": ""}]}.\n<channel|>%s',
        '<|channel|>analysis<|message|>{"items": []}<|end|><|start|>assistant<|channel|>final<|message|>%s',
        '[THINK]{"items": []}[/THINK]%s',
        '<pondering>{"items": [{"content": "draft"}]}</pondering>%s',
        'Draft:\n```json\n{"items": [...]}\n```\nFinal answer:\n```json\n%s\n```',
        '```json\n{"items": []}\n```\nOn reflection the answer is %s.',
        '%s\nHad there been none, I would have said {"items": []}.',
        '%s\n\nIf there were no rule, the reply would be:\n```json\n{"items": []}\n```',
        '%s\n<reflection>{"items": []}</reflection>',
    ],
)
def test_json_is_read_whatever_surrounds_it(fake, wrapping):
    fake.script = [wrapping % json.dumps(FENCED)]
    assert ask(model_at(fake)) == FENCED


def test_an_empty_final_answer_wins_over_a_draft(fake):
    fake.script = ['{"items": ["draft"]}\nBut that is no rule. My final answer is {"items": []}.']
    assert ask(model_at(fake)) == {"items": []}


@pytest.mark.parametrize(
    "message",
    [
        {"content": '<think>Perhaps {"items": []}'},
        {"content": '<think>{"items": []}</think>'},
        {"content": '{"items": []}\nFinal answer:\n{"items": [{"quote": "whole"}, {"quote": "ha'},
        {"content": '{"items": []}\nNo, I will write {"items": [{"quote": "ha'},
        {"content": '{"items": [{"quote": bare}, {"quote": "whole"}]}'},
        {"content": "", "reasoning_content": 'I could say {"items": []}, but there is a rule'},
        {"content": '{"": ' * 100_000},
        {"content": '{"}\n' * 100_000},
    ],
)
def test_a_draft_or_a_fragment_is_no_answer(fake, message):
    fake.respond = Answer(fields={"choices": [{"message": message, "finish_reason": "stop"}]})
    with pytest.raises(BadOutput, match="not JSON"):
        ask(model_at(fake))


def test_nonsense_is_asked_for_once_more_and_then_fails(fake):
    fake.respond = "I cannot help with that."
    with pytest.raises(BadOutput, match="not JSON"):
        ask(model_at(fake))
    assert len(fake.requests) == 2


def test_a_cut_off_reply_gives_its_whole_values(fake):
    fake.respond = Answer('{"items": [{"quote": "whole"}, {"quote": "ha', finish_reason="length")
    with pytest.raises(CutOff) as cut:
        ask(model_at(fake))
    assert cut.value.partial["items"] == [{"quote": "whole"}, {}]


def test_refused_options_are_left_out_and_remembered(fake):
    fake.script = [
        Answer("Unsupported value: 'temperature' does not support 0", 400),
        Answer("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", 400),
        Answer("'response_format' of type 'json_schema' is not supported with this model", 400),
    ]
    model = model_at(fake)
    ask(model)
    ask(model)
    assert len(fake.requests) == 5
    last = fake.requests[-1]
    assert {"temperature", "max_tokens"}.isdisjoint(last) and "max_completion_tokens" in last
    assert last["response_format"] == {"type": "json_object"}
    assert "json" in fake.prompts[-1]


def test_a_rate_limit_that_mentions_billing_is_still_only_a_rate_limit(fake):
    message = "Rate limit reached on tokens per minute. Need more? Upgrade under settings/billing"
    fake.respond = Answer(message, 429, headers={"Retry-After": "7"})
    with pytest.raises(Busy) as raised:
        ask(model_at(fake))
    assert raised.value.retry_after == 7


def test_a_model_that_is_down_is_named():
    port = free_port()
    with pytest.raises(Busy, match=f"127.0.0.1:{port}"):
        ask(ChatModel(f"http://127.0.0.1:{port}/v1", "", "scripted"))


def test_a_hang_ends_at_the_timeout(fake):
    released = threading.Event()
    fake.respond = lambda request: released.wait(5) and {}
    with pytest.raises(Busy, match="did not answer"):
        ask(model_at(fake, timeout_seconds=0.1))
    released.set()


def test_stray_openai_variables_are_not_sent(fake, monkeypatch):
    for name in ("API_KEY", "ORG_ID", "PROJECT_ID", "ADMIN_KEY"):
        monkeypatch.setenv(f"OPENAI_{name}", "stray")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: stray")
    ask(ChatModel(fake.url, "", "scripted"))
    assert "stray" not in str(fake.requests)


@pytest.mark.parametrize(
    "choice",
    [
        {"message": {"content": None, "refusal": "I cannot help with that."}, "finish_reason": "stop"},
        {"message": {"content": ""}, "finish_reason": "content_filter"},
    ],
)
def test_a_model_that_declines_is_not_paid_to_decline_again(fake, choice):
    fake.script = [Answer(fields={"choices": [choice]})]
    with pytest.raises(Refused, match="declined"):
        ask(model_at(fake))
    assert len(fake.requests) == 1


def test_the_provider_is_told_not_to_store_the_request_unless_it_has_no_such_option(fake):
    fake.script = [Answer('Invalid JSON payload received. Unknown name "store": Cannot find field.', 400)]
    ask(model_at(fake))
    assert [request.get("store") for request in fake.requests] == [False, None]
