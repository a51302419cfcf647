"""What a connection does for knowledge: it refreshes the pulled folder, offers items, and reports what it gave."""

import json
import time
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus
from pathlib import Path

from core.errors import Problem
from core.files import read_state, write_atomically
from core.redaction import redact
from core.text import storable
from gleanwell.cli.client import Client
from gleanwell.hooks import connections
from gleanwell.hooks.connections import Connection
from knowledge.layout import Statement, lay_out

MOST_OFFERED = 3
OFFER_TOKENS = 600
# Nobody asked for an offer, so it takes a closer match than a search does.
LEAST_SCORE = 0.25
SERVER_SECONDS = 1.5
LONGEST_PROMPT = 2000
REMEMBER_SESSIONS_SECONDS = 30 * 86_400
INTRO = "Approved project knowledge that may apply to this task."


def offer(folder: Path, session: str, prompt: str) -> str:
    if not (connection := connections.enter(folder)):
        return ""
    # Cut only after redacting, or half a secret would no longer look like one.
    found = _search(connection, storable(redact(prompt[:100_000]))[:LONGEST_PROMPT])
    statements = [statement for statement, score in found if score >= LEAST_SCORE]
    if not statements:
        return ""
    layout = lay_out(statements, OFFER_TOKENS, INTRO)
    whole = [one.claim_id for one in statements[: layout.whole]]
    _queue_report(connection, "hook", whole, session)
    return layout.markdown


def note_found(root: Path, claim_ids: list[str]) -> None:
    """`find` uses no server. In a connected checkout, what it showed is reported with the next upload."""
    with suppress(OSError):
        connected = (one for one in connections.load_all() if one.root == str(root))
        if connection := next(connected, None):
            _queue_report(connection, "find", claim_ids, "")


def send_reports(connection: Connection, client: Client) -> None:
    for path in sorted(connection.folder.glob("served/*.json")):
        try:
            if report := read_state(path):
                client.request("POST", "deliveries", json=report)
        except Problem as problem:
            # No retry would mend these. An ingest token, for one, may not report.
            if problem.status not in (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN):
                raise
        path.unlink(missing_ok=True)


def refresh(connection: Connection, client: Client) -> str:
    """Returns what went wrong, if a retry would not mend it."""
    from gleanwell.cli.knowledge.puller import Puller
    from knowledge.mirror import unreviewed
    from knowledge.mirror.find import find

    folder = connection.knowledge_path
    try:
        for mark in connection.folder.glob("offered/*"):
            if mark.stat().st_mtime < time.time() - REMEMBER_SESSIONS_SECONDS:
                mark.unlink()
        kept = Puller(client).approved(folder).kept
        if unreviewed.is_pulled(folder):
            kept |= Puller(client).unreviewed(folder).kept
        # Embeds what is new now, as an offer made without the server has no time for that.
        find(folder, "ready", limit=1, notify=lambda text: None)
    except OSError as error:
        return f"Could not refresh {folder}: {error.strerror}."
    except Problem as problem:
        if problem.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise
        return f"Could not refresh {folder}: {problem.detail}"
    return " ".join(f"Left alone: {name} {reason}." for name, reason in kept.items())


def _search(connection: Connection, prompt: str) -> list[tuple[Statement, float]]:
    """The server knows what is trusted and current. The pulled folder answers when it does not."""
    with suppress(Problem):
        client = Client(connection.target(), timeout=SERVER_SECONDS, attempts=1)
        results = client.post("offers", {"prompt": prompt, "limit": MOST_OFFERED})["results"]
        return [
            (Statement(one["item_id"], one["claim_id"], one["title"], one["content"]), one["score"])
            for one in results
        ]
    from knowledge.mirror.find import find

    with suppress(Problem):
        hits = find(connection.knowledge_path, prompt, limit=MOST_OFFERED, notify=lambda text: None)
        return [
            (Statement(hit.entry.id, hit.entry.claim_id, hit.entry.title, hit.content), hit.score)
            for hit in hits
            if hit.is_approved
        ]
    return []


def _queue_report(connection: Connection, channel: str, claim_ids: list[str], session: str) -> None:
    if claim_ids:
        report = {
            "id": str(uuid.uuid4()),
            "channel": channel,
            "claim_ids": claim_ids,
            "conversation": session,
        }
        data = json.dumps({**report, "created_at": datetime.now(UTC).isoformat()}).encode()
        write_atomically(connection.folder / "served" / f"{report['id']}.json", data)
