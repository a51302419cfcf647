import hashlib
import json
from http.server import BaseHTTPRequestHandler, HTTPServer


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
