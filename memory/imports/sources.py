"""Tells the kinds of source apart, and reads each into entries for the API."""

import io
import json
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any, get_args

from core.errors import Invalid
from knowledge.mirror import manifest
from knowledge.mirror.reading import read_folder
from knowledge.mirror.skills import SKILL_FILE
from knowledge.wording import fingerprint_of
from memory import skill_files, uris
from memory.imports.instructions import rules_in
from memory.shapes import MOST_FILE_RULES, ItemType
from traces.loose import as_record, as_records, as_text, dig

LARGEST_FILE = 200 * 2**20
KINDS = "an instructions file such as AGENTS.md, a pulled folder, a Factsets dump or cq units"


@dataclass
class Source:
    kind: str
    # Proposals, or cq units.
    items: list[Any]
    resources: list[dict[str, Any]] = field(default_factory=list)
    tags: dict[str, str] = field(default_factory=dict)
    # Which item refers to which, by their places in `items`.
    references: list[tuple[int, int]] = field(default_factory=list)

    @property
    def fingerprints(self) -> list[str]:
        """Of all an instruction file's rules. Sent with each batch, they show which rules the file has lost."""
        is_followed = self.kind == "instructions" and len(self.items) <= MOST_FILE_RULES
        return [fingerprint_of(item["content"]) for item in self.items] if is_followed else []


def read_source(path: Path, name: str = "") -> Source:
    """`name` is the path from the top of the checkout, which tells what folder an AGENTS.md governs."""
    try:
        if path.is_dir():
            return _pulled_folder(path)
        if path.stat().st_size > LARGEST_FILE:
            raise Invalid(f"It is larger than {LARGEST_FILE // 2**20} MiB.")
        with path.open("rb") as file:
            if file.read(16) == b"SQLite format 3\0":
                return _cq_store(path)
        return source_in(read_text(path), name or path.name)
    except OSError as error:
        raise Invalid(f"Could not read {path}: {error.strerror}.") from None
    except Invalid as problem:
        raise Invalid(f"{path}: {problem.detail}") from None


def source_in(text: str, name: str, folder: str = "") -> Source:
    if not text.strip():
        raise Invalid("It is empty.")
    if name.lower().endswith((".json", ".jsonl", ".ndjson")) or text.lstrip().startswith("{"):
        return _json(text)
    if PurePosixPath(name).name == SKILL_FILE:
        return Source("skill", [skill_files.proposal_of(skill_files.read(text))])
    return Source("instructions", rules_in(text, name, folder))


def read_text(path: Path) -> str:
    return text_of(path.read_bytes(), path.name)


def text_of(content: bytes, name: str) -> str:
    with suppress(UnicodeDecodeError):
        if "\0" not in (text := io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()):
            return text
    raise Invalid(f"{name} is not UTF-8 text. Save it as UTF-8.")


def _pulled_folder(folder: Path) -> Source:
    if (pulled := read_folder(folder)) is None:
        raise Invalid(f"This folder has no {manifest.MANIFEST}, so no pull wrote it. Name {KINDS}.")
    items = [
        {
            "title": one.entry.title,
            "content": one.content,
            "tags": one.entry.tags,
            "type": kind if (kind := one.entry.proof.get("type")) in get_args(ItemType) else "semantic",
            "refs": list(one.entry.refs),
        }
        for one in pulled
    ]
    return Source("pulled folder", items)


def _cq_store(path: Path) -> Source:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as store:
            return Source(
                "cq", [json.loads(data) for (data,) in store.execute("SELECT data FROM knowledge_units")]
            )
    except (sqlite3.Error, ValueError, TypeError):
        raise Invalid(
            "This database is not cq's. For Factsets, import what `factsets dump` writes."
        ) from None


def _json(text: str) -> Source:
    values, decoder, position = [], json.JSONDecoder(), 0
    try:
        # One document, or one a line.
        while (position := json.decoder.WHITESPACE.match(text, position).end()) < len(text):  # type: ignore[attr-defined]
            value, position = decoder.raw_decode(text, position)
            values.append(value)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"It is not valid JSON: {error}") from None
    first = as_record(values[0]) if values else {}
    if len(values) == 1 and first.keys() & {"facts", "skills", "resources"}:
        return _factsets(first)
    lists = (value["data"] if isinstance(dig(value, "data"), list) else value for value in values)
    units = [unit for one in lists for unit in (one if isinstance(one, list) else [one])]
    if units and not any(isinstance(unit, dict) and "insight" in unit for unit in units):
        raise Invalid(f"This JSON is in no format that Gleanwell knows. It reads {KINDS}.")
    # With the key, the server checks it as a unit and says what it lacks.
    return Source("cq", [{"insight": None, **as_record(unit)} for unit in units])


def _factsets(dump: dict[str, Any]) -> Source:
    for name in ("facts", "skills", "resources", "tags"):
        if len(as_records(dump.get(name))) != len(_list(dump.get(name))):
            raise Invalid(f"In a Factsets dump, `{name}` is a list of objects.")
    facts, skills, resources = (as_records(dump.get(name)) for name in ("facts", "skills", "resources"))
    source = Source("factsets", [{"content": fact.get("content"), "tags": _tags(fact)} for fact in facts])
    source.resources = list(map(_resource, resources))
    source.tags = {
        as_text(tag.get("name")): as_text(tag.get("description")) for tag in as_records(dump.get("tags"))
    }
    uri_of = {
        str(one.get("id")): saved["uri"] for one, saved in zip(resources, source.resources, strict=True)
    }
    places = {("facts", str(fact.get("id"))): place for place, fact in enumerate(facts)}
    places |= {("skills", str(skill.get("name"))): place for place, skill in enumerate(skills, len(facts))}
    for place, skill in enumerate(skills, len(facts)):
        file = skill_files.read(as_text(skill.get("content")).replace("\r\n", "\n"))
        front = replace(file.front, description=as_text(skill.get("description")) or file.front.description)
        named = {
            kind: list(map(_key, _list(dig(skill, "references", kind))))
            for kind in ("facts", "skills", "resources")
        }
        source.items.append(
            {
                "title": as_text(skill.get("title") or skill.get("name")),
                "content": replace(file, front=front).content,
                "type": "skill",
                "tags": _tags(skill),
                "refs": [
                    uri_of.get(key, key) for key in named["resources"] if key in uri_of or not key.isdecimal()
                ],
            }
        )
        keys = [(kind, key) for kind in ("facts", "skills") for key in named[kind]]
        source.references += [(place, places[key]) for key in keys if places.get(key, place) != place]
    return source


def _resource(one: dict[str, Any]) -> dict[str, Any]:
    uri = as_text(one.get("uri"))
    command = as_text(dig(one, "retrievalMethod", "command"))
    if as_text(one.get("type")).startswith("command") and uris.kind_of(uri) == uris.Kind.FILE:
        uri, command = uris.COMMAND + (command or uri), ""
    is_file = uris.kind_of(uri) == uris.Kind.FILE
    return {
        "uri": uri,
        "description": as_text(one.get("description"))[:1000],
        "snapshot": None if is_file else as_text(one.get("snapshot")) or None,
        "refresh": "" if is_file else command,
    }


def _tags(row: dict[str, Any]) -> list[str]:
    return list(map(_key, _list(row.get("tags"))))


def _key(reference: Any) -> str:
    if isinstance(reference, dict):
        return str(reference.get("name") or reference.get("uri") or reference.get("id"))
    return str(reference)


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
