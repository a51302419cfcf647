"""Calls to a real server."""

import json


def operator(server):
    """The instance's administrator, as a command on the server's machine is."""
    return server.api(json.loads((server.folder / "home/server.json").read_text())["key"])


def send(api, path, body=None, method="POST"):
    response = api.request(method, path, json=body or {})
    assert response.is_success, response.text
    return response.json() if response.content else None


def listed(api, path, **query):
    return api.get(path, params=query).json()["results"]


def stored_bytes(server):
    return b"".join(path.read_bytes() for path in (server.folder / "home").rglob("*") if path.is_file())
