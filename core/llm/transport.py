"""One POST to a model's endpoint, with a deadline for the whole exchange and a limit on the reply's size."""

import asyncio
import json
import os
import threading
from collections.abc import Mapping
from contextlib import aclosing
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import httpx2

from core.llm.failures import Busy, ModelFailure, NeedsSetup, Refused, Unreachable

if TYPE_CHECKING:
    import openai

_starting = threading.Lock()


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    # The JSON value, or the text if it is not JSON.
    body: Any


def post(base_url: str, path: str, api_key: str, body: Any, *, seconds: float, largest: int) -> Response:
    """`largest` counts bytes after decompression. Redirects are not followed, as the body is private."""
    import openai

    try:
        url = _address(base_url, path)
        # The typed methods spend longer checking a request than a fast endpoint takes to answer it.
        call = _client(largest).post(
            str(url),
            content=json.dumps(body).encode(),
            cast_to=httpx2.Response,
            options={"headers": {"Authorization": openai.omit, **_headers(url, api_key)}},
        )
        response = asyncio.run_coroutine_threadsafe(asyncio.wait_for(call, seconds), _loop()).result()
    except openai.APIStatusError as error:
        response = error.response
    except TimeoutError:
        raise Busy(f"The model did not answer within {seconds:g} s.") from None
    except (openai.APIConnectionError, httpx2.InvalidURL, UnicodeError) as error:
        raise _failure(error.__cause__ or error, base_url) from None
    text = response.content.decode("utf-8-sig", "replace")
    return Response(response.status_code, response.headers, json_or_text(text))


def json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _address(base_url: str, path: str) -> httpx2.URL:
    """Azure's portal gives the whole address, with the path and a query."""
    url = httpx2.URL(base_url.strip())
    if url.is_relative_url or (url.port or 0) > 65535:
        raise httpx2.InvalidURL("No such address.")
    return url.copy_with(path=url.path.rstrip("/").removesuffix(path) + path)


def _headers(url: httpx2.URL, api_key: str) -> dict[str, str]:
    headers = {"Content-Type": "application/json", "Accept": "application/json"}
    if api_key := api_key.strip():
        headers["Authorization"] = f"Bearer {api_key}"
        # Azure's versioned API has a header of its own for keys.
        if "api-version" in url.params:
            headers["api-key"] = api_key
    return headers


def _failure(error: BaseException, base_url: str) -> ModelFailure:
    if isinstance(error, ModelFailure):
        return error
    if isinstance(
        error, httpx2.InvalidURL | httpx2.UnsupportedProtocol | httpx2.LocalProtocolError | UnicodeError
    ):
        return NeedsSetup("Its base URL must look like https://host/v1, and its key must be one word.")
    host = httpx2.URL(base_url.strip()).netloc.decode()
    if isinstance(error, httpx2.ConnectError):
        return Unreachable(f"Could not connect to the model at {host}.")
    return Busy(f"The reply from {host} broke off ({type(error).__name__}).")


class _LimitedClient(httpx2.AsyncClient):
    """The openai library would read a reply of any size."""

    def __init__(self, largest: int) -> None:
        super().__init__(limits=httpx2.Limits(max_connections=None))
        self.largest = largest

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        response, content = await super().send(request, stream=True), bytearray()
        async with aclosing(response):
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > self.largest:
                    raise Refused(f"The model's reply is larger than {self.largest // 2**20} MiB.")
        response.headers.pop("Content-Encoding", None)
        return httpx2.Response(
            response.status_code, headers=response.headers, content=bytes(content), request=request
        )


@cache
def _client(largest: int) -> "openai.AsyncOpenAI":
    """Each request brings its own address and key."""
    import openai

    # The library would send what it finds in these to whichever endpoint it is given.
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY", "OPENAI_CUSTOM_HEADERS"):
        os.environ.pop(name, None)
    return openai.AsyncOpenAI(
        api_key="none", timeout=None, max_retries=0, http_client=_LimitedClient(largest)
    )


def _loop() -> asyncio.AbstractEventLoop:
    """Calls are asynchronous, because a blocking client's timeout starts again with every byte."""
    with _starting:
        return _started_loop()


@cache
def _started_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="model calls", daemon=True).start()
    return loop
