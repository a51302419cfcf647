import pytest

from core import embeddings
from core.errors import Unavailable


def real_embed():
    """The real model's function, or a skip."""
    try:
        embeddings.embed(["ready"])
    except Unavailable as error:
        pytest.skip(error.detail)
    return embeddings.embed
