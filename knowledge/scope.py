"""Which files an item is for. Imports no Django.

The scope opens the item's content, so it is signed, reviewed, edited and delivered with the rest of the words.
"""

import re
from collections.abc import Sequence

ONLY = "Applies only "
_FILES = f"{ONLY}to files matching "


def files_line(globs: Sequence[str]) -> str:
    return _FILES + ", ".join(f"`{glob}`" for glob in globs) + "."


def scope_in(content: str) -> str:
    """The line that limits the item to some files or occasions. Empty for an item that always applies."""
    return content.partition("\n")[0] if content.startswith(ONLY) else ""


def globs_in(content: str) -> list[str]:
    return re.findall(r"`([^`]+)`", scope_in(content)) if content.startswith(_FILES) else []
