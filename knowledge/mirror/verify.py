"""Checks a pulled folder against its signatures, with no server."""

from dataclasses import dataclass, field
from pathlib import Path

from core import signing
from core.errors import Invalid, NotFound
from knowledge.mirror import documents, manifest, pins, staging
from knowledge.mirror.documents import INDEX, Item
from knowledge.mirror.manifest import MANIFEST, Entry, Manifest, digest_of_claims
from knowledge.seals import check_listing, proven_item


@dataclass
class Report:
    # The key that vouches for it, and whether that was known beforehand.
    key: str = ""
    is_pinned: bool = False
    sound: int = 0
    # By the name of a file or an item, what is wrong with it.
    faults: dict[str, str] = field(default_factory=dict)


def verify_folder(folder: Path, key: str = "") -> Report:
    if not (pulled := manifest.load(folder)):
        raise NotFound(f"Nothing has been pulled into {folder}. Run `gleanwell knowledge pull`.")
    key = key or pins.pinned(str(folder.resolve()))
    try:
        addresses = signing.keys_in(pulled.keys, key)
    except Invalid as problem:
        return Report(faults={MANIFEST: problem.detail})
    report = Report(addresses[-1], bool(key or pins.all_pinned().intersection(addresses)))
    items = []
    for name, entry in pulled.files.items():
        if name == INDEX:
            continue
        try:
            items.append(item := _proven(entry, report.key))
        except Invalid as problem:
            report.faults[name] = problem.detail
            continue
        if (name, entry.title, entry.tags, entry.url) != (item.file_name, item.title, item.tags, item.url):
            report.faults[name] = f"Its line in {MANIFEST} was changed."
        elif fault := _difference(folder / name, documents.item_file(item)):
            report.faults[name] = fault
        else:
            report.sound += 1
    # An item that cannot be proven would fault the lists too.
    if len(items) == len(pulled.items):
        report.faults |= _faults_in_lists(folder, pulled, items, report.key)
    for path in sorted(folder.glob("*.md")):
        if path.name != INDEX and path.name not in pulled.files:
            report.faults[path.name] = "No pull wrote it."
    return report


def _faults_in_lists(folder: Path, pulled: Manifest, items: list[Item], key: str) -> dict[str, str]:
    faults = {}
    if pulled.waiting:
        faults[MANIFEST] = f"The last pull left out item {', '.join(pulled.waiting)}. Pull again to see why."
    listed = [item.claim_id for item in items if item.id not in pulled.waiting]
    try:
        check_listing(pulled.seal, pulled.project, digest_of_claims([*listed, *pulled.waiting.values()]), key)
    except Invalid as problem:
        faults[MANIFEST] = f"{problem.detail} Pull again."
    # The project's name is sealed as part of each address.
    if any(f"/p/{pulled.project}/" not in item.url for item in items):
        faults[MANIFEST] = "The project's name was changed."
    index = documents.index_file(pulled.project, {item.file_name: item.title for item in items})
    if fault := _difference(folder / INDEX, index):
        faults[INDEX] = fault
    return faults


def _proven(entry: Entry, key: str) -> Item:
    if not entry.id:
        raise Invalid("Its item was withdrawn.")
    return Item.from_snapshot(proven_item(entry.proof, key))


def _difference(path: Path, signed: bytes) -> str:
    present = staging.digest_of(path)
    if present is None:
        return "It is missing."
    return "" if present == documents.digest(signed) else "It differs from what was signed."
