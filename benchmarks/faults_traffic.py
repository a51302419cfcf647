"""The senders and the model that keep the server busy, and their record of what it must hold afterwards."""

import random
import re
import threading
import time
from collections import Counter, deque
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import httpx2

from tests.fake_model import Answer, FakeModel
from tests.scripted import is_extraction
from tests.traces import spans

# Each rule is about one service, and many conversations state it. The names are unlike each other, since merging
# compares a rule only with its three nearest.
SERVICES = """
    bakery harbour glacier violin tractor orchard museum volcano falcon library pharmacy stadium vineyard telescope
    subway desert lantern cathedral jungle canyon bicycle aquarium windmill circus dentist lighthouse cinema meadow
    robot pyramid laundry casino beehive satellite carpenter tulip penguin chess furnace kayak
""".split()  # noqa: SIM905
SERVICE = re.compile("|".join(SERVICES))
RULE = re.compile(r"Always sign [^.<]+\.")
# A real model words a rule differently each time, so that only a comparison can tell that it is known.
WORDINGS = [
    "Always sign the exports of {} before a release.",
    "Before a release, always sign the exports of {}.",
    "The exports of {} must always be signed before a release.",
    "Sign the exports of {} ahead of each release.",
]
GARBAGE = ["", "Bananas.", "<html>Bad gateway</html>", '{"items": [{"quote": "Alw', "\x00\ud800"]
HANG_SECONDS = 25
# Begins the names in a project with no goals. Nothing reads them, so they can come fast enough for kills to hit them.
UNREAD = "unread"
ANSWER_SECONDS = 0.3


@dataclass
class Record:
    # By external id, the texts that were acknowledged, in order.
    acknowledged: dict[str, list[str]] = field(default_factory=dict)
    # Those sent again longer, which take a second run if they had gone quiet meanwhile.
    continued: set[str] = field(default_factory=set)
    replies: Counter[str] = field(default_factory=Counter)
    acknowledged_at: float = 0


def turns_of(name: str) -> list[str]:
    service = random.Random(name).choice(SERVICES)
    return [
        f"Please prepare release {name}.",
        f"I have prepared release {name}.",
        f"No. Always sign the exports of {service} before a release, as with {name}.",
        f"Understood, {name} is signed now.",
    ]


class Model(FakeModel):
    """Its `mood` is one of: well, hang, rate-limit, fail, garbage."""

    def __init__(self, record: Record, seed: int) -> None:
        super().__init__(self.reply_to)
        self.record, self.chance, self.requests = record, random.Random(seed), deque(maxlen=0)
        self.mood, self.seconds, self.calls = "well", ANSWER_SECONDS, Counter[str]()
        self.called_at = 0.0
        # A killed worker's connection breaks.
        self.server.handle_error = lambda *_: None

    def reply_to(self, request: dict[str, Any]) -> Any:
        question, mood = request["messages"][-1]["content"], self.mood
        self.calls[mood] += 1
        if mood == "hang":
            time.sleep(HANG_SECONDS)
            raise ConnectionAbortedError
        self.called_at = time.monotonic()
        time.sleep(self.seconds)
        match mood:
            case "rate-limit":
                return Answer("Slow down", 429, headers=self.chance.choice([{}, {"Retry-After": "2"}]))
            case "fail":
                return Answer("Overloaded", self.chance.choice([500, 502, 503]))
            case "garbage":
                return self.chance.choice(GARBAGE)
        if is_extraction(request):
            return {"items": [self._item(quote) for quote in RULE.findall(question)]}
        new, *known = SERVICE.findall(question) or [""]
        return {"relations": ["same" if service == new else "distinct" for service in known]}

    def _item(self, quote: str) -> dict[str, str]:
        [service] = SERVICE.findall(quote)
        return {
            "quote": quote,
            "content": self.chance.choice(WORDINGS).format(service),
            "title": f"The {service}",
        }


class Senders:
    """One thread for each way in. Each repeats a request until it is acknowledged, as a real sender would."""

    def __init__(self, api: httpx2.Client, record: Record, prefix: str, seconds: float) -> None:
        self.api, self.record, self.prefix, self.stopping = api, record, prefix, threading.Event()
        paces = {self._post: seconds, self._import: 3 * seconds, self._export: seconds}
        self.threads = [threading.Thread(target=self._repeat, args=way, daemon=True) for way in paces.items()]

    def start(self) -> None:
        for thread in self.threads:
            thread.start()

    def stop(self) -> None:
        self.stopping.set()
        for thread in self.threads:
            thread.join(120)
            assert not thread.is_alive(), "A request was never acknowledged"

    def import_all(self, names: list[str]) -> None:
        # With no time, an imported message would wait for a backfill.
        now = datetime.now(UTC).isoformat()
        conversations = [
            {
                "external_id": name,
                "source": "faults",
                "messages": [
                    {"speaker": ("human", "agent")[n % 2], "text": text, "written_at": now}
                    for n, text in enumerate(turns_of(name))
                ],
            }
            for name in names
        ]
        self.send("imports", {"conversations": conversations})
        self.record.acknowledged |= {name: turns_of(name) for name in names}

    def send(self, path: str, body: Any) -> None:
        while True:
            try:
                reply = self.api.post(path, json=body)
            except httpx2.TransportError:
                self.record.replies["no answer"] += 1
            else:
                is_bare = reply.status_code == 503 and "Retry-After" not in reply.headers
                self.record.replies[f"{reply.status_code}{' with no Retry-After' * is_bare}"] += 1
                if reply.is_success:
                    self.record.acknowledged_at = time.monotonic()
                    return
            time.sleep(0.5)

    def _repeat(self, send: Any, seconds: float) -> None:
        number = 0
        while not self.stopping.wait(seconds):
            send(number := number + 1)

    def _post(self, number: int) -> None:
        name = f"{self.prefix}-post-{number}"
        if number % 3 == 0:
            self.record.continued.add(name)
        for length in (2, 4) if name in self.record.continued else (4,):
            texts = turns_of(name)[:length]
            messages = [{"role": role, "content": text} for role, text in spans.turns(*texts)]
            self.send("conversations", {"external_id": name, "messages": messages})
            self.record.acknowledged[name] = texts

    def _import(self, number: int) -> None:
        self.import_all([f"{self.prefix}-import-{number}-{part}" for part in range(3)])

    def _export(self, number: int) -> None:
        name, now = f"{self.prefix}-otlp-{number}", int(time.time()) - spans.START
        texts = turns_of(name)
        calls = [
            spans.span(
                f"{name}-{n}",
                spans.genai(spans.turns(*texts[:n]), texts[n]),
                name,
                at=now + n - 1,
                session=name,
            )
            for n in (1, 3)
        ]
        self.send(str(self.api.base_url.join("/v1/traces")), spans.traces(calls))
        self.record.acknowledged[name] = texts
