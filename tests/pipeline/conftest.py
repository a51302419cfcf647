import pytest

from core.llm.chat import Chat
from core.llm.model import ChatModel, embedded_model
from tests.fake_model import FakeModel


@pytest.fixture
def model():
    with FakeModel() as model:
        yield model


@pytest.fixture
def chat(model):
    return Chat(ChatModel(model.url, "", "large"))


@pytest.fixture
def small_chat(model):
    return Chat(embedded_model(model.url, "", "small"))
