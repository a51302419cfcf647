"""Reading what another server sends, which may be endless or never finish."""

import time
from collections.abc import Iterable

from core.errors import TooLarge, Unavailable


def read_within(chunks: Iterable[bytes], largest: int, seconds: float) -> bytes:
    """A client's own timeout starts again with every byte."""
    content, deadline = bytearray(), time.monotonic() + seconds
    for chunk in chunks:
        content += chunk
        if len(content) > largest:
            raise TooLarge(f"It is larger than {largest // 2**20} MiB.")
        if time.monotonic() > deadline:
            raise Unavailable(f"It was still arriving after {seconds:g} s.")
    return bytes(content)
