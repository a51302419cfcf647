"""Odd text and times go in through the doors, and then through every sweep, page and backup."""

import json
import logging
import random
import uuid
from datetime import UTC, datetime

import orjson
import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile

from core.signing import timestamp
from tests.background.sweeping import failing, sweep_all
from tests.crawling import crawl
from tests.effort import EFFORT
from tests.knowledge import OwnKey
from tests.people import Person
from tests.scripted import Extractor, is_extraction
from tests.traces.spans import genai, span
from workbench import figures
from workbench.backup import tables
from workbench.upkeep import surveying

RULE = "Always drain the queue first."
PIECES = [
    *(
        "\0",
        "\ud83d",
        "\udc00",
        "\\u0000",
        "\\ud83d",
        "\\\\u0000",
        "\U0001f600",
        "\ufeff",
        "\uffff",
        "\u202e",
    ),
    *("\u0303", "ß", "İ", "ﷺ", "²", "٣", "中文", "\u2028", "\x85", "\x1b[31m", "\r\n", "\n\n", "\t", " "),
    *('"', "'", "\\", "%s", "%", "{0}", "{{", "<b>", "[", '["', "`", "$(", "*", "#", ":", "command: "),
    *(
        "Exit code: ",
        "Wall time: 999999.9 seconds",
        "9" * 5000,
        "x" * 9000,
        "[" * 2000,
        "gleanwell:delivered",
    ),
]
TIMES = [
    *("0001-01-01T00:00:00Z", "0001-01-01T00:30:00Z", "0001-01-01T00:00:00+14:00", "0099-03-01T00:00:00Z"),
    *("1582-10-10T00:00:00Z", "1969-12-31T23:59:59Z", "1970-01-01T00:00:00Z", "1971-01-01T00:00:00Z"),
    *("2016-12-31T23:59:60Z", "2024-02-29T00:00:00", "2038-01-19T03:14:08Z", "2199-12-31T23:59:59Z"),
    *("9999-12-31T23:59:59.999999Z", "9999-12-31T23:59:59-23:59", "", 0, -1, 1e18, -62135596800, None),
]
NANOSECONDS = [0, 1, 10**9, 2**63 - 1, 2**63, 2**64 - 1]
# Times that senders set, which an earlier release stored as they came.
REPORTED = {
    "traces.Message": ["written_at"],
    "traces.Conversation": ["started_at", "last_message_at"],
    "knowledge.Evidence": ["said_at"],
    "knowledge.Serving": ["served_at"],
    "knowledge.Delivery": ["created_at"],
    "knowledge.Claim": ["created_at"],
    "knowledge.Endorsement": ["issued_at"],
    "memory.Command": ["created_at"],
    "recurrence.Repeat": ["said_at"],
}
EXTREMES = [datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)]


class Sender:
    """Each door may refuse what it is sent, but not with a server error."""

    def __init__(self, person, seed):
        self.person, self.chance, self.key = person, random.Random(seed), OwnKey(person)
        self.item = person.get(f"items/{person.publish(RULE)}")

    def text(self):
        return "".join(self.chance.choices(PIECES, k=self.chance.randint(1, 4)))

    def time(self):
        return self.chance.choice(TIMES)

    def post(self, path, body):
        path = path if path.startswith("/") else f"/api/v1/{path}"
        response = self.person.api.post(path, json.dumps(body), content_type="application/json")
        assert response.status_code < 500, (path, ascii(body))
        return response.json() if response.status_code < 300 and response.content else {}

    def messages(self):
        command = self.chance.choice(
            [["bash", "-lc", self.text()], json.dumps(["echo", self.text()]), self.text()]
        )
        arguments = json.dumps({"command": command, "workdir": self.text()})
        messages = [
            {"role": "user", "content": f"{self.text()} Never mind the {self.text()} part."},
            {
                "role": "assistant",
                "tool_calls": [{"id": "1", "function": {"name": "shell", "arguments": arguments}}],
            },
            {
                "role": "tool",
                "tool_call_id": "1",
                "content": self.chance.choice([json.dumps, str])(self.text()),
            },
            {"role": "assistant", "content": self.text()},
            {"role": "user", "content": f"{self.text()} {RULE}"},
        ]
        return [
            message | {"written_at": self.time() if self.chance.random() < 0.4 else None}
            for message in messages
        ]

    def conversation(self):
        self.post("conversations", {"external_id": self.text(), "messages": self.messages()})

    def upload(self):
        content = json.dumps({"id": self.text(), "messages": self.messages()}).encode()
        self.person.page("sources/upload", {"files": SimpleUploadedFile("chat.json", content)})

    def spans(self):
        attributes = genai([("user", f"{self.text()} {RULE}")], self.text())
        times = {f"{end}TimeUnixNano": str(self.chance.choice(NANOSECONDS)) for end in ("start", "end")}
        sent = span("chat", attributes, trace=str(self.chance.random()), session=self.text()) | times
        self.post("/v1/traces", {"resourceSpans": [{"scopeSpans": [{"spans": [sent]}]}]})

    def approved_item(self):
        item = self.post("items", {"title": self.text(), "content": self.text(), "tags": [self.text()[:9]]})
        if item and (promotion := self.post(f"items/{item['id']}/promotions", {"tier": "team"})):
            self.post(f"promotions/{promotion['id']}/verdicts", {"verdict": "approve", "basis": self.text()})

    def signed(self):
        at = timestamp(self.chance.choice([EXTREMES[0], datetime(1969, 1, 1, tzinfo=UTC)]))
        self.post("items", {"claim": self.key.claim(f"Old\n\nRule {self.chance.random()}.", asserted_at=at)})

    def push(self):
        quote = {"quote": self.text(), "speaker": "human", "said_at": self.time()}
        self.post(
            "pushes", {"local_id": str(uuid.uuid4()), "title": "Pushed", "content": RULE, "quotes": [quote]}
        )

    def delivery(self):
        served = {
            "channel": "hook",
            "claim_ids": [self.item["claim"]["claim_id"]],
            "conversation": self.text(),
        }
        self.post("deliveries", {"id": str(uuid.uuid4()), "created_at": self.time(), **served})

    def tools(self):
        for name, arguments in {
            "propose": {"items": [{"content": self.text()}]},
            "commands": {"record": [{"command": self.text(), "outcome": "failure", "output": self.text()}]},
            "search_knowledge": {"query": self.text()},
        }.items():
            self.post(f"tools/{name}", {"arguments": arguments})

    def use_every_door(self):
        for door in (self.conversation, self.upload, self.spans, self.approved_item, self.signed):
            door()
        for door in (self.conversation, self.push, self.delivery, self.tools):
            door()

    def answer(self, request):
        """As a model, with odd text in whatever it writes itself."""
        answer = Extractor()(request)
        if not is_extraction(request):
            return {"relations": [self.chance.choice(["same", "distinct"]) for _ in answer["relations"]]}
        if "plum" not in request["messages"][-1]["content"]:
            for found in answer["items"]:
                found |= {
                    "title": self.text(),
                    "tags": [self.text()],
                    "content": found["content"] + self.text(),
                }
            answer["items"].append({"quote": self.text(), "content": self.text(), "title": self.text()})
        return answer


def store_extreme_times(project_rows, chance):
    for label, names in REPORTED.items():
        for row in project_rows(apps.get_model(label)):
            if chance.random() < 0.6:
                type(row).objects.filter(pk=row.pk).update(
                    **{name: chance.choice(EXTREMES) for name in names}
                )


@pytest.mark.parametrize("seed", range(EFFORT))
def test_nothing_odd_fails_a_sweep_or_holds_up_another_project(admin, model, monkeypatch, caplog, seed):
    monkeypatch.setattr(figures, "LARGE", 0)
    monkeypatch.setattr(surveying, "LARGE", 0)
    sender = Sender(admin, seed)
    model.respond = sender.answer
    goal = admin.start_extracting()
    for _ in range(3):
        sender.use_every_door()
    admin.post(f"goals/{goal}/backfills")
    sweep_all()
    sender.use_every_door()
    store_extreme_times(lambda model: model.objects.order_by("pk"), sender.chance)
    admin.actor.project.items.update(recount_at=admin.actor.project.created_at)
    admin.post(f"goals/{admin.add_goal('Again')}/backfills")
    admin.call("put", "retention", {"days": 1})

    other = Person("elsewhere", "outsider", "admin")
    other.start_extracting()
    call = {"id": "1", "function": {"name": "bash", "arguments": '{"command": "make plum"}'}}
    said = [
        {"role": "user", "content": "Always build the plum."},
        {"role": "assistant", "tool_calls": [call]},
    ]
    other.post("conversations", {"external_id": "plum", "messages": said})
    sweep_all()

    assert [record for record in caplog.records if record.levelno >= logging.ERROR] == [] == failing()
    assert len(other.queue()) == other.actor.project.commands.count() == 1
    assert admin.actor.project.commands.exclude(call=None).exists()
    assert {backfill["status"] for backfill in admin.list(f"goals/{goal}/backfills")} == {"done"}
    assert len(crawl(admin, each=min(EFFORT, 4))) > 30
    for path in ("items", "conversations", "promotions", "deliveries", "snapshot", "export"):
        assert admin.api.get(f"/api/v1/{path}").getvalue()
    for table in apps.get_models():
        if not table.__module__.startswith("allauth."):
            assert b"\\u0000" not in orjson.dumps(list(tables.read(table))).replace(b"\\\\", b"")
