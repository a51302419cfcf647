import uuid

from django.db import OperationalError

from knowledge import servings
from tests.people import Person


def served(person, **filters):
    return [
        (one["user"], one["channel"], [item["item_id"] for item in one["items"]])
        for one in person.list("deliveries", **filters)
    ]


def test_a_search_is_recorded_for_its_person_and_for_reviewers(admin, teammate, reader, outsider):
    item = admin.publish("Use pnpm.", "Package manager")
    other = admin.publish("Squash before merging.")
    teammate.get("search", q="pnpm")
    teammate.get("search", q="zzqx")
    assert served(teammate) == served(admin) == served(admin, item=item) == [("teammate", "search", [item])]
    assert (
        served(reader) == served(outsider) == served(admin, item=other) == served(admin, channel="pull") == []
    )
    outsider.get("deliveries", item=item, expect=404)
    assert "Package manager" in admin.page(f"served?item={item}")
    assert "Package manager" not in reader.page("served")
    admin.page("served?item=nonsense", expect=400)


def test_a_serving_finds_its_conversation_once_that_arrives(admin, teammate):
    item = admin.publish("Use pnpm.")
    teammate.get("search", q="pnpm", conversation="session-1")
    admin.get("search", q="pnpm", conversation="session-1")
    assert teammate.list("deliveries")[0]["conversation_id"] is None
    conversation = teammate.say("A private request", name="session-1")
    assert teammate.list("deliveries")[0]["conversation_id"] == conversation
    assert served(admin, conversation=conversation) == [("teammate", "search", [item])]
    assert "A private request" in teammate.page(f"served?conversation={conversation}")
    assert "A private request" not in admin.page("served")


def test_a_pull_records_each_wording_once_for_each_person(admin, reader):
    first = admin.publish("Use pnpm.")
    reader.get("snapshot", peek=True)
    assert served(reader) == []
    reader.get("snapshot")
    reader.get("snapshot")
    second = admin.publish("Squash before merging.")
    reader.get("snapshot")
    assert served(reader) == [("reader", "pull", [second]), ("reader", "pull", [first])]


def test_a_report_counts_once_and_only_for_approved_claims(admin, outsider):
    items = [admin.publish("Use pnpm."), admin.write("Unreviewed.")]
    claims = [admin.get(f"items/{item}")["claim"]["claim_id"] for item in items]
    report = {"id": str(uuid.uuid4()), "channel": "hook", "claim_ids": [*claims, "0" * 64]}
    outsider.post("deliveries", report, expect=200)
    admin.post("deliveries", report, expect=201)
    admin.post("deliveries", report, expect=200)
    assert served(admin) == [("owner", "hook", items[:1])]
    Person("acme", "sender", "ingest").post("deliveries", report, expect=403)


def test_an_items_history_pages_through_the_api(admin):
    item = admin.publish("Use pnpm.")
    for _ in range(3):
        admin.get("search", q="pnpm")
    first = admin.get("deliveries", item=item, limit=2)
    rest = admin.api.get(first["next"]).json()
    assert len({one["id"] for one in first["results"] + rest["results"]}) == 3


def test_a_search_answers_although_the_record_cannot_be_written(admin, monkeypatch):
    def full(*arguments, **options):
        raise OperationalError("database or disk is full")

    admin.publish("Use pnpm.")
    monkeypatch.setattr(servings, "record", full)
    assert len(admin.get("search", q="pnpm")["results"]) == 1
