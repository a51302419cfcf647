"""MCP over streamable HTTP. The SDK is slow to import, so the first request with a good token does that."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from typing import Any, TypeVar

from django.conf import settings
from django.db import DatabaseError, OperationalError, close_old_connections
from django.http.request import split_domain_port, validate_host
from django.utils.datastructures import CaseInsensitiveMapping

from core.access import Actor
from core.api.authentication import require_actor
from core.api.problems import as_problem, response_to
from core.errors import Forbidden, Invalid, Problem
from gleanwell.mcp import answers
from gleanwell.mcp.replies import Reply

logger = logging.getLogger(__name__)

T = TypeVar("T")

PATH = "/mcp"
LARGEST_REQUEST = 32 * 2**20
_threads = ThreadPoolExecutor(4, "mcp")


class Endpoint:
    def __init__(self) -> None:
        self.starting = asyncio.Lock()
        self.manager: Any = None
        self.running: asyncio.Task[None] | None = None

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        """Stateless, so that each request is checked, and a revoked token stops working at once."""
        headers = CaseInsensitiveMapping(
            {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        )
        try:
            actor = await _in_thread(lambda: _authenticate(headers))
        except Problem as problem:
            await _refuse(send, problem)
            return
        if not self.manager:
            await self._start()
        await self.manager.handle_request({**scope, "actor": actor}, receive, send)

    async def _start(self) -> None:
        async with self.starting:
            if self.manager:
                return
            # In a thread, so that other requests go on meanwhile.
            await asyncio.to_thread(import_module, "gleanwell.mcp.server")
            from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

            from gleanwell.mcp.server import build_server

            manager = StreamableHTTPSessionManager(
                build_server(_answer),
                json_response=True,
                stateless=True,
                max_request_body_size=LARGEST_REQUEST,
            )
            ready = asyncio.Event()

            async def run() -> None:
                async with manager.run():
                    ready.set()
                    await asyncio.Event().wait()

            self.running = asyncio.create_task(run())
            await ready.wait()
            self.manager = manager


def _authenticate(headers: Mapping[str, str]) -> Actor:
    # The protocol asks for this, against pages that have a browser call a server on loopback.
    domain, _ = split_domain_port(headers.get("Origin", "").partition("://")[2])
    if "Origin" in headers and not validate_host(domain, settings.ALLOWED_HOSTS):
        raise Forbidden("The request's Origin is not one of this server's addresses.")
    if not validate_host(split_domain_port(headers.get("Host", ""))[0], settings.ALLOWED_HOSTS):
        raise Invalid("If this server has a new address, add its host name to GLEANWELL_ALLOWED_HOSTS.")
    return require_actor(headers)


async def _answer(context: Any, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
    from gleanwell.mcp.server import client_name

    actor: Actor = context.request.scope["actor"]
    actor = replace(actor, agent=actor.agent or client_name(context))
    reply = await _in_thread(lambda: answers.answer(actor, name, arguments))
    if reply.served or reply.missed:
        # Once the reply is on its way.
        asyncio.get_running_loop().call_later(0.005, _threads.submit, _record, actor, reply)
    return reply.text, reply.is_error


def _record(actor: Actor, reply: Reply) -> None:
    try:
        reply.record(actor)
    except DatabaseError as error:
        logger.error("Could not record what was served: %s", error)
    finally:
        close_old_connections()


async def _in_thread(work: Callable[[], T]) -> T:
    def run() -> T:
        try:
            return work()
        except OperationalError as error:
            raise as_problem(error) from None
        finally:
            close_old_connections()

    return await asyncio.get_running_loop().run_in_executor(_threads, run)


async def _refuse(send: Any, problem: Problem) -> None:
    response = response_to(problem)
    headers = [(name.encode(), value.encode()) for name, value in response.items()]
    await send({"type": "http.response.start", "status": problem.status, "headers": headers})
    await send({"type": "http.response.body", "body": response.content})
