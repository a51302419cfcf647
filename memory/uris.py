"""How resources are named and hashed, the same on a client and on the server. Imports no Django."""

import hashlib
import posixpath
import re
from enum import StrEnum
from typing import Any

from core.errors import Invalid
from core.redaction import redact
from knowledge.mirror.documents import digest
from knowledge.statements import OWN_REF
from knowledge.wording import LONGEST_REF
from memory.text import clipped

COMMAND = "command:"
LONGEST_SNAPSHOT = 100_000
# The hash of a file that was deleted.
GONE = "0" * 64


class Kind(StrEnum):
    FILE = "file"
    URL = "url"
    COMMAND = "command"
    # Only its own `refresh` command says how to get it.
    OTHER = "other"


def kind_of(uri: str) -> Kind:
    if uri.startswith(COMMAND):
        return Kind.COMMAND
    if uri.lower().startswith(("http://", "https://")):
        return Kind.URL
    return Kind.OTHER if re.match(r"(?!file:)[a-z][a-z0-9+-]+:(?!\d)", uri) else Kind.FILE


def plain(uri: str) -> str:
    """One spelling for each path, so that items and resources meet."""
    uri = uri.strip()
    if not uri or kind_of(uri) != Kind.FILE:
        return uri
    return posixpath.normpath(re.sub(r"^file:(//)?", "", uri).replace("\\", "/"))


def checked(uri: str) -> str:
    uri = plain(uri)
    if not uri.removeprefix(COMMAND).strip() or len(uri) > LONGEST_REF or uri.startswith(OWN_REF):
        raise Invalid(f"A resource is a path, a URL or {COMMAND}..., of up to {LONGEST_REF} characters.")
    if redact(uri) != uri:
        raise Invalid("The URI holds a secret. Take it out, and read it from the environment in `refresh`.")
    if kind_of(uri) == Kind.FILE and re.match(r"/|~|\.\.?(/|$)|[A-Za-z]:", uri):
        raise Invalid(f"{uri} is not a path inside the repository. Give it from the repository's top.")
    return uri


def hash_of(content: bytes) -> str:
    """Text has one hash, whichever line endings a checkout gave it."""
    return hashlib.sha256(content).hexdigest() if b"\0" in content else digest(content)


def sighting_of(content: bytes) -> dict[str, Any]:
    """Its hash, and its redacted text unless it is binary."""
    text = "" if b"\0" in content else content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    return {"hash": hash_of(content), "snapshot": clipped(text, LONGEST_SNAPSHOT)}
