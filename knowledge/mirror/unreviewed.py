"""One's own unreviewed items: a second mirror inside the first, which git ignores."""

import shutil
from pathlib import Path

from core.errors import Invalid
from core.files import write_atomically
from knowledge.mirror import manifest
from knowledge.mirror.documents import INDEX, LOCAL
from knowledge.mirror.manifest import MANIFEST
from knowledge.mirror.pull import Fetch, Plan, Snapshot, pull


def is_pulled(folder: Path) -> bool:
    return (folder / LOCAL / MANIFEST).is_file()


def pull_local(folder: Path, fetch: Fetch, *, source: str) -> Plan:
    local = _local_folder(folder)
    ignore = local / ".gitignore"
    if not ignore.exists():
        write_atomically(ignore, b"*\n")
    elif ignore.read_bytes().split() != [b"*"]:
        raise Invalid(f"{ignore} should hold only *, so that no unreviewed item is committed. Delete it.")
    return pull(local, fetch, source=source)


def remove_local(folder: Path) -> Plan | None:
    """Takes away what `pull_local` wrote, except files that were edited. None if it wrote nothing."""
    if not is_pulled(folder):
        return None
    local = _local_folder(folder)
    old = manifest.load(local)
    assert old
    plan = pull(local, lambda etag: Snapshot(old.project, [], "", old.keys, approved=False), source="")
    if {path.name for path in local.iterdir()} <= {INDEX, MANIFEST, ".gitignore"} and not plan.kept:
        shutil.rmtree(local)
    return plan


def _local_folder(folder: Path) -> Path:
    if (folder / LOCAL).is_symlink():
        raise Invalid(
            f"{folder / LOCAL} is a link, and a pull writes only inside its folder. Remove the link."
        )
    return folder / LOCAL
