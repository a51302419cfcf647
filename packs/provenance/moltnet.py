"""A pack's lineage as moltnet.provenance-graph/v1, which has only packs, entries and rendered packs."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from core.access import Actor
from core.signing import timestamp
from core.text import tokens_in
from knowledge.layout import Level
from knowledge.models import Item
from knowledge.queries import items_for
from packs.cids import entry_cid
from packs.models import Entry, Pack, Rendering
from packs.queries import get_pack, packs_for

FORMAT = "moltnet.provenance-graph/v1"
DEPTH, DEEPEST = 2, 10
RENDER_METHOD = "server:gleanwell-layout-v1"
_ENTRY_TYPES = ("semantic", "episodic", "procedural", "reflection")

Json = dict[str, Any]


def graph_of(actor: Actor, pack_id: Any, depth: int = DEPTH) -> Json:
    """`depth` is how many predecessors to follow. A project stands for a diary, and an item for an entry."""
    packs = [get_pack(actor, pack_id)]
    while len(packs) <= depth and (earlier := packs_for(actor).filter(successors=packs[-1]).first()):
        packs.append(earlier)
    nodes: dict[str, Json] = {}
    edges = [_edge(f"pack:{one.id}", f"pack:{one.supersedes_id}", "supersedes") for one in packs[:-1]]
    for pack in packs:
        for node, edge in _parts_of(actor, pack):
            # An item that was reworded along the way appears as the newest pack has it.
            nodes.setdefault(node["id"], node)
            edges += [edge] if edge else []
    return {
        "metadata": {
            "format": FORMAT,
            "generatedAt": timestamp(),
            "rootNodeId": f"pack:{packs[0].id}",
            "rootPackId": str(packs[0].id),
            "depth": depth,
        },
        "nodes": [nodes[name] for name in sorted(nodes)],
        "edges": sorted(edges, key=lambda edge: edge["id"]),
    }


def _parts_of(actor: Actor, pack: Pack) -> Iterator[tuple[Json, Json | None]]:
    """Each node, with the edge that leads to it from the pack."""
    meta = {
        "packId": str(pack.id),
        "packCid": pack.cid,
        "packType": "custom",
        "packCodec": "dag-cbor",
        "supersedesPackId": pack.supersedes_id and str(pack.supersedes_id),
        **_keeping(pack, pack.created_at),
    }
    top = _node("pack", pack.id, pack.name, pack.cid, meta)
    yield top, None
    entries = pack.entries.all()
    items = items_for(actor, as_admin=False).select_related(None).in_bulk([one.item_id for one in entries])
    for entry in entries:
        node = _entry_node(pack, entry, items.get(entry.item_id))
        yield (
            node,
            _edge(top["id"], node["id"], "includes", f"rank {entry.rank}") | {"meta": _packing(entry, node)},
        )
    for rendering in pack.renderings.all():
        node = _rendering_node(pack, rendering)
        # From the pack, despite its name, as the format has it.
        yield node, _edge(top["id"], node["id"], "rendered_from", "rendered from")


def _entry_node(pack: Pack, entry: Entry, item: Item | None) -> Json:
    """`item` is missing if it was purged, or is no longer the actor's to see."""
    claim, is_shown = entry.claim, bool(item and entry.title)
    type = item.type if item and item.type in _ENTRY_TYPES else _ENTRY_TYPES[0]
    cid = entry_cid(type, claim.title, claim.content, claim.tags) if is_shown else None
    meta = {
        "entryId": str(entry.item_id),
        "diaryId": str(pack.project_id),
        "entryType": type,
        "contentHash": cid,
        "createdAt": timestamp(min(item.created_at, claim.created_at) if item else claim.created_at),
        "updatedAt": timestamp(claim.created_at),
        "signed": bool(claim.title and claim.signature),
        "title": claim.title if is_shown else None,
        "tags": claim.tags if is_shown else [],
    }
    return _node("entry", entry.item_id, claim.title if is_shown else "A purged or private item", cid, meta)


def _packing(entry: Entry, node: Json) -> Json:
    whole = tokens_in(entry.content)
    packed: dict[str, int] = {Level.FULL: whole, Level.TITLE: tokens_in(entry.title)}
    return {
        # The format's nearest to a title alone. `packedTokens` is 0 for an item that the budget left out.
        "compressionLevel": "full" if entry.level == Level.FULL else "keywords",
        "entryCidSnapshot": node["cid"],
        "originalTokens": whole,
        "packedTokens": packed.get(entry.level, 0),
        "rank": entry.rank,
        "claimId": entry.claim_id,
    }


def _rendering_node(pack: Pack, rendering: Rendering) -> Json:
    meta = {
        "renderedPackId": str(rendering.id),
        "sourcePackId": str(pack.id),
        "packCid": rendering.cid,
        "renderMethod": RENDER_METHOD,
        "totalTokens": rendering.tokens,
        **_keeping(pack, rendering.created_at),
    }
    return _node("rendered_pack", rendering.id, f"{pack.name}, rendered", rendering.cid, meta)


def _keeping(pack: Pack, created_at: datetime) -> Json:
    return {
        "diaryId": str(pack.project_id),
        "pinned": pack.pinned,
        "createdAt": timestamp(created_at),
        "expiresAt": pack.expires_at and timestamp(pack.expires_at),
    }


def _node(kind: str, id: Any, label: str, cid: str | None, meta: Json) -> Json:
    return {"id": f"{kind}:{id}", "kind": kind, "label": label, "cid": cid, "meta": meta}


def _edge(source: str, target: str, kind: str, label: str = "") -> Json:
    return {
        "id": f"{source}->{target}:{kind}",
        "from": source,
        "to": target,
        "kind": kind,
        "label": label or kind,
    }
