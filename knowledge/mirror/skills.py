"""Packs installed as Agent Skills. Each file says what it holds, so that it can be checked in any clone."""

import hashlib
import io
import os
import re
import stat
import time
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.errors import Conflict, Invalid
from core.files import data_folder, write_atomically
from core.marks import DELIVERED
from knowledge.markup import yaml
from knowledge.mirror.documents import digest

SKILL_FILE = "SKILL.md"
# Claude Code looks only in the first. Codex and Gemini CLI look in the second.
INSTALL_FOLDERS = (".claude/skills", ".agents/skills")
# Where agents look for a checkout's skills.
SKILL_FOLDERS = (*INSTALL_FOLDERS, ".codex/skills", ".gemini/skills", ".cursor/skills")
# Enough of a claim's id to tell it from any other in a project.
_CLAIM_DIGITS = 16
_FIELD = re.compile(r'^  gleanwell\.(\w+): "([^"\n]*)"\r?$', re.MULTILINE)
_DIGEST_LINE = re.compile(rb"^  gleanwell\.digest: .*\n", re.MULTILINE)


@dataclass(frozen=True)
class Skill:
    path: Path
    project: str
    pack_id: str
    claims: list[str]
    is_edited: bool

    def count_withdrawn(self, claim_ids: list[str]) -> int:
        return len(set(self.claims) - {claim_id[:_CLAIM_DIGITS] for claim_id in claim_ids})


def files_in(root: Path) -> list[Path]:
    return [path for name in SKILL_FOLDERS for path in sorted((root / name).glob(f"*/{SKILL_FILE}"))]


def front_matter_of(name: str, description: str, facts: Mapping[str, str]) -> str:
    """Without its closing line."""
    metadata = (
        f"  gleanwell.{key}: {yaml(value)}\n" for key, value in {"source": DELIVERED, **facts}.items()
    )
    return f"---\nname: {yaml(name)}\ndescription: {yaml(description)}\nmetadata:\n{''.join(metadata)}"


def paths_for(name: str, root: Path, folder: Path | None) -> list[Path]:
    """In `folder`, or else wherever agents look in the checkout at `root`."""
    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name):
        raise Invalid(f"The server calls this skill {name!r}, which is not a skill's name.")
    folders = [folder.expanduser()] if folder else [root / place for place in INSTALL_FOLDERS]
    return [place / name / SKILL_FILE for place in folders]


def zipped(name: str, file: bytes) -> bytes:
    """The skill's folder, to unpack beside other skills."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as folder:
        member = zipfile.ZipInfo(f"{name}/{SKILL_FILE}", time.gmtime()[:6])
        member.external_attr = (stat.S_IFREG | 0o644) << 16
        folder.writestr(member, file, zipfile.ZIP_DEFLATED)
    return archive.getvalue()


def check_place(path: Path, pack: Mapping[str, Any]) -> None:
    """Only an unedited skill from this pack, or from one that it supersedes, may be replaced."""
    if not os.path.lexists(path):
        return
    if not (present := read(path)):
        reason = "was not written by Gleanwell"
    elif present.is_edited:
        reason = "was edited here"
    elif present.pack_id not in (pack["id"], *pack["ancestor_ids"]):
        reason = f"holds another pack of the same name, {present.pack_id}"
    else:
        return
    raise Conflict(
        f"{path} {reason}. Choose another --dir, or pass --force to replace it.", code="skill_exists"
    )


def file_of(pack: Mapping[str, Any], rendering: Mapping[str, Any]) -> bytes:
    """From the API's forms of both."""
    facts = {
        "project": pack["project"],
        "pack_id": pack["id"],
        "pack_cid": pack["cid"],
        "rendering_cid": rendering["cid"],
        "claims": " ".join(
            entry["original_claim_id"][:_CLAIM_DIGITS]
            for entry in pack["entries"]
            if entry["level"] != "dropped"
        ),
    }
    description = pack["description"] or f"Approved knowledge of {pack['project']}: {pack['name']}."
    head = front_matter_of(pack["skill_name"], description, facts)
    body = f"---\n\n{rendering['markdown']}"
    return f'{head}  gleanwell.digest: "{digest((head + body).encode())}"\n{body}'.encode()


def install(path: Path, data: bytes) -> None:
    if path.is_symlink() or not path.exists() or path.read_bytes() != data:
        write_atomically(path, data)
    place = os.fsencode(path.resolve())
    write_atomically(_notes() / hashlib.sha256(place).hexdigest()[:32], place)


def read(path: Path) -> Skill | None:
    """None for a skill that is not Gleanwell's."""
    with suppress(OSError, KeyError):
        data = path.read_bytes()
        front_matter = data.decode("utf-8-sig", "replace").partition("\n---")[0]
        facts = {name: value.replace("\\u002d", "-") for name, value in _FIELD.findall(front_matter)}
        is_edited = digest(_DIGEST_LINE.sub(b"", data, 1)) != facts["digest"]
        return Skill(path, facts["project"], facts["pack_id"], facts["claims"].split(), is_edited)
    return None


def installed(root: Path) -> Iterator[Skill]:
    """Those in the checkout's usual folders, and those that this machine installed outside any other checkout."""
    paths = {path.resolve() for path in files_in(root)}
    for note in _notes().glob("[!.]*"):
        path = Path(os.fsdecode(note.read_bytes()))
        if next((parent for parent in path.parents if (parent / ".git").exists()), root) == root:
            paths.add(path)
    return filter(None, map(read, sorted(paths)))


def _notes() -> Path:
    return data_folder() / "skills"
