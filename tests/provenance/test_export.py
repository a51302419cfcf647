"""The shapes below restate what MoltNet's schema demands of moltnet.provenance-graph/v1."""

import json
from typing import Literal
from uuid import UUID

import pytest
from pydantic import AwareDatetime, BaseModel, Field

from knowledge.models import Item
from packs.cids import entry_cid


class Kept(BaseModel):
    diaryId: UUID
    packCid: str
    pinned: bool
    createdAt: AwareDatetime
    expiresAt: AwareDatetime | None


class PackMeta(Kept):
    packId: UUID
    packType: str
    packCodec: str
    supersedesPackId: UUID | None


class RenderedMeta(Kept):
    renderedPackId: UUID
    sourcePackId: UUID
    renderMethod: str
    totalTokens: int


class EntryMeta(BaseModel):
    entryId: UUID
    diaryId: UUID
    entryType: Literal["episodic", "semantic", "procedural", "reflection"]
    contentHash: str | None
    createdAt: AwareDatetime
    updatedAt: AwareDatetime
    signed: bool
    title: str | None
    tags: list[str]


class Edge(BaseModel):
    id: str
    source: str = Field(alias="from")
    to: str
    kind: Literal["includes", "supersedes", "rendered_from"]
    label: str = ""
    meta: dict[str, str | int | bool | None] = {}


class Metadata(BaseModel):
    format: Literal["moltnet.provenance-graph/v1"]
    generatedAt: AwareDatetime
    rootNodeId: str
    rootPackId: UUID
    depth: int


METAS = {"pack": PackMeta, "entry": EntryMeta, "rendered_pack": RenderedMeta}


def accepted(graph):
    """Its nodes by id."""
    nodes = {node["id"]: node for node in graph["nodes"]}
    assert Metadata.model_validate_json(json.dumps(graph["metadata"]), strict=True).rootNodeId in nodes
    assert len(nodes) == len(graph["nodes"]) and len({edge["id"] for edge in graph["edges"]}) == len(
        graph["edges"]
    )
    for node in nodes.values():
        METAS[node["kind"]].model_validate_json(json.dumps(node["meta"]), strict=True)
        assert node["label"] and node["id"].startswith(f"{node['kind']}:") and "cid" in node
    for edge in (Edge.model_validate(one, strict=True) for one in graph["edges"]):
        assert {edge.source, edge.to} <= nodes.keys() and edge.id == f"{edge.source}->{edge.to}:{edge.kind}"
    return nodes


def test_the_graph_has_moltnets_shape_and_follows_predecessors_to_a_depth(made, admin, reader):
    Item.objects.filter(id=made.item).update(type="soul")
    body = {"name": "rules", "item_ids": [made.written], "supersedes": made.pack["id"], "catalog": "pinned"}
    new, old = admin.post("packs", body)["id"], made.pack["id"]
    graph = reader.get(f"packs/{new}/provenance")
    nodes = accepted(graph)
    assert {edge["id"] for edge in graph["edges"]} == {
        f"pack:{new}->pack:{old}:supersedes",
        f"pack:{new}->entry:{made.written}:includes",
        f"pack:{old}->entry:{made.written}:includes",
        f"pack:{old}->entry:{made.item}:includes",
        f"pack:{old}->rendered_pack:{made.rendering['id']}:rendered_from",
    }
    assert nodes[f"entry:{made.written}"]["cid"] == entry_cid(
        "semantic", "Deploys", "Never deploy on Fridays.", ["ops"]
    )
    assert nodes[f"pack:{old}"]["cid"] == made.pack["cid"]
    assert len(accepted(reader.get(f"packs/{new}/provenance", depth=0))) == 2
    reader.get(f"packs/{new}/provenance", 400, depth=11)
    admin.page(f"knowledge/{made.item}/purge", {})
    purged = accepted(json.loads(reader.page(f"packs/{new}/provenance.json")))[f"entry:{made.item}"]
    assert (purged["cid"], purged["meta"]["title"], purged["meta"]["signed"]) == (None, None, False)


@pytest.fixture
def pack(checkout):
    ids = [
        checkout.publish("Never deploy on Fridays.\n\n---\n\nNot even once."),
        checkout.publish("Use pnpm."),
    ]
    return checkout.post("packs", name="release", description="Use when releasing.", item_ids=ids)


def test_a_pulled_file_or_a_skill_leads_to_its_chain_and_an_edit_is_named(checkout, pack):
    checkout.run("knowledge", "pull")
    checkout.run("packs", "install", pack["id"])
    for pattern in (".gleanwell/knowledge/never-*.md", ".claude/skills/release/SKILL.md"):
        [path] = checkout.root.glob(pattern)
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
        done = checkout.run("provenance", path)
        assert done.code == 0 and "decided by → verdict: Approved by owner [sound]" in done.out
        path.write_bytes(path.read_bytes().replace(b"Not even once", b"Or do"))
        done = checkout.run("provenance", path)
        assert done.code == 1 and f"Fails: file:{path}" in done.err
    for start, reason in (
        ("missing.md", "could not be read"),
        (".gleanwell/knowledge/INDEX.md", "names no claim"),
    ):
        assert reason in checkout.run("provenance", start).err


def test_the_command_exports_the_graph_and_exits_1_naming_a_damaged_hop(checkout, pack, server):
    done = checkout.run("packs", "provenance", pack["id"])
    assert done.code == 0 and len(accepted(json.loads(done.out))) == 3 and "0 broken" in done.err
    claim = pack["entries"][1]["claim_id"]
    damage = (
        f"from knowledge.models import Claim; Claim.objects.filter(id='{claim}').update(content='Use npm.')"
    )
    assert server.run("manage", "shell", "-c", damage).returncode == 0
    for arguments in (("packs", "provenance", pack["id"]), ("provenance", pack["item_ids"][1])):
        done = checkout.run(*arguments)
        assert done.code == 1 and f"Fails: claim:{claim}: Its stored words" in done.err
    assert checkout.run("packs", "provenance", pack["id"], "--verify").out == ""
