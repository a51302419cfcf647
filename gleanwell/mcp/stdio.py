"""MCP over stdio. The server answers each tool, and this adds what only the checkout knows."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import anyio
from mcp.server.stdio import stdio_server

from core.errors import Problem
from core.marks import AGENT_HEADER
from gleanwell.checkout.files import Repository
from gleanwell.checkout.git import git
from gleanwell.cli.client import Client
from gleanwell.cli.credentials import Target
from gleanwell.mcp.server import Context, build_server, client_name
from memory import uris


class Bridge:
    def __init__(self, find_target: Callable[[], Target], root: Path) -> None:
        self.find_target, self.root = find_target, root
        self.client: Client | None = None

    async def answer(self, context: Context, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        return await anyio.to_thread.run_sync(self._forward, client_name(context), name, arguments)

    def _forward(self, agent: str, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        # Looked up each time, as the server may start, or move, while the agent runs.
        target = self.find_target()
        if not self.client or self.client.target != target:
            self.client = Client(target, attempts=2)
        body: dict[str, Any] = {"arguments": arguments}
        repository = Repository(self.root)
        if name == "propose":
            place = {
                "branch": ("branch", "--show-current"),
                "commit": ("rev-parse", "--verify", "-q", "HEAD"),
            }
            arguments |= {key: arguments.get(key) or git(self.root, *asked) for key, asked in place.items()}
        for key in ("files", "read"):
            _make_relative(repository, arguments.get(key))
        for entry in _entries(arguments.get("items")):
            _make_relative(repository, entry.get("refs"))
        refusals = []
        if name == "resources" and (entries := _entries(arguments.get("save"))):
            body["repository"] = repository.name
            refusals = [refusal for entry in entries if (refusal := _read_file(repository, entry))]
        reply = self.client.request("POST", f"tools/{name}", json=body, headers={AGENT_HEADER: agent}).json()
        first, _, rest = reply["text"].partition("\n")
        return "\n".join([first, *refusals, rest]), reply["is_error"]


def serve(find_target: Callable[[], Target], root: Path) -> None:
    server = build_server(Bridge(find_target, root).answer)

    async def run() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(run)


def _entries(given: Any) -> list[dict[str, Any]]:
    """Whatever is malformed goes on as it is, and the server says what is wrong with it."""
    return [entry for entry in given if isinstance(entry, dict)] if isinstance(given, list) else []


def _make_relative(repository: Repository, paths: Any) -> None:
    if isinstance(paths, list):
        paths[:] = [repository.relative(one) if isinstance(one, str) else one for one in paths]


def _read_file(repository: Repository, entry: dict[str, Any]) -> str:
    """A file's snapshot is what the disk holds, whatever the agent sent. Returns why there is none."""
    if not isinstance(uri := entry.get("uri"), str) or uris.kind_of(uri.strip()) != uris.Kind.FILE:
        return ""
    entry |= {"uri": repository.relative(uri), "snapshot": None, "hash": None}
    try:
        uris.checked(entry["uri"])
    except Problem:
        return ""  # The server refuses the entry, and says why.
    try:
        entry |= repository.sighting(entry["uri"])
    except Problem as problem:
        return f"No snapshot: {problem.detail}"
    return ""
