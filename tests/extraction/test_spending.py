"""What counts towards the daily cap when a call gets no usable reply."""

import socket

import pytest

from core.spending import spent_today
from tests.fake_model import Answer
from tests.people import settle


@pytest.fixture
def spent(admin, model):
    def after_a_run():
        admin.say("Always use pnpm here.")
        settle()
        return spent_today(admin.actor.project)

    admin.start_extracting()
    return after_a_run


def hang_up(request):
    raise ConnectionResetError


def test_a_call_whose_reply_is_lost_counts_at_its_estimate(spent, model):
    model.server.handle_error = lambda *_: None
    model.script = [hang_up]
    lost = spent()
    assert lost > len(model.prompts[0]) // 4
    assert spent() == lost + 120


def test_a_call_that_the_endpoint_turns_down_costs_nothing(spent, model):
    model.script = [Answer("Overloaded.", status=503)]
    assert spent() == 0 and len(model.requests) == 1


def test_a_call_that_is_never_sent_costs_nothing(spent, settings):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        settings.LLM_BASE_URL = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        assert spent() == 0
