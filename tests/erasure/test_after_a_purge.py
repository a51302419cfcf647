"""What a purge says first, what it leaves, and what it keeps from coming back."""

import pytest

from core.marks import BLACK
from core.models import Member
from knowledge.models import Gap
from memory.actions.deriving import derive_commands
from memory.models import Command
from tests.erasure.searching import SECRET, erase, faults, holders, said_in, send_span
from tests.knowledge import approved, endorse, served
from tests.people import settle
from workbench.figures import figures_of
from workbench.measures.taking import measures_of

RULE = f"Always sign in to staging with {SECRET} first."
OTHER = "Never indent Python files with tabs."


@pytest.fixture
def lessons(admin, teammate, model):
    """Two from one conversation of the teammate's, of which the first is approved."""
    admin.start_extracting()
    conversation = teammate.say(RULE, f"Signed in with {SECRET}.", OTHER, name="first")
    settle()
    found = {item["content"]: item for item in teammate.list("items")}
    admin.decide(teammate.nominate(found[RULE]["id"]))
    return conversation, found[RULE], found[OTHER]


def remove(admin, name):
    member = Member.objects.get(user__username=name)
    admin.open("settings/members").press("Remove", near=str(member.id))
    return member.user_id


def test_a_purge_says_what_it_leaves_and_leads_to_erasing(lessons, admin, teammate):
    conversation, lesson, _ = lessons
    assert "ask an admin to erase its text" in teammate.open(f"conversations/{conversation}/purge").text
    asked = admin.open(f"knowledge/{lesson['id']}/purge")
    assert "It leaves the rest of" in asked.text and asked.html.find("a", href="/p/acme/settings/erase")
    done = asked.press("Purge").text
    assert "Purged 1 approved item and 1 quote. This leaves" in done and "Erase text" in done


def test_approved_items_are_named_first_and_a_purge_that_has_grown_is_refused(lessons, admin, teammate):
    conversation, lesson, other = lessons
    path = f"conversations/{conversation}/purge"
    tab, shown = teammate.open(path), teammate.get(path)
    assert tab.html.find("a", href=f"/p/acme/knowledge/{lesson['id']}").text == lesson["title"]
    [named] = shown["approved"]
    assert named["title"] == lesson["title"] and named["url"].endswith(f"/knowledge/{lesson['id']}")

    admin.decide(teammate.nominate(other["id"]))
    assert teammate.post(path, {"version": shown["version"]}, 409)["code"] == "stale"
    refused = tab.press("Purge")
    assert f"would now also purge “{other['title']}”" in refused.text and len(served(admin)) == 2
    admin.post(f"items/{other['id']}/purge")
    assert "Purged 1 conversation, 1 approved item" in refused.press("Purge").text


def test_a_former_members_approved_items_are_named_too(lessons, admin, teammate):
    _, lesson, other = lessons
    promotion, path = teammate.nominate(other["id"]), "former-members/teammate/purge"
    tab = admin.open(f"settings/members/{remove(admin, 'teammate')}/purge")
    shown = admin.get(path, keep_approved="false")
    assert lesson["title"] in tab.text and [item["id"] for item in shown["approved"]] == [lesson["id"]]
    assert admin.get(path)["approved"] == []
    admin.decide(promotion)
    admin.post(path, {"keep_approved": False, "version": shown["version"]}, 409)
    assert "nothing was purged" in tab.press("Purge", approved="yes").text
    assert len(admin.post(path, {"keep_approved": False})["approved"]) == 2


@pytest.mark.parametrize("purge", ["member", "member and approved", "conversation", "items"])
def test_the_overview_and_calibration_keep_their_counts(lessons, admin, teammate, purge, tmp_path):
    def counts():
        calibration = measures_of(admin.actor.project).calibration
        flags = [band["flags"] for band in calibration["trust"]]
        return figures_of(admin.actor.project).total, calibration["confidence"], calibration["months"], flags

    conversation, lesson, other = lessons
    admin.decide(teammate.nominate(other["id"]), "reject", basis="Too obvious.")
    endorse(admin, lesson["id"], "contradict", basis="Quokkas disagree.")
    before = counts()
    assert (before[0].rejected, before[0].read, sum(before[3])) == (1, 1, 1) and before[0].tokens
    if purge.startswith("member"):
        remove(admin, "teammate")
        admin.post("former-members/teammate/purge", {"keep_approved": purge == "member"})
    else:
        paths = {
            "conversation": [f"conversations/{conversation}"],
            "items": [f"items/{lesson['id']}", f"items/{other['id']}"],
        }
        for path in paths[purge]:
            admin.post(f"{path}/purge")
    assert counts() == before and holders("obvious") == [] and not faults(admin, tmp_path)
    assert bool(holders("quokkas")) == (purge == "member")


def test_a_fork_of_a_purged_conversation_keeps_only_its_own_messages(lessons, teammate):
    teammate.post(f"conversations/{lessons[0]}/purge")
    copied = RULE, f"Signed in with {SECRET}."
    fork = teammate.say(*copied, "Now add a date picker.", name="fork")
    teammate.say(*copied, "Now add a date picker.", "Added it.", OTHER, name="fork")
    send_span(teammate, 1, *copied, "And by OpenTelemetry.")
    kept = [text.strip(BLACK) for text in said_in(teammate, fork)]
    assert kept == ["", "", "Now add a date picker.", "Added it.", ""] and holders() == []


def test_a_conversation_that_only_opens_with_the_same_greeting_is_no_fork(teammate):
    greeting = "Hello there.", "Hello! How can I help you today?"
    teammate.post(f"conversations/{teammate.say(*greeting, RULE, 'Noted, thank you.')}/purge")
    turns = [*greeting, OTHER, "Noted, thank you."]
    assert said_in(teammate, teammate.say(*turns)) == turns


def test_purging_an_item_leaves_the_commands_that_an_erasure_blacked_out(admin):
    call = {
        "id": "1",
        "type": "function",
        "function": {"name": "bash", "arguments": f'{{"command": "login {SECRET}"}}'},
    }
    messages = [{"role": "user", "content": "Sign in."}, {"role": "assistant", "tool_calls": [call]}]
    admin.post("conversations", {"external_id": "c", "messages": messages})
    derive_commands()
    erase(admin)
    admin.post(f"items/{admin.publish(OTHER)}/purge")
    assert Command.objects.get().command == f"login {BLACK * len(SECRET)}"


@pytest.mark.parametrize("removal", ["erase", "purge"])
def test_searching_for_the_secret_does_not_store_it_again(lessons, admin, reader, removal):
    erase(admin) if removal == "erase" else admin.post(f"conversations/{lessons[0]}/purge")
    for person in (admin, reader):
        for query in (SECRET, f"where is “{SECRET.upper()}”?"):
            assert person.list("search", q=query) == []
            person.post("tools/search_knowledge", {"arguments": {"query": query}})
            person.api.get("/cq/api/v1/knowledge", {"domains": query})
        refused = person.page("maintenance/gaps", {"q": SECRET}, expect=400)
        assert "looks like a secret" in refused
    reader.list("search", q="holiday rota")
    assert holders() == [] and [gap.text for gap in Gap.objects.all()] == ["holiday rota"]


def test_whoever_purged_leaves_no_gap_while_they_check(admin, teammate):
    admin.post(f"items/{approved(teammate, admin, 'The door code is zanzibar.')}/purge")
    admin.list("search", q="zanzibar")
    assert holders("zanzibar") == []


def test_whoever_erased_leaves_no_gap_by_searching_for_a_part(admin):
    erase(admin)
    admin.list("search", q=SECRET[:12])
    assert holders(SECRET[:12]) == []
