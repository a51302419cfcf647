"""The mirror's Markdown: one file for each item, and an index."""

import hashlib
import io
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from core.marks import DELIVERED
from core.text import storable
from knowledge.markup import inline, yaml

INDEX = "INDEX.md"
# The subfolder for one's own unreviewed items.
LOCAL = "local"
# The only names that a pull writes or removes, whatever a manifest says.
MANAGED_NAME = re.compile(r"INDEX\.md|\w[\w-]*-[0-9a-f]{12}\.md")

_MOST_LISTED = 100
_FRAME = re.compile(r"\A\s*(?:---[ \t]*\n.*?\n---[ \t]*\n)?\s*(?:# [^\n]*\n)?", re.DOTALL)
_FOOTER = re.compile(r"^\[Evidence\]\(\S*\)[ \t]*$", re.MULTILINE)


@dataclass(frozen=True)
class Item:
    id: str
    title: str
    content: str
    tags: list[str]
    type: str
    tier: str
    url: str
    claim_id: str
    # The signed claim and the project's seal.
    proof: dict[str, Any] = field(default_factory=dict, compare=False)

    @classmethod
    def from_snapshot(cls, item: Mapping[str, Any]) -> "Item":
        return cls(
            **{name: storable(item[name]) for name in ("id", "title", "content", "type", "tier", "url")},
            tags=[storable(tag) for tag in item["tags"]],
            claim_id=item["claim"]["claim_id"],
            proof={name: value for name, value in item.items() if name not in ("title", "content", "tags")},
        )

    @property
    def file_name(self) -> str:
        words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", self.title).lower())
        # At four bytes a character this stays within every file system's limit.
        stem = "-".join(words)[:50].rstrip("-") or "item"
        return f"{stem}-{hashlib.sha256(self.id.encode()).hexdigest()[:12]}.md"


def item_file(item: Item) -> bytes:
    fields: dict[str, str | list[str]] = {
        "source": DELIVERED,
        "id": item.id,
        "title": item.title,
        "type": item.type,
        "tier": item.tier,
        "tags": item.tags,
        "claim_id": item.claim_id,
    }
    front_matter = "".join(f"{name}: {yaml(value)}\n" for name, value in fields.items())
    link = quote(item.url, safe=":/?#&=%@[]")
    body = f"# {inline(item.title)}\n\n{item.content}\n\n[Evidence]({link})"
    return f"---\n{front_matter}---\n\n{body}\n".encode()


def index_file(project: str, titles: Mapping[str, str], *, approved: bool = True) -> bytes:
    """`titles` are by file name."""
    listed = sorted(titles, key=lambda name: (titles[name].casefold(), name))[:_MOST_LISTED]
    lines = [f"- [{inline(titles[name])}]({name})" for name in listed]
    if len(titles) > len(listed):
        lines.append(f"- and {len(titles) - len(listed):,} more in this folder")
    return "\n".join(
        [
            f"<!-- {DELIVERED} -->",
            f"# {'Approved knowledge of' if approved else 'Your unreviewed items in'} {inline(project)}",
            "",
            'Written by `gleanwell knowledge pull`. Search it with `gleanwell knowledge find "your task"`.',
            "",
            *(lines or ["There are no items yet."]),
            "",
        ]
    ).encode()


def content_of(file: bytes) -> str:
    """What an item's file says, with any local edits."""
    text = _FRAME.sub("", io.TextIOWrapper(io.BytesIO(file), encoding="utf-8-sig", errors="replace").read())
    if footers := list(_FOOTER.finditer(text)):
        text = text[: footers[-1].start()] + text[footers[-1].end() :]
    return text.lstrip("\n").rstrip()


def digest(file: bytes) -> str:
    """The same whichever line endings git or an editor gave the file."""
    return hashlib.sha256(file.removeprefix(b"\xef\xbb\xbf").replace(b"\r", b"")).hexdigest()
