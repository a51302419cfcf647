"""How an item's words and quotes stand in a signed claim. Imports no Django."""

import hashlib
from contextlib import suppress
from typing import Any
from uuid import UUID

from knowledge.wording import LONGEST_TITLE, Wording

# Refs that tie a claim to Gleanwell's own records. The others are what the item is about.
OWN_REF = "gleanwell:"
QUOTE_REF = f"{OWN_REF}quote:"
SERIES_REF = f"{OWN_REF}entry:"
_DERIVED_TITLE = 80


def statement_of(wording: Wording) -> str:
    return f"{wording.title}\n\n{wording.content}"


def wording_in(body: dict[str, Any]) -> Wording:
    """Another client's statement may have no title. Its first words then serve as one."""
    title, _, content = body["statement"].partition("\n\n")
    if not (title.strip() and content.strip()) or "\n" in title or len(title) > LONGEST_TITLE:
        content = body["statement"]
        title = " ".join(content.split())[:_DERIVED_TITLE]
    return Wording(title, content, tuple(body["topics"]), refs_in(body))


def refs_in(body: dict[str, Any]) -> tuple[str, ...]:
    return tuple(ref["uri"] for ref in body.get("refs", ()) if not ref["uri"].startswith(OWN_REF))


def quotes_in(body: dict[str, Any]) -> list[str]:
    uris = (ref["uri"] for ref in body.get("refs", ()))
    return [uri.removeprefix(QUOTE_REF) for uri in uris if uri.startswith(QUOTE_REF)]


def series_in(body: dict[str, Any]) -> UUID | None:
    """Of a commons' claim: what it shares with the entries that it corrects."""
    for ref in body.get("refs", ()):
        if ref["uri"].startswith(SERIES_REF):
            with suppress(ValueError):
                return UUID(ref["uri"].removeprefix(SERIES_REF))
    return None


def quote_digest(salt: str, quote: str) -> str:
    """Salted, so that a claim confirms nobody's guess at a private or purged quote."""
    return hashlib.sha256(f"{salt}\n{quote}".encode()).hexdigest()
