"""Which files an item is for. Imports no Django.

The scope opens the item's content, so it is signed, reviewed, edited and delivered with the rest of the words.
"""

from collections.abc import Sequence

ONLY = "Applies only "


def files_line(globs: Sequence[str]) -> str:
    return f"{ONLY}to files matching " + ", ".join(f"`{glob}`" for glob in globs) + "."


def scope_in(content: str) -> str:
    """The line that limits the item to some files or occasions. Empty for an item that always applies."""
    return content.partition("\n")[0] if content.startswith(ONLY) else ""
