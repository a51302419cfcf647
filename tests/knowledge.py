"""Steps that tests of trust, the commons and erasure share."""

import secrets
from datetime import UTC, datetime

from core.models import User
from core.signing import Signer, timestamp
from tests.people import settle


def approved(author, reviewer, content="Use pnpm.", **fields):
    item = author.write(content, **fields)
    reviewer.decide(author.nominate(item))
    return item


def published(author, reviewer, content="Pin the package manager's version.", **fields):
    """The item's id, and its entry in the commons."""
    item = approved(author, reviewer, content, **fields)
    reviewer.decide(reviewer.nominate(item, "commons"))
    return item, reviewer.get(f"items/{item}/commons")


def extracted(person, *turns, **options):
    """The newest item after the person's conversation has been read."""
    person.say(*turns, **options)
    settle()
    return person.list("items")[-1]


def endorse(person, item, verdict="corroborate", expect=None, **fields):
    return person.post(f"items/{item}/endorsements", {"verdict": verdict, **fields}, expect)


def trust(person, item):
    return person.get(f"items/{item}")["trust"]


def served(person):
    return sorted(item["content"] for item in person.get("snapshot")["items"])


def as_agent(person, path, body, expect=None):
    return person.post(path, body, expect, headers={"Gleanwell-Agent": "codex"})


def make_administrator(person):
    User.objects.filter(id=person.actor.user.id).update(is_superuser=True)


class OwnKey(Signer):
    """A client that keeps its key."""

    def __init__(self, person):
        super().__init__(secrets.token_bytes(32))
        self.registered = person.post("keys", {"address": self.address}, 201)

    def claim(self, statement="Packages\n\nUse pnpm.", **fields):
        scope = {"space": self.registered["space"], "segment": None}
        usual = {
            "scope": scope,
            "kind": "semantic",
            "topics": [],
            "refs": [],
            "episodes": [],
            "supersedes": None,
        }
        return self.sign("claim", statement=statement, **usual | {"asserted_at": now()} | fields)


def now():
    return timestamp(datetime.now(UTC))
