"""A search through MCP beside the REST call, a batch of proposals, and reading commands out of traces.

python -m benchmarks.agent_memory CORPUS_FOLDER SERVER_FOLDER ITEMS
"""

import asyncio
import json
import sys
import time
import uuid
from pathlib import Path

import httpx2
import numpy as np
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from benchmarks.search_corpus import load
from benchmarks.seeding import seeded_server
from tests.real_server import COMMAND, Server, eventually

QUERIES, CONVERSATIONS, CALLS = 200, 1000, 10


async def compare(server: Server, token: str, queries: list[str]) -> None:
    environment = server.env | {"GLEANWELL_URL": server.url, "GLEANWELL_TOKEN": token}
    async with (
        httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=120
        ) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as over_http,
        Client(StdioServerParameters(command=COMMAND, args=["mcp"], env=environment)) as over_stdio,
    ):

        async def rest(query: str) -> None:
            assert (
                "results"
                in (await http.get(f"{server.url}/api/v1/search", params={"q": query, "limit": 10})).json()
            )

        def through(client: Client):
            async def search(query: str) -> None:
                assert not (
                    await client.call_tool("search_knowledge", {"query": query, "limit": 10})
                ).is_error

            return search

        sides = {"REST": rest, "MCP over HTTP": through(over_http), "MCP over stdio": through(over_stdio)}
        times: dict[str, list[float]] = {name: [] for name in sides}
        # In turns, so that all meet the same load. The first round only warms them.
        for start in [0, *range(0, len(queries), 20)]:
            for name, search in sides.items():
                for query in queries[start : start + 20]:
                    started = time.perf_counter()
                    await search(query)
                    times[name].append(time.perf_counter() - started)
        for name, taken in times.items():
            middle, high = np.percentile(taken[20:], [50, 95]) * 1000
            ratio = middle / 1000 / np.median(times["REST"][20:])
            print(f"{name}: p50 {middle:.1f} ms, p95 {high:.1f} ms, {ratio:.2f} times REST")

        calls = {
            "get_briefing": {"task": queries[0]},
            "list_stale": {},
            "tags": {},
            "resources": {},
            "commands": {"query": "what ran the integration tests?"},
            "propose": {"items": [{"content": f"Service {uuid.uuid4()} has port {n}."} for n in range(100)]},
        }
        for name, arguments in calls.items():
            started = time.perf_counter()
            assert not (await over_http.call_tool(name, arguments)).is_error
            print(f"{name}: {(time.perf_counter() - started) * 1000:.0f} ms")


def derive() -> None:
    from core.access import actor_for_token
    from core.actions.tokens import grant_token
    from core.speakers import Kind, Speaker
    from memory.actions.deriving import derive_commands
    from traces.actions.writer import writing
    from traces.shapes import ParsedMessage

    actor = actor_for_token(grant_token(f"history-{uuid.uuid4().hex[:8]}", "owner", "admin"))
    with writing(actor.project, actor.user) as writer:
        drafts = writer.open(map(str, range(CONVERSATIONS))).values()
        for draft in drafts:
            for n in range(CALLS):
                draft.messages += [
                    ParsedMessage(
                        Speaker.AGENT, f"Bash\ncommand: pytest -k case{n}", Kind.TOOL_CALL, f"c{n}"
                    ),
                    ParsedMessage(Speaker.TOOL, json.dumps(["passed"] * 100), Kind.TOOL_RESULT, f"r{n}"),
                ]
        writer.save(drafts)
    started = time.process_time()
    eventually(lambda: derive_commands() or actor.project.commands.count() == CONVERSATIONS * CALLS)
    print(f"Read {CONVERSATIONS * CALLS:,} commands in {time.process_time() - started:.1f} s of CPU")


def main(corpus: Path, folder: Path, items: int) -> None:
    texts, vectors, queries, _ = load(corpus)
    texts = texts[:items]
    with seeded_server(folder, texts, vectors) as (server, token):
        derive()
        print(f"{len(texts):,} items")
        asyncio.run(compare(server.start(), token, queries[:QUERIES]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
