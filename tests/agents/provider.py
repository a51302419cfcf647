"""A scripted model on loopback that speaks the three agents' APIs: Anthropic's, OpenAI's Responses and Gemini's."""

import json
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REPLY = "Understood."
# For the agents' own questions, such as which model to route to, or what to call the conversation.
BLANKS = {"string": "unknown", "integer": 1, "number": 1, "boolean": False, "array": []}


class Provider:
    """Says `REPLY`, unless a request that offers tools holds a text in `answers` or `stalls`."""

    def __init__(self):
        self.requests = []
        # For a text of a prompt, what to answer once: a text, or a tool's name and input.
        self.answers = {}
        # Texts of prompts that get no answer.
        self.stalls = set()
        self.closed = threading.Event()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.provider = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closed.set()
        self.server.shutdown()
        self.server.server_close()

    def requests_with(self, text):
        return [request for request in self.requests if text in request]

    def answer(self, request):
        """A text, or a call."""
        if schema := schema_in(request):
            return json.dumps(example_of(schema))
        text = json.dumps(request)
        if not (request.get("tools") or "additional_tools" in text):
            return REPLY
        self.requests.append(text)
        if any(prompt in text for prompt in self.stalls):
            self.closed.wait()
        prompt = next((prompt for prompt in self.answers if prompt in text), None)
        return self.answers.pop(prompt) if prompt else REPLY


def schema_in(request):
    formats = ((request.get(name) or {}).get("format") or {} for name in ("text", "output_config"))
    schemas = [
        request.get("generationConfig", {}).get("responseJsonSchema"),
        *(f.get("schema") for f in formats),
    ]
    return next(filter(None, schemas), None)


def example_of(schema):
    kind = str(schema.get("type")).lower()
    if kind == "object":
        return {name: example_of(field) for name, field in schema.get("properties", {}).items()}
    return schema["enum"][0] if "enum" in schema else BLANKS.get(kind)


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def anthropic_events(answer):
    if isinstance(answer, str):
        block, stop = {"type": "text", "text": ""}, "end_turn"
        delta = {"type": "text_delta", "text": answer}
    else:
        block, stop = {"type": "tool_use", "id": new_id("toolu"), "name": answer[0], "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(answer[1])}
    usage = {"input_tokens": 10, "output_tokens": 2}
    message = {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": [],
    }
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai_events(answer):
    if isinstance(answer, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": answer}]}
    else:
        item = {"type": "custom_tool_call", "call_id": new_id("call"), "name": answer[0], "input": answer[1]}
    response = {"id": new_id("resp")}
    usage = {"input_tokens": 10, "output_tokens": 2, "total_tokens": 12}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "output_index": 0, "item": item | {"id": new_id("item")}},
        {"type": "response.completed", "response": response | {"usage": usage}},
    ]


def gemini_events(answer):
    is_text = isinstance(answer, str)
    part = {"text": answer} if is_text else {"functionCall": {"name": answer[0], "args": answer[1]}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 2, "totalTokenCount": 12}
    return [{"candidates": [candidate], "usageMetadata": usage}]


STREAMS = {"messages": anthropic_events, "responses": openai_events, "streamGenerateContent": gemini_events}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        method = self.path.partition("?")[0].replace(":", "/").rpartition("/")[2]
        if method in STREAMS:
            events = STREAMS[method](self.server.provider.answer(request))
            self.reply("text/event-stream", "".join(map(server_sent, events)))
        elif method == "generateContent":
            self.reply("application/json", json.dumps(gemini_events(self.server.provider.answer(request))[0]))
        else:
            self.send_error(404)

    def reply(self, kind, body):
        # An agent that was interrupted has hung up.
        with suppress(OSError):
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


def server_sent(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
