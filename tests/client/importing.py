"""A person's machine, and a stand-in server that shows what left it."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from tests.real_server import COMMAND


class Machine:
    def __init__(self, folder, url, token):
        self.home, self.repository = folder / "home of someone's", folder / "home of someone's" / "app"
        self.repository.mkdir(parents=True)
        subprocess.run(["git", "init", "-q", self.repository], check=True)
        inherited = {name: value for name, value in os.environ.items() if name in ("PATH", "LANG")}
        self.bare_env = inherited | {"HOME": str(self.home)}
        self.env = self.bare_env | {"GLEANWELL_URL": url, "GLEANWELL_TOKEN": token}

    def run(self, *arguments, cwd=None, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, **environment):
        return subprocess.run(
            [COMMAND, *map(str, arguments)],
            env=self.env | environment,
            cwd=cwd or self.repository,
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
        )

    def write(self, name, content):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path


class Recorder(HTTPServer):
    """Refuses connections until `listen`. Answers each of `refusals` once, then accepts everything."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.bodies, self.refusals, self.thread = [], [], None

    def listen(self):
        self.server_activate()
        self.thread = threading.Thread(target=self.serve_forever, args=[0.02], daemon=True)
        self.thread.start()
        return self

    def __exit__(self, *exception):
        if self.thread:
            self.shutdown()
        self.server_close()

    def messages_of(self, external_id):
        sent = [conversation for body in self.bodies for conversation in json.loads(body)["conversations"]]
        own = [conversation for conversation in sent if conversation["external_id"] == external_id]
        return [message for conversation in own for message in conversation["messages"]]

    @property
    def texts(self):
        conversations = [one for body in self.bodies for one in json.loads(body)["conversations"]]
        return [message["text"] for one in conversations for message in one["messages"]]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._reply(
            200, {"project": "acme", "user": "owner", "role": "contributor", "results": [], "next": None}
        )

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.endswith("/missing"):
            asked = json.loads(body)
            held = {message["key"] for message in self.server.messages_of(asked["external_id"])}
            self._reply(200, {"keys": [key for key in asked["keys"] if key not in held]})
            return
        if self.server.refusals:
            self._reply(self.server.refusals.pop(0), {"code": "refused", "detail": "Refused."})
            return
        self.server.bodies.append(body)
        sent = json.loads(body)["conversations"]
        self._reply(200, {"conversations": [{"id": one["external_id"], "added": 1} for one in sent]})

    def _reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json" if status == 200 else "application/problem+json")
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass
