"""The one marked block that a pull keeps in a file such as AGENTS.md. No other byte of the file changes."""

import re
from pathlib import Path

from core.errors import Conflict, Invalid
from knowledge.mirror.documents import digest

_BEGIN = re.compile(rb"(?:^|(?<=\A\xef\xbb\xbf))<!-- gleanwell:begin ([0-9a-f]{12})\b[^\n]*\n", re.MULTILINE)
_END = re.compile(rb"^<!-- gleanwell:end -->", re.MULTILINE)
# Cursor ignores a rule that has no front matter.
_CURSOR_RULE = b"---\ndescription: Approved project knowledge\nalwaysApply: true\n---\n"


def frame(markdown: str) -> bytes:
    """The opening line carries a digest, by which the next pull knows whether someone has edited the block."""
    # An item that quotes these markers must not end the block.
    inside = re.sub(r"(?m)^(?=<!-- gleanwell:(begin|end))", " ", markdown).encode()
    begin = f"<!-- gleanwell:begin {digest(inside)[:12]} (written by `gleanwell knowledge pull --into`) -->\n"
    return begin.encode() + inside + b"<!-- gleanwell:end -->"


def with_block(path: Path, markdown: str) -> bytes | None:
    """What the file should hold, or None if it does."""
    old = path.read_bytes() if path.exists() else b""
    if b"\0" in old:
        raise Invalid(f"{path} is not UTF-8 text. It was left alone.")
    newline = b"\r\n" if old.count(b"\r\n") * 2 > old.count(b"\n") else b"\n"
    block = frame(markdown).replace(b"\n", newline)
    begins, ends = list(_BEGIN.finditer(old)), list(_END.finditer(old))
    if not begins and not ends:
        start = old or (_CURSOR_RULE if path.suffix == ".mdc" else b"")
        gap = (newline if start.endswith(b"\n") else newline * 2) if start else b""
        return start + gap + block + newline
    if len(begins) != 1 or len(ends) != 1 or ends[0].start() < begins[0].end():
        raise Conflict(
            f"{path} should have one gleanwell:begin line and then one gleanwell:end line. "
            "It was left alone. Delete those lines and what they enclose, and pull again.",
            code="damaged_block",
        )
    (begin,), (end,) = begins, ends
    if digest(old[begin.start() : end.end()]) == digest(block):
        return None
    if not digest(old[begin.end() : end.start()]).startswith(begin[1].decode()):
        raise Conflict(
            f"The marked block in {path} was edited, so it was left alone. "
            "Move your words out of it, delete the block with its two marker lines, and pull again.",
            code="edited_block",
        )
    return old[: begin.start()] + block + old[end.end() :]


def block_in(file: bytes) -> str:
    """What stands between the markers. Empty if there is no whole block."""
    begin = _BEGIN.search(file)
    end = _END.search(file, begin.end()) if begin else None
    return file[begin.end() : end.start()].decode(errors="replace") if begin and end else ""
