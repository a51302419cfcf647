"""Finding conversations by their words, and from what sent them."""

import json
from urllib.parse import urljoin

import pytest
from django.test import Client

from core.models import AuditEvent
from knowledge.models import Gap
from tests.people import Person
from tests.tabs import Tab, words_in
from tests.traces.spans import genai, post, span, traces, turns
from traces import searching


def found(person, query, **more):
    return [row["external_id"] for row in person.list("conversations", q=query, **more)]


def follow(tab, words):
    link = next(link for link in tab.html.select("main a") if words_in(link) == words)
    return Tab(tab.client, urljoin(tab.address, link["href"]))


def listed(tab):
    return [link.text for link in tab.html.select(".title-link")]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("LOCKFILE", ["ticket-77", "first"]),
        ("lockfile frozen", ["first"]),
        ('"the lockfile"', ["first"]),
        ("ticket-77 lockfile", ["ticket-77"]),
        ("ÜBERSICHT", ["ticket-77"]),
        ("ロック", ["ticket-77"]),
        ("100%", ["first"]),
        ("l_ckfile", []),
        ("ü(.*", []),
    ],
)
def test_every_word_must_stand_somewhere_in_the_conversation(teammate, query, expected):
    teammate.say("Keep the lockfile.", "It is 100% frozen.", name="first")
    teammate.say("Die übersicht: a lockfile, ロックファイル, 1000.", name="ticket-77")
    assert found(teammate, query) == expected


def test_a_result_shows_its_passage_and_opens_at_that_message(teammate, monkeypatch):
    monkeypatch.setattr("workbench.views.conversations.MESSAGES_A_PAGE", 2)
    said = "Long before. " * 40 + "Never <b>force</b> a push to main." + " Long after." * 40
    teammate.say("Hello.", "May I push?", "Wait.", "Waiting.", said)
    results = teammate.open("conversations").press("Search", q="force push")
    assert [mark.text for mark in results.html.select("mark")] == ["force", "push"]
    assert "<b>" in results.text and results.text.count("Long before") < 12
    opened = follow(results, listed(results)[0])
    [row] = teammate.list("conversations", q="force push")
    assert said in opened.html.find(id=f"m{row['passage']['message_id']}").text
    assert row["url"].endswith(results.html.select_one(".title-link")["href"])


def test_only_an_admin_who_asks_searches_other_peoples_and_that_is_logged(
    admin, reviewer, teammate, outsider
):
    private = teammate.say("I am job hunting.", name="private")
    Person("acme", "bot", "ingest").say("A customer is job hunting.", name="unowned")
    assert [found(person, "job") for person in (teammate, reviewer, admin, outsider)] == [
        *(["private"], ["unowned"], ["unowned"], [])
    ]
    reviewer.get("conversations", 403, q="job", private=True)
    logged = AuditEvent.objects.filter(user=admin.actor.user, action__contains="conversation")
    assert not logged.exists()
    assert found(admin, "resigning", private=True) == [] and logged.count() == 1
    assert "I am job hunting" in admin.open("conversations").press("Search", q="job", private="on").text
    assert sorted(logged.values_list("subject", flat=True)) == sorted(["acme", private])
    assert not Gap.objects.exists()


def test_a_search_that_runs_out_of_time_says_so_and_goes_on(teammate, reviewer, monkeypatch):
    monkeypatch.setattr(searching, "SECONDS", 0)
    monkeypatch.setattr(searching, "MESSAGES_AT_ONCE", 2)
    teammate.say("A needle.", name="oldest")
    teammate.say("Hay.", "Straw.", "A needle.", "More hay.", "A needle again.", name="long")
    teammate.say("Hay.", name="newest")
    tab = teammate.open("conversations?q=needle")
    assert "Nothing so far. Searched back to" in tab.text
    pages = [listed(tab)]
    while "Search older ones" in tab.text:
        tab = follow(tab, "Search older ones")
        pages.append(listed(tab))
    assert list(map(len, pages)) == [0, 0, 1, 1]
    # How far a search gets tells nothing of what others have said.
    assert reviewer.get("conversations", q="needle") == {
        "results": [],
        "next": None,
        "searched_back_to": None,
    }


def test_the_api_pages_through_conversations_that_arrived_together(teammate):
    chats = [{"external_id": f"c{n}", "messages": [{"speaker": "human", "text": "Needle"}]} for n in range(5)]
    teammate.post("imports", {"conversations": chats})
    pages = [teammate.get("conversations", q="needle", limit=2)]
    while pages[-1]["next"]:
        pages.append(teammate.api.get(pages[-1]["next"]).json())
    assert sorted(row["external_id"] for page in pages for row in page["results"]) == [
        f"c{n}" for n in range(5)
    ]
    assert len(pages) == 3 and "damaged" in teammate.get("conversations", 400, q="a", cursor="1.2")["detail"]


def test_too_many_words_are_refused_beside_what_was_typed(teammate):
    tab = teammate.open("conversations").press("Search", q=(query := " ".join("abcdefghijk")))
    assert "1 to 10 words" in tab.text and tab.html.find("input", attrs={"name": "q"})["value"] == query


def test_each_source_and_webhook_leads_to_what_it_sent(admin):
    for name in ("desk & chat", "other"):
        hook = admin.post("webhooks", {"name": name})
        chat = {"id": "1001", "messages": [{"role": "user", "content": f"Hello from {name}"}]}
        Client().post(
            hook["url"], chat, "application/json", headers={"Authorization": f"Bearer {hook['secret']}"}
        )
    Person("acme", "bot", "ingest").say("Hello from the bot")
    admin.say("Hello from the admin")
    post(
        admin,
        json.dumps(traces([span("call", genai(turns("Hello from spans"), "Hi"), session="s")])).encode(),
    )

    sources = admin.open("sources")
    links = sources.html.select("table a")
    pages = [listed(Tab(admin.browser, link["href"])) for link in links]
    assert sorted(pages) == [
        [f"Hello from {name}"] for name in ("desk & chat", "other", "spans", "the admin", "the bot")
    ]
    from_webhook = follow(admin.open("sources/webhooks"), "Its conversations")
    assert (
        listed(from_webhook) == listed(from_webhook.press("Search", q="hello")) == ["Hello from desk & chat"]
    )
    assert [row["webhook"] for row in admin.list("conversations", webhook="other")] == ["other"]
