"""A scripted OpenAI-compatible endpoint on loopback."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    """A reply that needs more than its text."""

    text: str = ""
    status: int = 200
    finish_reason: str = "stop"
    headers: dict = field(default_factory=dict)
    # In place of the completion's own.
    fields: dict = field(default_factory=dict)
    # In place of the whole body.
    body: bytes | None = None


class FakeModel:
    """Answers from `script` in order, then with `respond(request)`.

    An answer is text, a value to send as JSON, an Answer, or a function of the request that gives one.
    """

    def __init__(self, respond=lambda request: {"items": []}):
        self.script = []
        self.respond = respond
        self.requests = []
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.model = self
        self.url = f"http://127.0.0.1:{self.server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.server.shutdown()
        self.server.server_close()

    @property
    def prompts(self):
        return ["\n".join(message["content"] for message in request["messages"]) for request in self.requests]

    def answer(self, request):
        self.requests.append(request)
        answer = self.script.pop(0) if self.script else self.respond
        answer = answer(request) if callable(answer) else answer
        if isinstance(answer, Answer):
            return answer
        return Answer(answer if isinstance(answer, str) else json.dumps(answer))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request["headers"] = {name.lower(): value for name, value in self.headers.items()}
        request["path"] = self.path
        answer = self.server.model.answer(request)
        if answer.body is not None:
            return self.reply(answer, answer.body)
        if self.path.endswith("/embeddings") and answer.status == 200:
            return self.reply(answer, answer.text.encode())
        message = {"role": "assistant", "content": answer.text}
        completion = {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 0,
            "model": request["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": answer.finish_reason}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120},
            **answer.fields,
        }
        body = json.dumps(
            completion if answer.status == 200 else {"error": {"message": answer.text}}
        ).encode()
        return self.reply(answer, body)

    def reply(self, answer, body):
        self.send_response(answer.status)
        for name, value in {"Content-Type": "application/json", **answer.headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
