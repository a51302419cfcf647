"""Sending any number of entries to a route that takes batches."""

import json
from collections.abc import Sequence
from typing import Any

from gleanwell.cli.client import Client

# Of the largest snapshots, these still fit a request.
ENTRIES_AT_ONCE = 50


def send(client: Client, route: str, key: str, entries: Sequence[Any], **fields: Any) -> list[dict[str, Any]]:
    """A result for each entry. As ASCII, so that a lone surrogate in a file is no reason to stop."""
    results = []
    for start in range(0, len(entries), ENTRIES_AT_ONCE):
        body = json.dumps({key: entries[start : start + ENTRIES_AT_ONCE], **fields})
        reply = client.request("POST", route, content=body, headers={"Content-Type": "application/json"})
        results += reply.json()["results"]
    return results
