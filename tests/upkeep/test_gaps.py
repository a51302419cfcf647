import json
from datetime import timedelta

import pytest
from django.utils import timezone

from core import jobs
from core.models import AuditEvent
from knowledge.gaps import actions
from knowledge.gaps.closing import schedule_closing
from knowledge.models import Gap
from tests.knowledge import approved
from tests.memory.agents import tool
from tests.real_server import eventually

QUERY = "kafka consumer lag"


def gaps(person, **query):
    return {row["title"]: row for row in person.list("maintenance/lists/gaps", **query)}


def ask(person, query=QUERY, **filters):
    assert person.list("search", q=query, **filters) == []


def test_every_door_counts_towards_one_gap_whatever_the_case_and_spacing(admin):
    admin.publish("Use pnpm.")
    ask(admin)
    admin.list("entries", q="Kafka  consumer lag?")
    admin.get("briefing", task="ＫＡＦＫＡ consumer lag")
    tool(admin, "search_knowledge", query=QUERY)
    tool(admin, "get_briefing", task=QUERY)
    admin.api.get("/cq/api/v1/knowledge", {"domains": QUERY.split()})
    assert "is missing" in admin.page("knowledge?q=kafka+consumer+lag")
    admin.page("maintenance/gaps", {"q": QUERY})
    assert [(text, row["reason"][:13]) for text, row in gaps(admin).items()] == [(QUERY, "Asked 7 times")]


def test_a_find_a_filter_a_prompt_and_typing_leave_no_record(admin):
    admin.publish("Use pnpm.")
    assert admin.list("search", q="pnpm")
    ask(admin, "pnpm", tag="none")
    ask(admin, "?!")
    tool(admin, "search_knowledge", query="pnpm", type="episodic")
    admin.post("offers", {"prompt": QUERY})
    admin.page("knowledge?q=kafk")
    assert not Gap.objects.exists()


def test_a_search_that_holds_a_secret_is_no_gap(admin):
    ask(admin, "x" * 185 + " ghp_" + "aB3dE6gH9" * 4 + " y" * 2000)
    assert not Gap.objects.exists()


def test_a_gap_is_its_askers_until_they_share_it(admin, reviewer, teammate, reader, outsider):
    ask(teammate)
    [key] = (row["id"] for row in gaps(teammate).values())
    for person in (admin, reviewer, reader, outsider):
        assert gaps(person) == {} and QUERY not in person.page("maintenance") + tool(person, "list_stale")
        person.call("delete", f"gaps/{key}", expect=404)
    reviewer.page(f"maintenance/gaps/{key}", expect=404)
    assert [one.get("maintenance")["private_searches"] for one in (reviewer, reader)] == [1, 0]
    teammate.post(f"gaps/{key}/share")
    assert (list(gaps(reviewer)), list(gaps(reader))) == ([QUERY], [])


def test_reviewers_see_what_two_others_asked_but_cannot_test_a_guess(reviewer, teammate, reader):
    ask(teammate)
    ask(reviewer)
    assert gaps(reviewer)[QUERY]["reason"].startswith("Asked 1 time,")
    ask(reader)
    assert gaps(reviewer)[QUERY]["reason"].startswith("Asked 3 times by 3 people")
    assert gaps(teammate)[QUERY]["reason"].startswith("Asked 1 time,")


def test_an_admin_in_person_can_read_them_all_and_that_is_logged(admin, reviewer, teammate):
    ask(teammate)
    reviewer.get("maintenance", 403, private=True)
    admin.call("get", "maintenance", {"private": True}, 403, headers={"Gleanwell-Agent": "codex"})
    assert QUERY in admin.page("maintenance?show=gaps&private=yes") and list(gaps(admin, private=True)) == [
        QUERY
    ]
    assert AuditEvent.objects.filter(action="read private searches").count() == 1


def test_a_dismissed_gap_loses_its_text_and_stays_away_until_a_person_reports_it(admin):
    ask(admin)
    admin.page("maintenance", {"action": "dismiss", "id": gaps(admin)[QUERY]["id"]})
    ask(admin)
    assert gaps(admin) == {} and Gap.objects.get().text == ""
    assert QUERY in admin.page("maintenance/gaps", {"q": QUERY})


def test_an_unreported_gap_goes_once_an_approved_item_holds_its_words(admin, teammate, monkeypatch):
    monkeypatch.setattr("knowledge.gaps.closing.AT_ONCE", 2)

    def left():
        schedule_closing()
        jobs.work()
        return sorted(gaps(teammate))

    for query in ("holiday rota", "zebra crossing", QUERY):
        ask(teammate, query)
    form = f"maintenance/gaps/{gaps(teammate)[QUERY]['id']}"
    assert f'value="{QUERY}"' in teammate.page(form)
    teammate.page(
        form, {"title": "Kafka consumer lag", "content": "Add partitions when consumers fall behind."}
    )
    promotion = teammate.nominate(teammate.list("items")[0]["id"])
    assert len(left()) == 3
    admin.decide(promotion)
    assert left() == ["holiday rota", "zebra crossing"]
    schedule_closing()
    assert not jobs.Job.objects.exists()


def after_searching_again(person):
    schedule_closing()
    jobs.work()
    return gaps(person)


def test_an_item_that_shares_a_word_with_a_gap_is_only_suggested(admin, reader, teammate):
    reader.open("knowledge?q=office+wifi+password").press("Tell reviewers")
    ask(teammate, "database password rotation")
    admin.publish("Hash passwords with argon2.", "Hashing")
    assert "If “Hashing” answers it" in after_searching_again(admin)["office wifi password"]["reason"]
    assert list(gaps(teammate)) == ["database password rotation"]


def test_only_a_person_closes_a_reported_gap_and_it_can_be_reported_again(admin, reader):
    reader.post("gaps", {"q": QUERY}, 201)
    item = admin.publish("Add partitions.", QUERY)
    Gap.objects.update(asked_at=timezone.now() - timedelta(days=31))
    actions.forget_old_gaps()
    assert after_searching_again(admin)[QUERY]["path"].endswith(item)
    admin.open("maintenance?show=gaps").press("Dismiss")
    assert gaps(admin) == gaps(reader) == {}
    tool(reader, "report_gap", query=QUERY)
    assert after_searching_again(admin)[QUERY]["path"] == ""


def test_a_gap_can_be_reported_beside_stray_results(admin, reader):
    admin.publish("Hash passwords with argon2.", "Hashing")
    results = reader.open("knowledge?q=wifi+password")
    assert "Hashing" in results.text
    results.press("Tell reviewers")
    admin.publish("Water the plants.")
    assert after_searching_again(admin)["wifi password"]["reason"].endswith("Reported to reviewers.")


def test_later_searches_push_out_no_reported_gap(admin, monkeypatch):
    monkeypatch.setattr(actions, "MOST_A_PERSON", 1)
    admin.post("gaps", {"q": QUERY})
    ask(admin, "first"), ask(admin, "second")
    assert "Dismiss some" in admin.post("gaps", {"q": "third"}, 409)["detail"]
    assert list(gaps(admin)) == [QUERY, "second"]


def test_the_record_is_bounded_in_size_and_age(admin, teammate, monkeypatch):
    monkeypatch.setattr(actions, "MOST_A_PERSON", 2)
    ask(teammate)
    for query in ("first", "second", "first", "third"):
        ask(admin, query)
    assert (list(gaps(admin)), list(gaps(teammate))) == (["first", "third"], [QUERY])
    Gap.objects.filter(text="first").update(asked_at=timezone.now() - timedelta(days=31))
    assert list(gaps(admin)) == ["third"]
    actions.forget_old_gaps()
    admin.call("delete", "gaps")
    assert list(Gap.objects.values_list("text", flat=True)) == [QUERY]


def test_a_purge_takes_the_searches_that_may_repeat_it(admin, teammate, reader):
    ask(reader, "the falcon merger")
    ask(reader)
    ask(teammate, "asked by their agent")
    item = approved(teammate, admin, "Say nothing of the Falcon merger.")
    admin.page(f"knowledge/{item}/purge", {})
    assert set(Gap.objects.values_list("text", flat=True)) == {QUERY, "asked by their agent"}
    teammate.page(f"conversations/{teammate.say('Hello.')}/purge", {})
    assert Gap.objects.get().text == QUERY


@pytest.mark.slow
def test_a_running_server_notes_gaps_over_mcp_and_closes_them(checkout, server):
    def listed():
        return json.loads(checkout.run("maintenance", "list", "gaps", "--json").out)

    for query in (QUERY, "holiday rota"):
        call = {"name": "search_knowledge", "arguments": {"query": query}}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        reply = checkout.api.post(
            f"{server.url}/mcp", json=body, headers={"Accept": "application/json, text/event-stream"}
        )
        assert "Nothing found" in reply.text
    eventually(lambda: len(listed()) == 2)
    written = checkout.run("maintenance", "write", "--title", QUERY, "--content", "Add partitions.")
    checkout.approve(written.out.split()[0])
    eventually(lambda: len(listed()) == 1)
    assert checkout.run("maintenance", "dismiss", listed()[0]["id"]).code == 0 and listed() == []
