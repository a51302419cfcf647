"""Changes many files as one step. Replacing the manifest is the commit; anything short of that is undone."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from stat import S_ISREG

from core.errors import Invalid
from core.files import read_state, write_atomically
from knowledge.mirror.documents import MANAGED_NAME, digest
from knowledge.mirror.manifest import MANIFEST

_STAGE = ".pulling"
_JOURNAL = "journal.json"
# What digest_of gives for a link, a folder or whatever cannot be read.
# It equals no file's digest, so these are never touched.
_NOT_A_FILE = "not a file"


def digest_of(path: Path) -> str | None:
    try:
        return digest(path.read_bytes()) if S_ISREG(path.lstat().st_mode) else _NOT_A_FILE
    except FileNotFoundError:
        return None
    except PermissionError:
        return _NOT_A_FILE


def commit(folder: Path, changes: Mapping[str, bytes | None], manifest: bytes) -> None:
    """Writes each named file, or removes it for None. Nothing is touched until everything is on the disk."""
    stage = folder / _STAGE
    stage.mkdir(parents=True)
    try:
        (stage / ".gitignore").write_text("*\n")
        for name, data in changes.items():
            if data is not None:
                (stage / f"{name}.new").write_bytes(data)
            if (folder / name).exists():
                shutil.copy2(folder / name, stage / f"{name}.old")
        (stage / MANIFEST).write_bytes(manifest)
        journal = {name: None if data is None else digest(data) for name, data in changes.items()}
        write_atomically(stage / _JOURNAL, json.dumps(journal).encode())
        for name, data in changes.items():
            if data is None:
                (folder / name).unlink(missing_ok=True)
            else:
                (stage / f"{name}.new").replace(folder / name)
        (stage / MANIFEST).replace(folder / MANIFEST)
    finally:
        recover(folder)


def recover(folder: Path) -> None:
    """Puts back what an unfinished pull changed, unless a person has changed it since."""
    stage = folder / _STAGE
    if stage.is_symlink():
        raise Invalid(f"{stage} is a link, and a pull needs that name for its own work. Remove the link.")
    if is_half_done(folder):
        for name, written in read_state(stage / _JOURNAL).items():
            if MANAGED_NAME.fullmatch(name) and digest_of(folder / name) == written:
                if digest_of(stage / f"{name}.old") not in (None, _NOT_A_FILE):
                    # Copied, so that recovery can itself be interrupted and run again.
                    write_atomically(folder / name, (stage / f"{name}.old").read_bytes())
                else:
                    (folder / name).unlink(missing_ok=True)
        (stage / _JOURNAL).unlink()
    if stage.exists():
        shutil.rmtree(stage)


def is_half_done(folder: Path) -> bool:
    return all((folder / _STAGE / name).exists() for name in (_JOURNAL, MANIFEST))


def committed_path(folder: Path, name: str) -> Path:
    """Where the manifest's version of a file is while a pull is half done."""
    old = folder / _STAGE / f"{name}.old"
    return old if old.exists() else folder / name
