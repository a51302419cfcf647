import pytest

from tests.embedding_model import real_embed


@pytest.fixture
def embed():
    return real_embed()
