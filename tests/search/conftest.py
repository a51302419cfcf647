import pytest

from core import embeddings
from core.errors import Unavailable


@pytest.fixture
def embed():
    """The real model."""
    try:
        embeddings.embed(["ready"])
    except Unavailable as error:
        pytest.skip(error.detail)
    return embeddings.embed
