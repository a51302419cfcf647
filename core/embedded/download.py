"""Fetches a checkpoint's files. The hub's own client starts again from nothing after Ctrl-C; this resumes."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import httpx2
from huggingface_hub import constants

from core.errors import Unavailable

TIMEOUT_SECONDS = 120
CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class RemoteFile:
    name: str
    url: str
    size: int
    # SHA-256.
    checksum: str

    def part(self, folder: Path) -> Path:
        """Named by checksum, so that a part of an older version is never continued."""
        return folder / f"{self.checksum}.part"

    def bytes_in(self, folder: Path) -> int:
        present = (path for path in (folder / self.name, self.part(folder)) if path.exists())
        return next((min(path.stat().st_size, self.size) for path in present), 0)


def pinned_files(repo: str, revision: str, files: Mapping[str, tuple[int, str]]) -> list[RemoteFile]:
    """`files` has each file's size and SHA-256."""
    if constants.HF_HUB_OFFLINE:
        raise Unavailable("HF_HUB_OFFLINE is set")
    address = f"{constants.ENDPOINT}/{repo}/resolve/{revision}"
    return [RemoteFile(name, f"{address}/{name}", *facts) for name, facts in files.items()]


def download(files: Sequence[RemoteFile], folder: Path, report: Callable[[int, int], None]) -> None:
    """A file gets its own name only once its checksum is right. `report` hears bytes done and their total."""
    total = sum(file.size for file in files)

    def advance() -> None:
        report(sum(file.bytes_in(folder) for file in files), total)

    advance()
    for file in files:
        if (folder / file.name).exists():
            continue
        if file.bytes_in(folder) < file.size:
            _fetch_rest(file, file.part(folder), advance)
        if _checksum(file.part(folder)) != file.checksum:
            file.part(folder).unlink()
            raise Unavailable(f"{file.name} arrived damaged (its checksum is wrong) and was discarded")
        file.part(folder).replace(folder / file.name)


def _fetch_rest(file: RemoteFile, part: Path, advance: Callable[[], None]) -> None:
    have = part.stat().st_size if part.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with httpx2.stream(
        "GET", file.url, headers=headers, timeout=TIMEOUT_SECONDS, follow_redirects=True
    ) as reply:
        if not reply.is_success:
            raise Unavailable(f"the hub answered {reply.status_code} for {file.name}")
        # A server that ignores the range sends the whole file.
        with part.open("ab" if reply.status_code == httpx2.codes.PARTIAL_CONTENT else "wb") as output:
            reported = 0
            for chunk in reply.iter_bytes():
                output.write(chunk)
                if reply.num_bytes_downloaded - reported >= CHUNK_BYTES:
                    reported = reply.num_bytes_downloaded
                    advance()
    advance()
    if part.stat().st_size < file.size:
        raise Unavailable(f"the connection closed in the middle of {file.name}")


def _checksum(part: Path) -> str:
    with part.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
