from itertools import repeat

import pytest

from core.downloads import read_within
from core.errors import TooLarge, Unavailable


def test_an_endless_download_ends_by_its_size_or_by_its_time():
    assert read_within([b"a", b"b"], 2, 60) == b"ab"
    with pytest.raises(TooLarge):
        read_within(repeat(b"a"), 2, 60)
    with pytest.raises(Unavailable):
        read_within(repeat(b""), 2, 0)
