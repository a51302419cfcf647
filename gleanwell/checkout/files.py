"""Reading a checkout's files for snapshots. What git ignores, or what lies outside, is never read."""

import hashlib
import os
from functools import cached_property
from pathlib import Path
from typing import Any

from core.errors import Invalid, NotFound
from core.files import file_errors
from gleanwell.checkout.git import checkout_name, git_output
from memory import uris

# A larger file gets a hash and no snapshot.
LARGEST_READ = 10 * 2**20


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def name(self) -> str:
        """Its remote. Empty where that is only a path on this machine."""
        name = checkout_name(self.root)
        return "" if name.startswith(("/", ".")) or Path(name).is_absolute() else name

    def relative(self, uri: str) -> str:
        """An absolute path inside the checkout, from its top. Anything else as it is."""
        path = uris.plain(uri)
        if uris.kind_of(path) == uris.Kind.FILE and Path(path).is_absolute() and "\0" not in path:
            real = Path(os.path.realpath(Path(path).parent), Path(path).name)
            return real.relative_to(self.root).as_posix() if real.is_relative_to(self.root) else path
        return path

    def sighting(self, uri: str) -> dict[str, Any]:
        """The hash of a file or a folder, and a text file's redacted snapshot."""
        real = Path(os.path.realpath(self.root / uris.checked(uri)))
        if not real.is_relative_to(self.root):
            raise Invalid(f"{uri} leads outside the repository.")
        # Before looking for it, or in any other folder every file would count as deleted.
        files = self._files
        if not real.exists():
            raise NotFound(f"{uri} does not exist in {self.root}.")
        name = real.relative_to(self.root).as_posix()
        inside = [one for one in files if one.startswith(f"{name}/")] if real.is_dir() else []
        with file_errors("read", Path(uri)):
            if inside:
                hashes = "".join(f"{one} {self._hash(self.root / one)}\n" for one in sorted(inside))
                return {"hash": uris.hash_of(os.fsencode(hashes))}
            if name not in files or not real.is_file():
                raise Invalid(f"{uri} is ignored by git, or is no file of this repository.")
            if real.stat().st_size > LARGEST_READ:
                return {"hash": self._hash(real)}
            return uris.sighting_of(real.read_bytes())

    @cached_property
    def _files(self) -> set[str]:
        """Tracked or not, but matched by no ignore rule."""
        listed = self._listed("--cached", "--others", "--exclude-standard")
        return listed - self._listed("--cached", "--ignored", "--exclude-standard")

    def _listed(self, *options: str) -> set[str]:
        if (listed := git_output(self.root, "ls-files", "-z", *options)) is None:
            raise Invalid(f"Files are read only in a git repository, and {self.root} is none.")
        return set(listed.split("\0"))

    @staticmethod
    def _hash(path: Path) -> str:
        if path.is_symlink() or not path.is_file():
            return uris.GONE
        if path.stat().st_size <= LARGEST_READ:
            return uris.hash_of(path.read_bytes())
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
