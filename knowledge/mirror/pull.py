"""Brings a folder up to date with the server's snapshot."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from core.errors import Conflict, Invalid
from core.files import data_folder, write_atomically
from knowledge.mirror import documents, manifest, pins, staging
from knowledge.mirror.documents import INDEX, Item
from knowledge.mirror.manifest import MANIFEST, Entry, Manifest, digest_of_claims


@dataclass(frozen=True)
class Snapshot:
    project: str
    items: list[Item]
    etag: str
    keys: Any = None
    # Set when `items` holds only what has changed: the ids that went, and the digest of all that remain.
    withdrawn: list[str] | None = None
    digest: str = ""
    # The project's signature on the list of all its items. Unreviewed ones have none.
    seal: str = ""
    approved: bool = True

    @classmethod
    def from_reply(cls, body: Any, etag: str, *, approved: bool = True) -> "Snapshot":
        items = [Item.from_snapshot(item) for item in body["items"]]
        optional = {name: body[name] for name in ("keys", "withdrawn", "digest", "seal") if name in body}
        return cls(body["project"], items, etag, **optional, approved=approved)


# Takes the last ETag, if any. Gives None when the server has nothing newer.
Fetch = Callable[[str], Snapshot | None]


@dataclass
class Plan:
    manifest: Manifest
    # By file name. None removes the file.
    changes: dict[str, bytes | None] = field(default_factory=dict)
    # By file name, why a file is left alone although it differs from the snapshot.
    kept: dict[str, str] = field(default_factory=dict)
    # Items that failed their checks, each with the cause. A file of an earlier wording stays.
    waiting: list[tuple[Item, Invalid]] = field(default_factory=list)
    # The key that sealed the snapshot.
    key: str = ""
    # Of every item that the server serves, even one whose file could not be written.
    claim_ids: list[str] = field(default_factory=list)


def pull(folder: Path, fetch: Fetch, *, source: str) -> Plan:
    """`source` tells one server and login from another, as an ETag means nothing to the others."""
    state = _state_file(folder)
    state.parent.mkdir(exist_ok=True)
    with FileLock(state.with_suffix(".lock")):
        staging.recover(folder)
        old = manifest.load(folder)
        snapshot = _fetch(folder, old, fetch, source)
        if snapshot is None:
            return _unchanged(old)
        plan = _plan(folder, old, snapshot)
        if plan.changes or plan.manifest != old:
            staging.commit(folder, plan.changes, plan.manifest.encode())
        if plan.key:
            pins.pin(str(folder.resolve()), plan.key)
        etag = "" if plan.kept or plan.waiting else snapshot.etag
        write_atomically(state, f"{_stamp(folder, source)} {etag}".encode())
        return plan


def check(folder: Path, fetch: Fetch, *, source: str) -> Plan:
    """What a pull would do."""
    old = manifest.load(folder)
    snapshot = _fetch(folder, old, fetch, source)
    return _unchanged(old) if snapshot is None else _plan(folder, old, snapshot)


def _fetch(folder: Path, old: Manifest | None, fetch: Fetch, source: str) -> Snapshot | None:
    snapshot = fetch(_etag(folder, old, source))
    if snapshot and snapshot.withdrawn is not None:
        claim_ids = _claim_ids(_untouched(old, snapshot), snapshot)
        # A new key seals everything anew. After a restore from backup, the changes lead somewhere else.
        if not old or old.keys != snapshot.keys or digest_of_claims(claim_ids) != snapshot.digest:
            return fetch("")
    return snapshot


def _untouched(old: Manifest | None, snapshot: Snapshot) -> dict[str, Entry]:
    if old is None or snapshot.withdrawn is None:
        return {}
    touched = {*snapshot.withdrawn, *(item.id for item in snapshot.items)}
    return {name: entry for name, entry in old.items.items() if entry.id not in touched}


def _claim_ids(untouched: dict[str, Entry], snapshot: Snapshot) -> list[str]:
    return [*(entry.claim_id for entry in untouched.values()), *(item.claim_id for item in snapshot.items)]


def _unchanged(old: Manifest | None) -> Plan:
    if old is None:
        raise Conflict("The server says that nothing has changed, but nothing has been pulled here yet.")
    return Plan(old, claim_ids=[entry.claim_id for entry in old.items.values()])


def _plan(folder: Path, old: Manifest | None, snapshot: Snapshot) -> Plan:
    if old and old.project != snapshot.project:
        raise Conflict(
            f"{folder} holds the knowledge of {old.project}, not {snapshot.project}. "
            "Choose another folder with --dir, or delete this one.",
            code="other_project",
        )
    known = old.files if old else {}
    untouched = _untouched(old, snapshot)
    claim_ids = _claim_ids(untouched, snapshot)
    key = _checked_key(folder, old, snapshot, claim_ids)
    sealed_alike = old.items if old and old.keys == snapshot.keys else {}
    unproven = list(_unproven(snapshot.items, sealed_alike, key)) if key else []
    waiting = {item.id: item.claim_id for item, _ in unproven}
    untouched |= {name: entry for name, entry in sealed_alike.items() if entry.id in waiting}
    new = Manifest(snapshot.project, dict(untouched), snapshot.keys, snapshot.seal, waiting)
    plan = Plan(new, waiting=unproven, key=key, claim_ids=claim_ids)
    wanted = _files(
        replace(snapshot, items=[item for item in snapshot.items if item.id not in waiting]), untouched
    )
    for name, (data, entry) in wanted.items():
        present = staging.digest_of(folder / name)
        if present == entry.sha256:
            plan.manifest.files[name] = entry
        elif present is None or (name in known and present == known[name].sha256):
            plan.changes[name], plan.manifest.files[name] = data, entry
        elif name in known:
            plan.kept[name] = "was edited here. Delete it and pull again to get the approved text"
            plan.manifest.files[name] = replace(entry, sha256=known[name].sha256)
        else:
            plan.kept[name] = "was not written by a pull. Move it away and pull again"
    for name in sorted(known.keys() - wanted.keys() - untouched.keys()):
        present = staging.digest_of(folder / name)
        if present == known[name].sha256:
            plan.changes[name] = None
        elif present is not None:
            plan.kept[name] = "was edited here, and its item was since withdrawn or renamed. Delete it"
            plan.manifest.files[name] = Entry(known[name].sha256)
    # Left by a lost manifest or a git merge. An agent would take these for approved.
    for path in sorted(folder.glob("*.md")):
        if path.name not in wanted and path.name not in known and documents.MANAGED_NAME.fullmatch(path.name):
            plan.kept[path.name] = "is named like a pulled file, but is no approved item. Delete or rename it"
    return plan


def _checked_key(folder: Path, old: Manifest | None, snapshot: Snapshot, claim_ids: list[str]) -> str:
    """The first pull pins the project's key. Later ones take only what that key, or its successor, sealed."""
    if not (snapshot.keys or (old and old.keys)):
        return ""
    # Slow to import, and a pull that finds nothing new has no use for them.
    from core.signing import keys_in
    from knowledge.seals import check_listing

    try:
        pinned = old and (pins.pinned(str(folder.resolve())) or (old.keys and keys_in(old.keys)[-1]))
        key = keys_in(snapshot.keys, pinned or "")[-1]
        if snapshot.approved:
            check_listing(snapshot.seal, snapshot.project, digest_of_claims(claim_ids), key)
    except Invalid as problem:
        raise Invalid(
            f"The server's snapshot was refused, and nothing changed. {problem.detail} "
            f"If the server was set up anew, delete {folder} and pull again.",
            code=problem.code,
        ) from None
    return key


def _unproven(items: list[Item], pulled: dict[str, Entry], key: str) -> Iterator[tuple[Item, Invalid]]:
    from knowledge.seals import proven_item

    proven = {entry.id: entry.sha256 for entry in pulled.values()}
    for item in items:
        if proven.get(item.id) == documents.digest(documents.item_file(item)):
            continue
        try:
            if Item.from_snapshot(proven_item(item.proof, key)) != item:
                raise Invalid("Its words are not those that were signed.", code="bad_signature")
        except Invalid as problem:
            yield item, problem


def _files(snapshot: Snapshot, untouched: dict[str, Entry]) -> dict[str, tuple[bytes, Entry]]:
    files = {}
    for item in snapshot.items:
        data = documents.item_file(item)
        entry = Entry(
            documents.digest(data), item.id, item.claim_id, item.title, item.tags, item.url, item.proof
        )
        files[item.file_name] = data, entry
    entries = untouched | {name: entry for name, (_, entry) in files.items()}
    titles = {name: entry.title for name, entry in entries.items()}
    index = documents.index_file(snapshot.project, titles, approved=snapshot.approved)
    return files | {INDEX: (index, Entry(documents.digest(index)))}


def _etag(folder: Path, old: Manifest | None, source: str) -> str:
    """The last ETag, as long as the folder is as that pull left it."""
    state = _state_file(folder)
    if old is None or not state.exists():
        return ""
    stamp, _, etag = state.read_text().partition(" ")
    is_intact = stamp == _stamp(folder, source) and all(
        staging.digest_of(folder / name) == entry.sha256 for name, entry in old.files.items()
    )
    return etag if is_intact else ""


def _stamp(folder: Path, source: str) -> str:
    names = sorted(path.name for path in folder.glob("*.md"))
    return hashlib.sha256(repr((source, names, staging.digest_of(folder / MANIFEST))).encode()).hexdigest()


def _state_file(folder: Path) -> Path:
    """Outside the folder, which may be in git and should change only when the knowledge does."""
    return data_folder() / "pulls" / hashlib.sha256(bytes(folder.resolve())).hexdigest()[:32]
