import hashlib
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from gleanwell.cli import main


class Snapshots(HTTPServer):
    """Serves whatever a test puts in `items`, including what the real server would refuse to store."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.project, self.items, self.statuses = "web", {}, []

    def approve(self, id, title, content, tags=()):
        self.items[id] = {
            "id": id,
            "title": title,
            "content": content,
            "tags": list(tags),
            "type": "fact",
            "tier": "team",
            "url": f"https://example.com/items/{id}",
            "claim": {"claim_id": hashlib.sha256(ascii((title, content)).encode()).hexdigest()},
        }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.dumps(
            {"project": self.server.project, "items": list(self.server.items.values())}
        ).encode()
        etag = f'"{hashlib.sha256(body).hexdigest()}"'
        status = 304 if self.headers["If-None-Match"] == etag else 200
        self.server.statuses.append(status)
        self.send_response(status)
        self.send_header("ETag", etag)
        self.end_headers()
        if status == 200:
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def snapshots(monkeypatch):
    with Snapshots() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("GLEANWELL_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("GLEANWELL_TOKEN", "made-up")
        server.approve("1", "Use pnpm", "Install packages with pnpm, not npm.", ["tooling"])
        server.approve("2", "Keep the hooks on", "Never commit with --no-verify.")
        yield server
        server.shutdown()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The default folder of a checkout that is the working directory, on a machine with no model."""
    (tmp_path / "checkout" / ".git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "checkout")
    monkeypatch.setenv("GLEANWELL_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GLEANWELL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "checkout" / ".gleanwell" / "knowledge"


@pytest.fixture
def knowledge(snapshots, folder, monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["gleanwell", "knowledge", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=exit.value.code, out=out, err=err)

    return run
