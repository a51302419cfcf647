"""The git checkout that a command runs in."""

import os
import re
import stat
import subprocess
from pathlib import Path


def git_output(folder: Path, *arguments: str) -> str | None:
    """None where there is no repository or no git. Standard input stays with MCP, which may be speaking on it."""
    command = ["git", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return os.fsdecode(done.stdout)


def git(folder: Path, *arguments: str) -> str:
    return (git_output(folder, *arguments) or "").strip()


def is_tracked(root: Path, name: str) -> bool:
    return bool(git(root, "ls-files", "--", name))


def worktrees_of(root: Path) -> set[Path]:
    lines = git(root, "worktree", "list", "--porcelain").splitlines()
    return {root, *(Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree "))}


def checkout_root(folder: Path = Path()) -> Path:
    """The top of the checkout or worktree, or the folder itself outside one."""
    return checkout_of(folder) or folder.resolve()


def checkout_of(folder: Path) -> Path | None:
    folder = folder.resolve()
    return next((parent for parent in (folder, *folder.parents) if _is_checkout(parent)), None)


def _is_checkout(folder: Path) -> bool:
    """Not a folder that all users share: Codex's sandbox leaves an empty .git in /tmp."""
    return (folder / ".git").exists() and not folder.stat().st_mode & stat.S_ISVTX


def checkout_name(folder: Path) -> str:
    """The same for every clone and worktree of a repository, and never just a folder's name."""
    remotes = git(folder, "remote").split()
    if not remotes:
        return git(folder, "rev-parse", "--path-format=absolute", "--git-common-dir") or str(folder.resolve())
    url = git(folder, "remote", "get-url", "origin" if "origin" in remotes else remotes[0])
    # The SSH and HTTPS spellings of a remote agree, and a password in one is left behind.
    address = re.sub(r"^(\w+://)?([^/]*@)?", "", url)
    return re.sub(r":(\d+/)?", "/", address, count=1).rstrip("/").removesuffix(".git").lower()
