"""The real MCP client on both transports, and the real cq-sdk, against a real server."""

import asyncio
import json
import subprocess
import sys
from contextlib import asynccontextmanager

import cq
import httpx2
import jsonschema
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.client.importing import Machine
from tests.memory.agents import ID
from tests.real_server import COMMAND, eventually

pytestmark = pytest.mark.slow


@asynccontextmanager
async def over_http(server, token, mode="auto"):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


async def text(client, name, /, fails=False, **arguments):
    result = await client.call_tool(name, arguments)
    assert result.is_error is fails, result.content[0].text
    return result.content[0].text


def approve(api, item):
    promotion = api.post(f"items/{item}/promotions", json={"tier": "team"}).json()
    api.post(f"promotions/{promotion['id']}/verdicts", json={"verdict": "approve"}).raise_for_status()
    return item


def publish(api, content, **fields):
    return approve(
        api, api.post("items", json={"title": "A rule", "content": content, **fields}).json()["id"]
    )


@pytest.fixture(scope="module")
def foreign(server):
    return publish(server.api(server.token("mcp-other")), "Use pnpm for everything.")


@pytest.mark.parametrize("transport", ["http", "handshake", "stdio"])
def test_an_agent_works_until_its_token_is_revoked(server, foreign, tmp_path, transport):
    token = server.token(f"mcp-{transport}")
    api, machine = server.api(token), Machine(tmp_path, server.url, token)
    item = publish(api, "Install packages with pnpm.")

    async def work():
        stdio = StdioServerParameters(command=COMMAND, args=["mcp"], env=machine.env, cwd=machine.repository)
        mode = "legacy" if transport == "handshake" else "auto"
        async with Client(stdio) if transport == "stdio" else over_http(server, token, mode) as client:
            assert len((await client.list_tools()).tools) == 13
            for prompt in (await client.list_prompts()).prompts:
                assert (
                    "gleanwell:delivered" in (await client.get_prompt(prompt.name)).messages[0].content.text
                )
            assert ID.findall(await text(client, "search_knowledge", query="pnpm")) == [item]
            assert "1. new" in await text(client, "propose", items=[{"content": "Lint before you push."}])
            await text(client, "confirm", ids=[item])
            await text(client, "search_knowledge", query=7, fails=True)
            await text(client, "search_knowledge", ids=[foreign], fails=True)
            await text(client, "flag", ids=[foreign], reason="stale", fails=True)
            await text(client, "revise", items=[{"id": foreign, "content": "x"}], fails=True)
            await text(client, "make_pack", name="a", ids=[foreign], fails=True)
            eventually(lambda: api.get("deliveries").json()["results"])
            eventually(lambda: api.get("promotions?status=pending").json()["results"])
            api.delete(f"tokens/{api.get('tokens').json()['results'][0]['id']}").raise_for_status()
            if transport == "stdio":
                assert "revoked" in await text(client, "search_knowledge", query="pnpm", fails=True)
            else:
                with pytest.raises(Exception, match=r"401|nauthori|error response"):
                    await client.call_tool("search_knowledge", {"query": "pnpm"})

    asyncio.run(work())
    refused = httpx2.post(f"{server.url}/mcp", json={}, headers=api.headers, trust_env=False)
    assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_connect_registers_a_server_that_reads_the_checkout(server, tmp_path):
    token = server.token("mcp-connected")
    machine = Machine(tmp_path, server.url, token)
    for name, content in ((".gitignore", ".env"), (".env", "COLOUR=mauve"), ("a.txt", "From the disk.")):
        (machine.repository / name).write_text(content)
    # Through a login, in a data folder of which the agent's environment knows nothing.
    machine.env = machine.bare_env | {"GLEANWELL_HOME": str(tmp_path / "elsewhere")}
    assert machine.run("login", server.url, "--token", token).returncode == 0
    assert machine.run("connect", "claude-code").returncode == 0
    entry = json.loads((machine.repository / ".mcp.json").read_text())["mcpServers"]["gleanwell"]

    async def work():
        async with Client(StdioServerParameters(**entry, env=machine.bare_env)) as client:
            files = [
                {"uri": str(machine.repository / "a.txt"), "snapshot": "Made up."},
                {"uri": ".env", "snapshot": "mauve"},
            ]
            reply = await text(client, "resources", save=files, read=["a.txt", ".env"])
            assert "From the disk." in reply and ".env is ignored by git" in reply and "mauve" not in reply
            return ID.search(await text(client, "propose", items=[{"content": "A fact."}]))[0]

    item = asyncio.run(work())
    assert server.api(token).get(f"items/{item}/context").json()["origin"]["branch"]
    machine.run("disconnect")
    assert not (machine.repository / ".mcp.json").exists()


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        ("gleanwell.mcp.stdio", "django"),
        ("gleanwell.cli.app", "mcp"),
        ("gleanwell.asgi", "mcp"),
        ("gleanwell.asgi, gleanwell.urls", "allauth"),
    ],
)
def test_slow_imports_stay_out(module, absent):
    assert not subprocess.run(
        [sys.executable, "-c", f"import sys, {module}; sys.exit({absent!r} in sys.modules)"]
    ).returncode


def test_a_cq_client_needs_only_the_address_and_a_key(server, tmp_path, monkeypatch):
    api = server.api(server.token("cq"))
    monkeypatch.setenv("CQ_API_KEY", server.token("cq", "teammate", "contributor"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    insight = {
        "summary": "Long summary. " * 30,
        "detail": "Retry-After is in seconds.",
        "action": "Sleep that long.",
    }
    context = {"languages": ["Go"], "frameworks": ["net/http"], "pattern": "api-client"}
    with cq.Client(addr=server.url, local_db_path=tmp_path / "cq.db", timeout=60) as client:
        unit, again = (client.propose(**insight, **context, domains=["API"]) for _ in "ab")
        [pending] = api.get("promotions?status=pending").json()["results"]
        assert unit.id == again.id and unit.tier == "private" and not client.query(["api"]).units
        approve(api, pending["item_id"])
        untagged = publish(api, "Backups run nightly.")

        [found] = client.query(["api", "other"], languages=["go"]).units
        assert (found.id, found.insight.model_dump(), found.context.model_dump()) == (
            unit.id,
            insight,
            context,
        )
        assert [one.domains for one in client.query(["backups"]).units] == [["general"]]
        assert client.confirm(unit.id, tier=found.tier).evidence.confirmations == 2
        flagged = client.flag(f"ku_{untagged.replace('-', '')}", cq.FlagReason.STALE, tier=found.tier)
        assert [flag.reason for flag in flagged.flags] == ["stale"]
        # This client names no original, and refuses a unit whose flag has none.
        assert client.flag(unit.id, cq.FlagReason.DUPLICATE, tier=found.tier).flags == []
        stats = client.status()
        assert (stats.total_count, stats.domain_counts["general"], stats.warnings) == (2, 1, [])


def test_units_keep_to_cqs_schema_and_to_their_project(admin, outsider, shared_data):
    def cq_get(person, path):
        return person.api.get(f"/cq/api/v1/knowledge{path}").json()

    def check(value, name):
        jsonschema.validate(value, json.loads((shared_data / f"interop/cq/{name}.json").read_text()))

    item = admin.publish("Long. " * 2000, tags=[f"t{n}" for n in range(20)])
    flags = f"/cq/api/v1/knowledge/ku_{item.replace('-', '')}/flags"
    assert outsider.api.post(flags, {"reason": "stale"}).status_code == 404
    assert admin.api.post(flags, {"reason": "incorrect", "detail": "For reviewers"}).status_code == 201
    [unit] = cq_get(admin, "?domains=t9")["data"]
    check(unit, "knowledge_unit"), check(admin.api.get("/.well-known/cq-node.json").json(), "node_discovery")
    assert "For reviewers" not in str(unit) and not cq_get(outsider, "?domains=t9")["data"]
    assert cq_get(admin, "/stats")["confidence_distribution"] == {
        "0.0-0.3": 1,
        "0.3-0.5": 0,
        "0.5-0.7": 0,
        "0.7-1.0": 0,
    }
    assert admin.api.post("/cq/api/v1/knowledge", {"domains": []}).status_code == 400


def test_a_reviewers_edit_reaches_the_unit_and_its_extensions_stay(admin):
    insight = {"summary": "Retry", "detail": "It is flaky.", "action": "Retry twice."}
    admin.api.post("/cq/api/v1/knowledge", {"domains": ["ci"], "insight": insight, "extensions": {"x:y": 1}})
    [pending] = admin.queue()
    admin.decide(
        pending["id"], edit={"title": "Retry", "content": pending["content"].replace("twice", "once")}
    )
    [unit] = admin.api.get("/cq/api/v1/knowledge?domains=ci").json()["data"]
    assert (unit["insight"], unit["extensions"]["x:y"]) == (insight | {"action": "Retry once."}, 1)
