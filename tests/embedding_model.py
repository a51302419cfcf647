import pytest

from core.embeddings.fetching import fetch
from core.embeddings.local import SMALL
from core.errors import Unavailable


def real_embed():
    """The real small model's function, or a skip."""
    try:
        fetch(SMALL)
    except Unavailable as error:
        pytest.skip(error.detail)
    return SMALL.embed
