"""The tools of tests/routes.txt again, at /mcp and with the SDK's own client."""

import asyncio

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from gleanwell.mcp.http import Endpoint
from gleanwell.mcp.tools import TOOLS
from tests.access.judging import changed, every_row, leaks
from tests.routes import calls
from tests.stage import PEOPLE, set_stage

URL = "http://localhost/mcp"


def http_client(endpoint, person=None, **headers):
    token = {"Authorization": f"Bearer {person.token}"} if person else {}
    return httpx2.AsyncClient(transport=httpx2.ASGITransport(endpoint), headers=token | headers)


@pytest.mark.slow
def test_each_person_may_use_the_tools_that_the_table_says(transactional_db, model):
    stage = set_stage(model)
    tools = [(call, call.path.rpartition("/")[2]) for call in calls(stage) if "/tools/" in call.path]
    faults = []

    async def walk(allowed):
        endpoint = Endpoint()
        async with http_client(endpoint) as http:
            assert (await http.post(URL, json={})).status_code == 401
        for name in PEOPLE[1:]:
            async with (
                http_client(endpoint, stage.people[name]) as http,
                Client(streamable_http_client(URL, http_client=http)) as client,
            ):
                assert {tool.name for tool in (await client.list_tools()).tools} == {
                    tool for _, tool in tools
                }
                for call, tool in tools:
                    if (name in call.allowed or call.is_at_home(name)) == allowed:
                        result = await client.call_tool(tool, (call.body or {}).get("arguments", {}))
                        if result.is_error == allowed or leaks(result.content[0].text, name, call):
                            faults.append(f"{call.line}: {name}: {result.content[0].text}")

    before = every_row()
    asyncio.run(walk(allowed=False))
    assert changed(before, before) == []
    asyncio.run(walk(allowed=True))
    assert faults == []
    assert {tool for _, tool in tools} == set(TOOLS)


def test_a_page_of_another_site_is_refused(transactional_db, reader):
    async def status_from(origin):
        async with http_client(Endpoint(), reader, Origin=origin, Accept="application/json") as http:
            return (await http.post(URL, json={"jsonrpc": "2.0", "id": 1, "method": "ping"})).status_code

    origins = "http://localhost:8000", "https://elsewhere.example", "null"
    assert [asyncio.run(status_from(origin)) for origin in origins] == [200, 403, 403]
