"""Reports the marked blocks that an agent loaded as a session began. Few transcripts show their instruction files."""

import re
import uuid
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus
from pathlib import Path

from core.errors import Problem
from core.text import storable
from gleanwell.cli.client import Client
from gleanwell.hooks.agents import AGENTS
from gleanwell.hooks.connections import Connection
from knowledge.mirror.block import block_in

_IMPORT = re.compile(rb"(?<!\S)@([\w./-]+\.md)\b")
# No retry would mend these. An ingest token, for one, may not report.
_HOPELESS = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.FORBIDDEN,
    HTTPStatus.NOT_FOUND,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
)


def report_loaded(connection: Connection, client: Client, session: str, began: float) -> None:
    """Only Gleanwell's own block is sent, and nothing else of the file."""
    if not session or not (markdown := "\n".join(dict.fromkeys(_blocks(connection, began)))):
        return
    report = {
        "id": str(uuid.uuid5(uuid.NAMESPACE_URL, ascii((session, began)))),
        "conversation": storable(session),
        "markdown": storable(markdown),
        "created_at": datetime.fromtimestamp(began, UTC).isoformat(),
    }
    try:
        client.request("POST", "deliveries/instructions", json=report)
    except Problem as problem:
        if problem.status not in _HOPELESS:
            raise


def _blocks(connection: Connection, began: float) -> Iterator[str]:
    for name in AGENTS[connection.agent].instructions:
        path = Path(connection.root, name)
        content = _as_loaded(path, began)
        imported = (_as_loaded(path.parent / one.decode(), began) for one in _IMPORT.findall(content))
        yield from filter(None, map(block_in, [content, *imported]))


def _as_loaded(path: Path, began: float) -> bytes:
    """Empty if it has changed since, as then nobody knows what it held."""
    with suppress(OSError):
        if path.is_file() and path.stat().st_mtime <= began:
            return path.read_bytes()
    return b""
