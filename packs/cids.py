"""Content addresses, as CIDv1 with SHA-256."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

import libipld

_RAW, _DAG_CBOR = 0x55, 0x71


def pack_cid(claim_ids: Iterable[str]) -> str:
    """Of the claims and their order, and nothing else. A claim's id is the hash of its signed bytes."""
    entries = [
        {"cid": _cid(_RAW, bytes.fromhex(claim_id)), "rank": rank}
        for rank, claim_id in enumerate(claim_ids, start=1)
    ]
    return _of_record({"v": "gleanwell:pack:v1", "entries": entries})


def entry_cid(type: str, title: str, content: str, tags: Iterable[str]) -> str:
    """An item's content hash, as MoltNet computes a diary entry's. JavaScript sorts by UTF-16 code unit."""
    in_order = sorted(tags, key=lambda tag: tag.encode("utf-16-be"))
    entry = {"c": content, "t": title, "tags": in_order, "type": type, "v": "moltnet:diary:v1"}
    return _address(_RAW, json.dumps(entry, ensure_ascii=False, separators=(",", ":")).encode())


def rendering_cid(markdown: str) -> str:
    return _address(_RAW, markdown.encode())


def brief_cid(prompt: str, checks: list[dict[str, Any]], rubric: list[dict[str, Any]]) -> str:
    return _of_record({"v": "gleanwell:brief:v1", "prompt": prompt, "checks": checks, "rubric": rubric})


def input_cid(prompt: str, rendering: str | None, answer_words: int) -> str:
    """Of all that an agent is given for a trial's task. `rendering` is a CID."""
    given = {"prompt": prompt, "rendering": rendering, "answer_words": answer_words}
    return _of_record({"v": "gleanwell:trial-input:v1", **given})


def output_cid(output: str) -> str:
    return _address(_RAW, output.encode())


def result_cid(body: dict[str, Any]) -> str:
    return _of_record(body)


def _of_record(record: dict[str, Any]) -> str:
    return _address(_DAG_CBOR, libipld.encode_dag_cbor(record))


def _address(codec: int, content: bytes) -> str:
    return libipld.encode_cid(_cid(codec, hashlib.sha256(content).digest()))


def _cid(codec: int, digest: bytes) -> bytes:
    return bytes([1, codec, 0x12, len(digest)]) + digest
