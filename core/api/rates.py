"""The rate limit on each token and webhook. It counts in memory, so that reading causes no write."""

import threading
from time import monotonic

from cachetools import LRUCache
from django.conf import settings

from core.errors import Problem

# For each sender, a token bucket: the requests that it had left, and when.
_buckets: LRUCache[object, tuple[float, float]] = LRUCache(100_000)
_lock = threading.Lock()


class TooManyRequests(Problem):
    status = 429
    code = "too_many_requests"


def count_request(sender: object) -> None:
    """A minute's worth may come at once."""
    limit = settings.REQUESTS_PER_MINUTE
    with _lock:
        now = monotonic()
        left, then = _buckets.get(sender, (limit, now))
        left = min(limit, left + (now - then) * limit / 60)
        if left < 1:
            raise TooManyRequests(
                f"One token or webhook may send {limit:,} requests a minute. Wait a moment, then send this again."
            )
        _buckets[sender] = left - 1, now
