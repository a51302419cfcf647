"""Erased text in titles and ids, where blacking it out is not enough."""

from hashlib import sha256

from core.marks import BLACK
from core.redaction import erased


def title_after(title: str, text: str, blacked_out: str) -> str:
    """A title that was cut from the start of `text` may end with half of what was blacked out there."""
    start = title.removesuffix("…")
    if start == title or text == blacked_out:
        return title
    kept = "".join(new for old, new in zip(text, blacked_out, strict=True) if not old.isspace())
    said, marks = "".join(text.split()), iter(kept)
    if not all(
        shown in (old, BLACK)
        for shown, old in zip("".join(start.split()), said.ljust(len(start)), strict=False)
    ):
        return title
    return "".join(shown if shown.isspace() or next(marks) != BLACK else BLACK for shown in start) + "…"


def id_after(external_id: str) -> str:
    """Ids that differ must still differ, so an id that holds erased text gives way to its digest."""
    if erased.black_out(external_id) == external_id:
        return external_id
    return f"erased~{sha256(ascii(external_id).encode()).hexdigest()[:16]}"
