"""The web application.

Every view is synchronous, so Django runs on a pool of threads that keep their database connections.
Django's own ASGI handler would open a connection per request, and read any body before checking its size.
"""

import gc
from collections.abc import Iterable
from io import BytesIO
from typing import Any

from a2wsgi import WSGIMiddleware
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler

from gleanwell.management import start_django

# Ingestion makes many small objects. At Python's default of 700, collecting takes a fifth of its time.
gc.set_threshold(50_000)
start_django()

from gleanwell.mcp import http as mcp  # noqa: E402  (it needs Django started)
from gleanwell.monitoring.requests import Observed  # noqa: E402
from gleanwell.proxy import BehindProxy  # noqa: E402

django_application = WSGIHandler()


def with_known_length(environ: Any, start_response: Any) -> Iterable[bytes]:
    """Some OpenTelemetry exporters send chunked bodies, which Django would take for empty."""
    if "HTTP_TRANSFER_ENCODING" in environ:
        body = environ["wsgi.input"].read(settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)
        environ.update({"wsgi.input": BytesIO(body), "CONTENT_LENGTH": str(len(body))})
    return django_application(environ, start_response)


site = WSGIMiddleware(with_known_length, workers=16)
mcp_endpoint = mcp.Endpoint()


async def route(scope: Any, receive: Any, send: Any) -> None:
    if scope["path"].rstrip("/") == mcp.PATH:
        scope["route"] = mcp.PATH
        await mcp_endpoint(scope, receive, send)
    else:
        await site(scope, receive, send)


application = BehindProxy(Observed(route))
