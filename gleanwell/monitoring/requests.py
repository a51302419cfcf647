"""Counts, times and logs each request by its route. Its address may hold a search or a secret."""

import logging
import time
from http import HTTPMethod
from typing import Any

from core.monitoring import meters

logger = logging.getLogger(__name__)

UNROUTED = "other"


class Observed:
    """The application names the route in `scope["route"]`."""

    def __init__(self, application: Any) -> None:
        self.application = application

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        started, status = time.perf_counter(), 500

        async def watch(message: Any) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.application(scope, receive, watch)
        finally:
            _note(scope, status, time.perf_counter() - started)


def _note(scope: Any, status: int, seconds: float) -> None:
    route = scope.get("route", UNROUTED)
    method = scope["method"] if scope["method"] in HTTPMethod.__members__ else UNROUTED
    meters.REQUESTS.labels(route, method, status).inc()
    meters.REQUEST_SECONDS.labels(route).observe(seconds)
    facts = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
    logger.info("Request", extra={"facts": facts | {"client": scope["client"][0]}})
