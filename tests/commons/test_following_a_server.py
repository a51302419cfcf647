"""One real server follows another's commons through the life of an entry, on each database."""

import psycopg
import pytest

from tests.commons.servers import listed, operator, send, stored_bytes
from tests.real_server import eventually
from tests.team import INITDB, Postgres

pytestmark = pytest.mark.team

FIRST, CORRECTED, REPUBLISHED = (f"Drain a zanzibar queue {when}." for when in ("first", "slowly", "twice"))


@pytest.fixture(autouse=True, params=["sqlite", "postgresql"])
def database(request, monkeypatch):
    """The servers that start after this use it."""
    monkeypatch.delenv("DATABASE_URL", raising=False)
    if request.param == "sqlite":
        yield
        return
    if not INITDB:
        pytest.skip("PostgreSQL is not installed")
    with Postgres() as cluster:
        monkeypatch.setenv("DATABASE_URL", cluster.url)
        yield


def holds_the_words(server):
    if url := server.env.get("DATABASE_URL"):
        with psycopg.connect(url) as connection:
            tables = connection.execute(
                "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
            ).fetchall()
            rows = [connection.execute(f'SELECT * FROM "{table}"').fetchall() for (table,) in tables]
        return "zanzibar" in repr(rows)
    return b"zanzibar" in stored_bytes(server)


class Team:
    def __init__(self, server):
        self.api = operator(server)

    def waiting(self):
        return listed(self.api, "promotions", status="pending")

    def served(self):
        return sorted(item["content"] for item in self.api.get("snapshot").json()["items"])

    def requests(self):
        return listed(self.api, "requests")

    def approve(self, promotion, **more):
        return send(self.api, f"promotions/{promotion['id']}/verdicts", {"verdict": "approve", **more})

    def add(self, content):
        item = send(self.api, "items", {"title": "A rule", "content": content})["id"]
        self.approve(send(self.api, f"items/{item}/promotions", {"tier": "team"}))
        return item

    def publish(self, item, content):
        promotion = send(self.api, f"items/{item}/promotions", {"tier": "commons"})
        self.approve(promotion, edit={"title": "A general rule", "content": content})


def test_a_follower_decides_on_every_change_but_a_purge(servers):
    source, follower = map(Team, servers)
    send(source.api, "commons", {"public": True}, "PATCH")
    feed = {"url": f"{servers[0].url}/commons/feed", "topics": ["queue"]}
    subscription = send(follower.api, "subscriptions", feed)["id"]

    def after_reading(check):
        # A reading that is under way may have begun before the change.
        return eventually(lambda: send(follower.api, f"subscriptions/{subscription}/readings") and check())

    def offered(content):
        [promotion] = after_reading(lambda: [row for row in follower.waiting() if row["content"] == content])
        return promotion

    item, plants = source.add("Drain mq-1."), source.add("Water the fern.")
    source.publish(plants, "Water the plants.")
    source.publish(item, FIRST)
    proposal = offered(FIRST)
    assert follower.served() == [] and len(follower.waiting()) == 1
    copy = follower.approve(proposal)["item_id"]

    source.approve(send(source.api, f"items/{item}/commons", {"content": CORRECTED}, "PATCH"))
    proposal = offered(CORRECTED)
    assert proposal["item_id"] == copy and follower.served() == [FIRST] and follower.requests() == []
    follower.approve(proposal)

    # Revising the team's own wording withdraws the entry.
    send(source.api, f"items/{item}", {"content": "Drain mq-2."}, "PATCH")
    source.approve(source.waiting()[0])
    after_reading(follower.requests)
    assert follower.served() == [CORRECTED]

    source.publish(item, REPUBLISHED)
    proposal = offered(REPUBLISHED)
    assert proposal["item_id"] == copy and follower.served() == [CORRECTED] and follower.requests() == []
    follower.approve(proposal)

    # A second topic reads the feed from its start, and repeats none of this.
    send(follower.api, "subscriptions", feed | {"topics": ["plants"]})
    follower.approve(offered("Water the plants."))
    assert follower.waiting() == follower.requests() == []
    assert follower.served() == [REPUBLISHED, "Water the plants."]

    send(source.api, f"items/{plants}/commons", method="DELETE")
    [request] = after_reading(follower.requests)
    send(follower.api, f"items/{request['item_id']}", {"status": "archived"}, "PATCH")
    assert follower.served() == [REPUBLISHED] and follower.requests() == []

    send(source.api, f"items/{item}/purge")
    after_reading(lambda: follower.api.get(f"items/{copy}").status_code == 404)
    assert follower.served() == []
    # Every wording that the entry has had is gone from both servers.
    eventually(lambda: not any(map(holds_the_words, servers)))
