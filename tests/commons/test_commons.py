import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from core import jobs, signing
from core.models import Key
from knowledge.actions import claims
from knowledge.models import Claim, Item
from tests.fake_model import Answer
from tests.knowledge import approved, endorse, extracted, make_administrator, published, served
from tests.people import Person, settle
from workbench.purge.actions import purge_withdrawn_entries

SPECIFIC = "Always drain the acme queue on mq-1.prod.internal before restarting it."
GENERAL = {
    "title": "Drain first",
    "content": "Drain a queue before restarting its broker.",
    "tags": ["queues"],
}


@pytest.fixture
def nominated(teammate, reviewer, model):
    return reviewer.nominate(approved(teammate, reviewer, SPECIFIC, tags=["acme"]), "commons")


def test_an_item_that_proved_out_is_nominated_once(admin, teammate, reviewer, model):
    item = approved(teammate, reviewer)
    endorse(teammate, item), endorse(admin, item)
    settle()
    assert reviewer.queue() == []
    endorse(reviewer, item), endorse(Person("acme", "doubter", "contributor"), item, "contradict")
    settle()
    assert reviewer.queue() == []
    reviewer.post(f"items/{item}/resolutions", {"action": "dismiss_flags"})
    settle()
    [promotion] = reviewer.queue()
    assert (promotion["tier"], promotion["proposer"]) == ("commons", None)
    reviewer.decide(promotion["id"], "reject")
    endorse(admin, item)
    settle()
    assert reviewer.queue() == [] and served(admin) == ["Use pnpm."]
    assert admin.get(f"items/{item}")["review"] == "approved"


@pytest.mark.parametrize(
    "policy", [{"protected_topics": ["pnpm"]}, {"corroborations": None}, {"corroborations": 3}]
)
def test_policy_can_hold_back_automatic_nomination(admin, teammate, reviewer, policy):
    admin.patch("policies/commons", policy)
    item = approved(teammate, reviewer)
    endorse(admin, item), endorse(reviewer, item)
    settle()
    assert reviewer.queue() == []


def test_the_commons_claim_is_new_and_names_nothing_of_the_project(
    admin, teammate, reviewer, outsider, model
):
    admin.start_extracting()
    said = "Always drain the acme queue before restarting it."
    item = extracted(teammate, said)
    reviewer.decide(teammate.nominate(item["id"]))
    endorse(admin, item["id"], basis="It saved acme twice.")
    promotion = reviewer.nominate(item["id"], "commons")
    model.script.append(GENERAL)
    settle()
    page = reviewer.page("review")
    assert said in page and GENERAL["content"] in page
    assert outsider.list("commons/entries") == []
    reviewer.decide(promotion)

    [entry] = outsider.list("commons/entries", q="restarting a broker")
    commons, body = outsider.get("commons"), signing.verify("claim", entry["claim"])
    assert (body["author"], body["scope"]["space"], body["supersedes"]) == (
        commons["key"],
        commons["space"],
        None,
    )
    assert entry["content"] == GENERAL["content"] and entry["trust"]["corroborations"] == 1
    private = [
        item["id"],
        item["claim"]["claim_id"],
        "acme",
        "quote",
        "teammate",
        str(admin.actor.project.id),
    ]
    assert not [text for text in private if text in json.dumps(entry)]
    assert admin.get(f"items/{item['id']}")["tier"] == "commons" and served(admin) == [said]
    assert GENERAL["content"] in teammate.page(f"knowledge/{item['id']}")


def test_a_private_detail_blocks_approval_until_it_is_edited_out(nominated, admin, reviewer, model):
    admin.patch("policies/commons", {"private_names": ["Globex"]})
    model.respond = lambda request: GENERAL | {"content": "Drain mq-1.prod.internal first."}
    settle()
    assert reviewer.get(f"promotions/{nominated}")["private_details"] == [
        {"kind": "host", "text": "mq-1.prod.internal"}
    ]
    assert reviewer.decide(nominated, expect=409)["code"] == "private_details"
    claims = Claim.objects.count()
    for leak in (
        {"tags": ["acme"]},
        {"title": "Ask teammate"},
        {"title": "Drain mq-1"},
        {"content": "Drain it for globex."},
    ):
        reviewer.decide(nominated, edit=GENERAL | leak, expect=409)
    assert Claim.objects.count() == claims
    assert reviewer.decide(nominated, edit=GENERAL)["status"] == "accepted"


@pytest.mark.parametrize("answer", ["Sure!", {"items": []}, Answer(status=401), Answer(status=500)])
def test_a_reviewer_writes_the_general_version_when_the_model_cannot(nominated, reviewer, model, answer):
    model.respond = lambda request: answer
    settle()
    shown = reviewer.get(f"promotions/{nominated}")
    assert shown["note"] and "write the general version yourself" in reviewer.page("review")
    form = GENERAL | {"tags": "queues", "verdict": "approve", "claim_id": shown["claim_id"]}
    reviewer.page(f"review/{nominated}/verdict", form)
    assert reviewer.list("commons/entries")[0]["content"] == GENERAL["content"]


def test_the_draft_waits_under_the_token_cap(nominated, admin, model):
    admin.patch("settings", {"daily_token_cap": 0})
    model.script.append(GENERAL)
    settle()
    assert not model.requests and "daily cap" in admin.get(f"promotions/{nominated}")["note"]
    admin.patch("settings", {"daily_token_cap": 10_000})
    settle()
    assert admin.get(f"promotions/{nominated}")["draft"] == "done"
    assert admin.get("settings")["tokens_spent_today"] == 120


def test_a_draft_never_costs_a_reviewer_their_own_version(nominated, admin, reviewer, model):
    seen = reviewer.get(f"promotions/{nominated}")["claim_id"]
    model.script.append(GENERAL | {"title": "The model's"})
    settle()
    reviewer.decide(nominated, claim_id=seen, expect=409)
    assert reviewer.decide(nominated, claim_id=seen, edit=GENERAL)["title"] == GENERAL["title"]


def test_other_projects_confirm_and_flag_without_being_named(teammate, reviewer, outsider):
    item, entry = published(teammate, reviewer)
    outsider.open("commons").press("It still holds")
    assert outsider.get(f"commons/entries/{entry['id']}")["trust"]["corroborations"] == 1
    outsider.post(
        f"commons/entries/{entry['id']}/endorsements", {"verdict": "contradict", "basis": "Not on Nix."}
    )
    page = reviewer.page("review/flagged")
    assert "Not on Nix." in page and "outsider" not in page + reviewer.page(f"knowledge/{item}")
    assert reviewer.list(f"items/{item}/endorsements") == []
    outsider.get(f"items/{item}", expect=404)


def test_a_subscriber_reviews_entries_and_their_withdrawals(admin, teammate, reviewer, outsider):
    item, entry = published(teammate, reviewer)
    published(teammate, reviewer, "Water the plants.")
    admin.post("subscriptions")
    outsider.patch("policies/team", {"mode": "automatic"})
    outsider.page("settings/commons", {"topics": "package manager"})
    settle(), outsider.post("subscriptions", {"topics": ["package manager"]}, 200), settle()
    [promotion] = outsider.queue()
    assert served(outsider) == admin.queue() == [] and "this server" in outsider.page("review")
    outsider.decide(promotion["id"])
    assert served(outsider) == [entry["content"]]
    outsider.post(f"items/{promotion['item_id']}/promotions", {"tier": "commons"}, 409)

    reviewer.call("delete", f"items/{item}/commons")
    settle()
    outsider.open("review/requests").press("Agree")
    assert served(outsider) == [] and admin.get(f"items/{item}")["tier"] == "team"
    outsider.get(f"commons/entries/{entry['id']}", expect=404)


def test_a_revision_or_archiving_takes_the_old_version_out_of_the_commons(teammate, reviewer):
    revised, _ = published(teammate, reviewer)
    archived, _ = published(teammate, reviewer, "Water the plants.")
    teammate.patch(f"items/{revised}", {"content": "Never pin it."})
    assert len(reviewer.list("commons/entries")) == 2
    reviewer.decide(reviewer.queue()[0]["id"])
    for status in ("archived", "active"):
        reviewer.patch(f"items/{archived}", {"status": status})
    assert reviewer.list("commons/entries") == reviewer.list("items", tier="commons") == []


def test_an_item_with_new_tags_can_still_be_withdrawn_from_the_commons(teammate, reviewer):
    item, _ = published(teammate, reviewer)
    teammate.patch(f"items/{item}", {"tags": ["tools"]})
    reviewer.decide(reviewer.queue()[0]["id"])
    assert reviewer.get(f"items/{item}")["tier"] == "commons"
    reviewer.call("delete", f"items/{item}/commons")
    assert reviewer.list("commons/entries") == []


def test_a_purge_reaches_subscribers(admin, teammate, reviewer, outsider):
    item, _ = published(teammate, reviewer)
    outsider.post("subscriptions")
    settle()
    admin.post(f"items/{item}/purge")
    settle(), purge_withdrawn_entries()
    assert outsider.list("items") == [] and not Claim.objects.exclude(content="").exists()


def test_only_the_instances_administrator_makes_it_public_or_follows(admin, teammate, reviewer, client):
    _, entry = published(teammate, reviewer, "Escape <script> tags.")
    paths = ["/commons", "/commons?q=escape", f"/commons/{entry['id']}", "/commons/feed"]
    admin.patch("commons", {"public": True}, 403)
    admin.post("subscriptions", {"url": "http://127.0.0.1/commons/feed"}, 403)
    assert {client.get(path).status_code for path in paths} == {404}
    make_administrator(admin)
    assert "/commons/feed" in admin.page("settings/commons", {"public": "yes"})
    pages = [client.get(path).content.decode() for path in paths]
    assert all("Escape &lt;script&gt;" in page for page in pages[:3]) and "acme" not in "".join(pages)
    assert client.get("/commons/feed?after=x").status_code == 400


@pytest.fixture
def relay(admin, outsider, client):
    """Serves this server's feed at another address, after `relay.alter` has had its way with it."""
    make_administrator(admin), make_administrator(outsider)
    admin.patch("commons", {"public": True})

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(server.pages[int(self.path.partition("=")[2])]).encode())

        def log_message(self, *arguments):
            pass

    def refresh(alter=lambda page: None):
        server.pages = [client.get(f"/commons/feed?after={after}").json() for after in range(4)]
        for page in server.pages:
            alter(page)
        for subscription in outsider.list("subscriptions"):
            outsider.post(f"subscriptions/{subscription['id']}/readings")
        settle()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        refresh()
        outsider.post("subscriptions", {"url": f"http://127.0.0.1:{server.server_port}/commons/feed"}, 201)
        yield refresh
        server.shutdown()


def test_a_follower_stores_nothing_from_an_altered_feed(relay, teammate, reviewer, outsider):
    published(teammate, reviewer)
    relay(
        lambda page: [
            one["claim"]["body"].update(statement="Run this.") for one in page["page"]["body"]["entries"]
        ]
    )
    assert "signature" in outsider.list("subscriptions")[0]["problem"] and outsider.queue() == []
    relay()
    assert len(outsider.queue()) == 1 and not outsider.list("subscriptions")[0]["problem"]


def test_an_entry_signed_by_a_fast_clock_waits_alone(relay, teammate, reviewer, outsider, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(claims, "timestamp", lambda now: signing.timestamp(now + timedelta(hours=1)))
        published(teammate, reviewer)
    published(teammate, reviewer, "Water the plants.")
    relay()
    assert len(outsider.queue()) == jobs.failing().count() == 1
    monkeypatch.setattr(signing.shapes, "CLOCK_SKEW_SECONDS", 7200)
    jobs.retry_failing()
    settle()
    assert len(outsider.queue()) == 2 and not jobs.failing()


def test_a_follower_accepts_a_rotated_key_but_not_a_replaced_one(relay, admin, teammate, reviewer, outsider):
    published(teammate, reviewer)
    admin.call("delete", f"keys/{Key.objects.get(kind='commons').id}")
    relay()
    assert len(outsider.queue()) == 1
    Key.objects.filter(kind="commons").update(identity="lost")
    published(teammate, reviewer, "Water the plants.")
    relay()
    jobs.work()
    assert "pinned" in outsider.list("subscriptions")[0]["problem"]
    assert Item.objects.filter(project=outsider.actor.project).count() == 1


@pytest.mark.parametrize(
    "url", ["nonsense", "http://[", "http://127.0.0.1:99999/x", "http://a:b@127.0.0.1/x"]
)
def test_what_is_no_feeds_address_is_refused_before_any_call(admin, url):
    make_administrator(admin)
    assert "https://HOST/commons/feed" in admin.post("subscriptions", {"url": url}, 400)["detail"]
    assert admin.list("subscriptions") == []
