"""One POST to a model's endpoint, with a deadline for the whole exchange and a limit on the reply's size."""

import asyncio
import json
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import httpx2

from core.llm.failures import Busy, NeedsSetup, Refused, Unreachable


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    # The JSON value, or the text if it is not JSON.
    body: Any


def post(base_url: str, path: str, api_key: str, body: Any, *, seconds: float, largest: int) -> Response:
    """`largest` counts bytes after decompression. Redirects are not followed, as the body is private."""
    loop, client = _connections()
    try:
        url = _address(base_url, path)
        request = client.build_request(
            "POST", url, content=json.dumps(body), headers=_headers(url, api_key), timeout=None
        )
        exchange = asyncio.wait_for(_exchange(client, request, largest), seconds)
        response, content = asyncio.run_coroutine_threadsafe(exchange, loop).result()
    except TimeoutError:
        raise Busy(f"The model did not answer within {seconds:g} s.") from None
    except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, httpx2.LocalProtocolError, UnicodeError):
        raise NeedsSetup(
            "Its base URL must look like https://host/v1, and its key must be one word."
        ) from None
    except httpx2.ConnectError:
        raise Unreachable(f"Could not connect to the model at {url.netloc.decode()}.") from None
    except httpx2.HTTPError as error:
        raise Busy(f"The reply from {url.netloc.decode()} broke off ({type(error).__name__}).") from None
    return Response(
        response.status_code, response.headers, json_or_text(content.decode("utf-8-sig", "replace"))
    )


def json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _address(base_url: str, path: str) -> httpx2.URL:
    """Azure's portal gives the whole address, with the path and a query."""
    url = httpx2.URL(base_url.strip())
    if (url.port or 0) > 65535:
        raise httpx2.InvalidURL("No such port.")
    return url.copy_with(path=url.path.rstrip("/").removesuffix(path) + path)


def _headers(url: httpx2.URL, api_key: str) -> dict[str, str]:
    headers = {"Content-Type": "application/json", "Accept": "application/json"}
    if api_key := api_key.strip():
        headers["Authorization"] = f"Bearer {api_key}"
        # Azure's versioned API has a header of its own for keys.
        if "api-version" in url.params:
            headers["api-key"] = api_key
    return headers


async def _exchange(
    client: httpx2.AsyncClient, request: httpx2.Request, largest: int
) -> tuple[httpx2.Response, bytearray]:
    response, content = await client.send(request, stream=True), bytearray()
    try:
        async for chunk in response.aiter_bytes():
            content += chunk
            if len(content) > largest:
                raise Refused(f"The model's reply is larger than {largest // 2**20} MiB.")
    finally:
        await response.aclose()
    return response, content


@cache
def _connections() -> tuple[asyncio.AbstractEventLoop, httpx2.AsyncClient]:
    """Asynchronous, because a blocking client's timeout starts again with every byte and cannot be cut short."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="model calls", daemon=True).start()
    return loop, httpx2.AsyncClient(limits=httpx2.Limits(max_connections=None))
