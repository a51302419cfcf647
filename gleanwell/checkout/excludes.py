"""Keeping a file out of commits by a line in git's `info/exclude`. The person's own lines stay as they are."""

from pathlib import Path

from core.files import read_if_present, replace_content
from gleanwell.checkout.git import git


def exclude(root: Path, name: str, earlier: str = "") -> str:
    """Returns what it added, which is nothing while the `earlier` addition is still there."""
    if not (path := _exclude_file(root)):
        return ""
    listed, line = read_if_present(path) or b"", f"/{name}\n"
    if earlier and line.encode() in listed.splitlines(keepends=True):
        return ""
    # Worktrees share this file, so each connection adds and removes a line of its own.
    added = line if listed.endswith(b"\n") or not listed else f"\n{line}"
    replace_content(path, listed + added.encode())
    return added


def unexclude(root: Path, added: str) -> None:
    if not (added and (path := _exclude_file(root)) and (listed := read_if_present(path))):
        return
    lines, line = listed.splitlines(keepends=True), added.lstrip("\n").encode()
    if lines[-1] == line and listed.endswith(added.encode()):
        replace_content(path, listed.removesuffix(added.encode()))
    elif line in lines:
        lines.remove(line)
        replace_content(path, b"".join(lines))


def _exclude_file(root: Path) -> Path | None:
    found = git(root, "rev-parse", "--git-path", "info/exclude")
    return root / found if found else None
