"""The git checkout that a command runs in."""

import re
import subprocess
from pathlib import Path


def git(folder: Path, *arguments: str) -> str:
    """Git's answer, or nothing where there is no repository or no git."""
    try:
        done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return done.stdout.strip()


def checkout_root(folder: Path) -> Path:
    """The top of the checkout or worktree, or the folder itself outside one."""
    folder = folder.resolve()
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), folder)


def checkout_name(folder: Path) -> str:
    """The same for every clone and worktree of a repository, and never just a folder's name."""
    remotes = git(folder, "remote").split()
    if not remotes:
        return git(folder, "rev-parse", "--path-format=absolute", "--git-common-dir") or str(folder.resolve())
    url = git(folder, "remote", "get-url", "origin" if "origin" in remotes else remotes[0])
    # The SSH and HTTPS spellings of a remote agree, and a password in one is left behind.
    address = re.sub(r"^(\w+://)?([^/]*@)?", "", url)
    return re.sub(r":(\d+/)?", "/", address, count=1).rstrip("/").removesuffix(".git").lower()
