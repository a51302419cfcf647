from datetime import timedelta
from unittest.mock import ANY

import pytest
from django.db.models import F
from django.utils import timezone

from core import jobs
from core.models import Job
from extraction.models import Run
from memory.actions.deriving import derive_commands
from tests.erasure.test_purge import OTHER, RULE, faults, holders
from tests.fake_model import Answer
from tests.people import settle
from tests.traces.spans import calls
from traces.models import Conversation, Message
from workbench.models import Retention
from workbench.retention import actions

ASIDE = "By the way, the kumquat is ripe."
TURNS = (f"{ASIDE} {RULE}", "Noted, kumquat.")


def age(days=31):
    """As if everything so far had happened that long ago."""
    ago = timedelta(days=days)
    Conversation.objects.update(updated_at=F("updated_at") - ago, expired_at=F("expired_at") - ago)
    Conversation.objects.update(started_at=F("started_at") - ago, last_message_at=F("last_message_at") - ago)
    Message.objects.update(written_at=F("written_at") - ago)
    Run.objects.update(**{time: F(time) - ago for time in ("created_at", "finished_at", "since", "until")})


def expire(admin, **period):
    admin.call("put", "retention", {"days": 30, **period})
    actions.schedule_expiry()
    jobs.work()


def texts(person, conversation):
    return [message["text"] for message in person.list(f"conversations/{conversation}/messages")]


@pytest.fixture
def goal(admin, model):
    return admin.start_extracting()


@pytest.fixture
def old(goal, admin):
    """A conversation that was read a month ago, and gave one item."""
    conversation = admin.say(*TURNS, name="old")
    settle()
    age()
    return conversation


def test_nothing_is_deleted_until_an_admin_has_seen_what_would_go_and_agreed(old, admin, reviewer):
    assert admin.get("retention") == {"days": None, "include_unread": False, "version": ANY}
    assert admin.get("retention/preview", days=30) == {"conversations": 1, "messages": 2, "held_back": 0}
    assert admin.get("retention/preview", days=32)["conversations"] == 0
    assert "1 conversation</strong>, with 2 messages" in admin.page("settings/retention", {"days": 30})
    reviewer.call("put", "retention", {"days": 30}, expect=403)
    admin.call("put", "retention", {"days": 0}, expect=400)
    assert not Retention.objects.exists()
    assert (
        "after 30 days ." in admin.open("settings/retention").press("Continue", days=30).press("Set the").text
    )
    actions.schedule_expiry()
    assert "for ever" in admin.open("settings/retention").press("Continue", days="").text
    jobs.work()
    assert len(texts(admin, old)) == 2
    assert "set retention" in admin.page("settings/log")


def test_the_text_goes_from_every_table_and_the_item_keeps_its_evidence(old, admin, outsider, tmp_path):
    call = {
        "id": "1",
        "type": "function",
        "function": {"name": "bash", "arguments": '{"command": "ls kumquat"}'},
    }
    messages = [{"role": "user", "content": "List it."}, {"role": "assistant", "tool_calls": [call]}]
    admin.post("conversations", {"external_id": "tools", "messages": messages})
    elsewhere = outsider.say("Another project's words.")
    settle()
    derive_commands()
    age()
    young = admin.say("A young conversation.")
    admin.decide(admin.queue()[0]["id"])
    (before,) = admin.list("items")
    assert {"Conversation", "Message", "Command"} <= set(holders("kumquat"))
    expire(admin)
    assert holders("kumquat") == texts(admin, old) == []
    assert set(holders()) == {"Claim", "Evidence"}
    assert texts(admin, young) and texts(outsider, elsewhere)
    (after,) = admin.list("items")
    assert (after["evidence_refs"], after["claim"]) == (before["evidence_refs"], before["claim"])
    assert not faults(admin, tmp_path)
    assert RULE in admin.page(f"knowledge/{after['id']}")
    assert "retention period deleted its messages" in admin.page(f"conversations/{old}")
    admin.page(f"goals/runs/{Run.objects.get(conversation=old).id}")
    admin.post(f"conversations/{old}/purge")
    assert holders() == []


def test_an_item_that_waits_for_review_can_still_be_decided(old, admin):
    expire(admin)
    (promotion,) = admin.queue()
    assert f"<mark>{RULE}</mark>" in admin.page(f"review/{promotion['id']}")
    assert admin.decide(promotion["id"])["status"] == "accepted"


def test_sending_it_again_adds_nothing_and_going_on_with_it_loses_nothing(old, goal, admin, model):
    expire(admin)
    model.requests.clear()
    assert admin.say(*TURNS, name="old") == old
    admin.patch(f"goals/{goal}", {"instruction": "Keep every rule."})
    assert admin.post(f"goals/{goal}/backfills")["total"] == 0
    settle()
    assert model.requests == holders("kumquat") == []
    admin.say(*TURNS, OTHER, name="old")
    settle()
    assert texts(admin, old) == [OTHER] and holders("kumquat") == []
    assert {item["content"]: len(item["evidence_refs"]) for item in admin.list("items")} == {
        RULE: 1,
        OTHER: 1,
    }
    age()
    expire(admin)
    assert texts(admin, old) == []


@pytest.mark.parametrize("session", ["named", ""])
def test_spans_that_repeat_an_expired_history_store_only_their_new_turn(admin, model, session):
    def send(spans):
        assert (
            admin.api.post("/v1/traces", {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).status_code
            == 200
        )

    first, second = calls([*TURNS, OTHER, "Understood."], session=session)
    send([first])
    settle()
    age()
    expire(admin, include_unread=True)
    send([first])
    send([second])
    (conversation,) = admin.list("conversations")
    assert texts(admin, conversation["id"]) == [OTHER, "Understood."] and holders("kumquat") == []


def test_what_no_goal_has_read_stays_unless_the_admin_says_otherwise(admin, model):
    conversation = admin.say(*TURNS)
    settle()
    admin.start_extracting()
    admin.say(*TURNS, OTHER, name=admin.list("conversations")[0]["external_id"])
    settle()
    age()
    assert admin.get("retention/preview", days=30) == {"conversations": 0, "messages": 0, "held_back": 1}
    expire(admin)
    assert len(texts(admin, conversation)) == 3
    expire(admin, include_unread=True)
    assert texts(admin, conversation) == []


@pytest.mark.parametrize("middle", [[], ["Said while nothing was read."]])
def test_a_conversation_whose_start_and_end_were_read_stays_if_its_middle_was_not(goal, admin, middle):
    conversation = admin.say(*TURNS, name="long")
    settle()
    admin.patch("settings", {"auto_extract": False})
    admin.say(*TURNS, *middle, name="long")
    settle()
    admin.patch("settings", {"auto_extract": True})
    admin.say(*TURNS, *middle, OTHER, name="long")
    settle()
    age()
    expire(admin)
    assert len(texts(admin, conversation)) == (4 if middle else 0)


def test_an_imported_start_that_automatic_extraction_passed_over_was_not_read(goal, admin):
    imported = {"external_id": "c", "messages": [{"speaker": "human", "text": ASIDE}]}
    admin.post("imports", {"conversations": [imported]})
    admin.say(ASIDE, "Noted.", RULE, name="c")
    settle()
    age()
    assert admin.get("retention/preview", days=30)["held_back"] == 1


def test_a_message_that_arrived_during_the_only_run_was_not_read(admin, model):
    conversation, goal = admin.say(*TURNS, name="live"), admin.add_goal()
    admin.post(f"goals/{goal}/backfills")
    settle()
    admin.say(*TURNS, OTHER, name="live")
    Run.objects.update(finished_at=timezone.now(), until=None)
    settle()
    age()
    expire(admin)
    assert len(texts(admin, conversation)) == 3


def test_a_failed_reading_holds_a_conversation_until_it_is_made_good(goal, admin, model):
    admin.add_goal("Second")
    model.script = [Answer("No.", status=400)]
    conversation = admin.say(*TURNS)
    settle()
    age()
    expire(admin)
    assert texts(admin, conversation)
    admin.post(f"runs/{Run.objects.get(status='failed').id}/retries")
    settle()
    expire(admin)
    assert not texts(admin, conversation)


def test_reading_that_is_under_way_holds_conversations_whatever_the_admin_says(old, goal, admin, model):
    admin.patch(f"goals/{goal}", {"instruction": "Keep every rule."})
    backfill = admin.post(f"goals/{goal}/backfills")
    expire(admin, include_unread=True)
    assert texts(admin, old)
    admin.patch(f"backfills/{backfill['id']}", {"status": "cancelled"})
    model.script = [Answer("Wrong key.", status=401)]
    waiting = admin.say(OTHER)
    settle()
    age()
    expire(admin, include_unread=True)
    assert texts(admin, waiting) and not texts(admin, old)


def test_a_large_backlog_is_deleted_in_turns(admin, model, monkeypatch):
    monkeypatch.setattr(actions, "CONVERSATIONS_AT_ONCE", 2)
    monkeypatch.setattr(actions, "CONVERSATIONS_A_TURN", 3)
    for number in range(5):
        admin.say(f"Conversation {number}.")
    settle()
    age()
    expire(admin, include_unread=True)
    assert Conversation.objects.filter(expired_at=None).count() == 2
    Job.objects.update(due_at=timezone.now())
    jobs.work()
    assert not Conversation.objects.filter(expired_at=None).exists()
