"""Every route as a request with real arguments: the lines of routes.txt, filled in from a furnished project.

`send` makes one of `calls(set_stage(model))` in this process, and `request_of` gives what another client needs.
"""

import base64
import hmac
import json
import re
import time
from dataclasses import dataclass
from pathlib import Path
from string import Template
from urllib.parse import parse_qsl, urlencode, urlsplit

import yaml
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.urls import URLResolver, get_resolver, resolve

from tests.stage import PEOPLE, WEBHOOK_KEY

TABLE = Path(__file__).with_name("routes.txt")
LINE = re.compile(r"(?P<who>\S+) +(?P<method>[A-Z]+) +(?P<path>/\S*) *(?P<body>.*)")
TAKES_A_TOKEN = ("/api/v1/", "/cq/", "/v1/", "/metrics")

_REVIEWERS = {"reviewer", "admin", "administrator"}
_CONTRIBUTORS = {"contributor", "owner", *_REVIEWERS}
GROUPS = {
    "anyone": set(PEOPLE),
    "users": set(PEOPLE) - {"signed-out"},
    "members": {"ingest", "reader", *_CONTRIBUTORS},
    "senders": {"ingest", *_CONTRIBUTORS},
    "readers": {"reader", *_CONTRIBUTORS},
    "contributors": _CONTRIBUTORS,
    "reviewers": _REVIEWERS,
    "admins": {"admin", "administrator"},
    "nobody": set(),
    **{name: {name} for name in PEOPLE},
}


@dataclass(frozen=True)
class Call:
    # As the table has it, less who may.
    line: str
    # From the least able to the most.
    allowed: list[str]
    method: str
    path: str
    body: object

    @property
    def route(self):
        return resolve(urlsplit(self.path).path).route

    @property
    def template(self):
        """As the OpenAPI document names the route."""
        return "/" + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", self.route)

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.path).query))

    @property
    def takes_a_token(self):
        return self.path.startswith(TAKES_A_TOKEN)

    def is_at_home(self, name):
        """An outsider's token that names nothing here acts on its own project."""
        return name == "outsider" and self.takes_a_token and "$" not in self.line


def people_in(groups):
    named = set().union(*(GROUPS[group] for group in groups.split(",")))
    return [name for name in PEOPLE if name in named]


def calls(stage):
    found = []
    # An indented line continues the one before.
    for line in re.sub(r"\n +", " ", TABLE.read_text()).splitlines():
        if line and not line.startswith("#"):
            who, method, path, body = LINE.fullmatch(line).groups()
            real_path, real_body = (Template(text).substitute(stage.names) for text in (path, body))
            said = f"{method} {path} {body}".strip()
            found.append(Call(said, people_in(who), method, real_path, yaml.safe_load(real_body)))
    return found


def views(patterns=None, prefix=""):
    """Each route of the URLconf, with its view."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern).removeprefix("^" if prefix else "")
        if isinstance(pattern, URLResolver):
            yield from views(pattern.url_patterns, route)
        else:
            yield route, pattern.callback


def request_of(stage, call, name):
    """The body and the headers with which that person makes the call. A CSRF token is not among them."""
    person, headers = stage.people[name], {"Content-Type": "application/json"}
    body = b"" if call.body is None else json.dumps(call.body).encode()
    if call.takes_a_token:
        return body, headers | ({"Authorization": f"Bearer {person.token}"} if person else {})
    if call.path.startswith("/webhooks/"):
        return body, headers | (_signed(body) if "unsigned" not in call.path else {})
    headers = {"Accept": "text/html,*/*", "Content-Type": "application/x-www-form-urlencoded"}
    if person:
        headers["Cookie"] = stage.sessions[name]
    form = call.body or {}
    if "files" in form:
        upload = {"files": SimpleUploadedFile("chat.json", json.dumps(form["files"]).encode())}
        return encode_multipart(BOUNDARY, upload), headers | {"Content-Type": MULTIPART_CONTENT}
    return urlencode(form, doseq=True, errors="surrogatepass").encode(), headers


def send(stage, call, name, **more_headers):
    """Makes the call in this process."""
    body, headers = request_of(stage, call, name)
    stage.client.cookies.clear()
    return stage.client.generic(
        call.method, call.path, body, headers.pop("Content-Type"), headers=headers | more_headers
    )


def _signed(body):
    now = str(int(time.time()))
    digest = hmac.digest(WEBHOOK_KEY, f"msg_1.{now}.".encode() + body, "sha256")
    signature = f"v1,{base64.b64encode(digest).decode()}"
    return {"webhook-id": "msg_1", "webhook-timestamp": now, "webhook-signature": signature}
