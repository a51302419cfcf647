import json

import pytest
from django.apps import apps

from core import jobs
from core.models import Member
from extraction.actions import running
from extraction.actions.backfills import feed_backfills
from extraction.models import PaidReply, Run
from knowledge.models import Embedding
from review.export.verifying import verify_export
from tests.knowledge import approved, endorse, extracted, served, trust
from tests.people import settle

WORD = "zanzibar"
RULE = f"Always deploy {WORD} from the release branch."
OTHER = "Never indent Python files with tabs."


def holders(word=WORD):
    """Every table in which the word stands."""
    return [one.__name__ for one in apps.get_models() if word in str(list(one.objects.values_list())).lower()]


def faults(person, tmp_path):
    (path := tmp_path / "export.json").write_text(json.dumps(person.get("export")))
    report = verify_export(path)
    assert report.sound
    return report.faults


@pytest.fixture
def goal(admin, model):
    return admin.start_extracting()


@pytest.fixture
def item(goal, teammate, reviewer):
    """Approved, from the teammate's conversation "first", which also gave a second item."""
    teammate.say(f"{RULE} Thanks.", "Noted.", OTHER, name="first")
    settle()
    found = {one["content"]: one for one in teammate.list("items")}
    reviewer.decide(teammate.nominate(found[OTHER]["id"]))
    reviewer.decide(teammate.nominate(found[RULE]["id"]), basis=f"True of {WORD}.")
    endorse(reviewer, found[RULE]["id"], basis=f"Saw it on {WORD}.")
    return found[RULE] | {"conversation": found[RULE]["evidence_refs"][0]["conversation_id"]}


def test_purging_a_conversation_leaves_its_text_in_no_table(item, admin, teammate, tmp_path):
    assert admin.list("search", q=WORD) and {"Message", "Run", "Claim", "Evidence", "Verdict"} <= set(
        holders()
    )
    path = f"conversations/{item['conversation']}/purge"
    assert (
        teammate.get(path).items()
        >= {"conversations": 1, "items": 2, "approved_items": 2, "quotes": 2}.items()
    )
    assert "2 approved" in teammate.page(path)
    teammate.open(path).press("Purge")
    settle()
    assert holders() == served(admin) == admin.list("search", q=WORD) == admin.list("items") == []
    assert not Embedding.objects.exists() and not faults(admin, tmp_path)
    assert "a purged item" in admin.page("review/trail") and "purged conversation" in admin.page(
        "settings/log"
    )


def test_a_purged_conversation_cannot_be_uploaded_again(item, teammate, reviewer):
    teammate.post(f"conversations/{item['conversation']}/purge")
    again = {"external_id": "first", "messages": [{"role": "user", "content": RULE}]}
    assert teammate.post("conversations", again, 200)["purged"] and holders() == []
    reviewer.post("conversations", again, 201)


def test_spans_of_a_purged_conversation_are_dropped(teammate):
    def send(number):
        said = [{"role": "user", "parts": [{"type": "text", "content": f"{RULE} {number}"}]}]
        attributes = {"gen_ai.conversation.id": "traced", "gen_ai.input.messages": json.dumps(said)}
        span = {"traceId": f"{number:032x}", "spanId": f"{number:016x}", "name": "chat"}
        span["attributes"] = [
            {"key": key, "value": {"stringValue": text}} for key, text in attributes.items()
        ]
        assert (
            teammate.api.post(
                "/v1/traces", {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}
            ).status_code
            == 200
        )

    send(1)
    teammate.post(f"conversations/{teammate.list('conversations')[0]['id']}/purge")
    send(1), send(2)
    assert holders() == teammate.list("conversations") == []


def test_an_item_that_others_also_said_stays_and_still_verifies(item, admin, teammate, tmp_path):
    theirs = admin.say(f"Look. {RULE}")
    settle()
    assert trust(admin, item["id"])["corroborations"] == 2
    teammate.post(f"conversations/{item['conversation']}/purge")
    assert served(admin) == [RULE] and admin.get(f"items/{item['id']}")["evidence_count"] == 1
    assert any(one["purged_quotes"] and one["claims"] for one in admin.get("export")["items"])
    assert not faults(admin, tmp_path)
    admin.post(f"conversations/{theirs}/purge")
    assert holders() == []


def test_someone_who_only_pasted_an_item_cannot_take_it_away(goal, admin, teammate, reviewer):
    found = extracted(admin, RULE)["id"]
    pasted = "Never deploy from any branch but release."
    reviewer.decide(admin.nominate(found), edit={"title": "Deploys", "content": pasted})
    conversation = teammate.say(pasted)
    settle()
    assert teammate.post(f"conversations/{conversation}/purge")["quotes"] == 1
    assert served(admin) == [pasted]


def test_purging_a_very_short_item_spoils_no_conversation(admin):
    conversation = admin.say("Hello.", "It is ok to look.")
    admin.post(f"items/{approved(admin, admin, 'ok')}/purge")
    assert admin.list(f"conversations/{conversation}/messages")[1]["text"] == "It is ok to look."


def test_a_corroboration_goes_with_its_conversation(item, admin):
    theirs = admin.say(f"Look. {RULE}")
    settle()
    admin.post(f"conversations/{theirs}/purge")
    assert trust(admin, item["id"])["corroborations"] == 1 and len(served(admin)) == 2


def test_purging_an_item_blacks_out_its_words_and_keeps_the_rest(item, goal, admin, teammate, tmp_path):
    admin.say("What now?", RULE)
    delivered = [{"role": "system", "content": f"Rules: {RULE}"}, {"role": "user", "content": "Go on."}]
    admin.post("conversations", {"external_id": "later", "messages": delivered})
    settle()
    run = Run.objects.filter(conversation=item["conversation"]).get()
    PaidReply.objects.create(run=run, key="k", text=RULE, as_of=run.created_at)
    assert "blacked out in 1 conversation" in admin.page(f"knowledge/{item['id']}/purge")
    admin.post(f"items/{item['id']}/purge")
    teammate.say(f"{RULE} Thanks.", "Noted.", OTHER, "Noted.", name="first")
    settle()
    texts = [one["text"] for one in teammate.list(f"conversations/{item['conversation']}/messages")]
    assert texts == ["█" * len(RULE) + " Thanks.", "Noted.", OTHER, "Noted."]
    assert holders() == [] and served(admin) == [OTHER] and not faults(admin, tmp_path)
    admin.get(f"items/{item['id']}", expect=404)
    teammate.page(f"goals/runs/{run.id}")


def test_who_may_purge(item, admin, teammate, reviewer, outsider):
    for person, status in ((reviewer, 404), (outsider, 404)):
        person.post(f"conversations/{item['conversation']}/purge", expect=status)
    for person, status in ((teammate, 403), (reviewer, 403), (outsider, 404)):
        person.post(f"items/{item['id']}/purge", expect=status)
    assert teammate.post(f"items/{teammate.write('Mine alone.')}/purge")["items"] == 1
    admin.post("former-members/teammate/purge", expect=404)


@pytest.mark.parametrize("everything", [False, True])
def test_removing_a_member_revokes_their_tokens_and_offers_a_purge(item, admin, teammate, everything):
    extracted(teammate, "Never mention the quokka to anybody.")
    member = Member.objects.get(user__username="teammate")
    assert (
        "Purge what teammate sent?"
        in admin.open("settings/members").press("Remove", near=str(member.id)).text
    )
    teammate.get("items", expect=401)
    admin.open(f"settings/members/{member.user_id}/purge").press("Purge", approved=["yes"] * everything)
    assert holders("quokka") == admin.list("conversations") == []
    assert served(admin) == ([] if everything else [RULE, OTHER])
    assert not any(one["evidence_refs"] for one in admin.list("items"))


def test_a_backfill_ends_although_a_waiting_conversation_was_purged(admin, model):
    conversation = admin.say(RULE)
    backfill = admin.post(f"goals/{admin.add_goal()}/backfills")["id"]
    feed_backfills()
    admin.post(f"conversations/{conversation}/purge")
    jobs.work(), feed_backfills()
    ended = admin.get(f"backfills/{backfill}")
    assert (ended["status"], ended["processed"], model.requests) == ("done", 1, [])


@pytest.mark.parametrize("dry", [False, True])
@pytest.mark.parametrize("step", ["_send", "extract", "_outcome"])
@pytest.mark.parametrize("target", ["items", "conversations"])
def test_a_run_under_way_does_not_write_back_what_is_purged(
    target, step, dry, item, goal, admin, monkeypatch, caplog
):
    holder = running.Chat if step == "_send" else running
    original = getattr(holder, step)

    def then_purge(*arguments, **options):
        outcome = original(*arguments, **options)
        monkeypatch.setattr(holder, step, original)
        admin.post(f"{target}/{item['id' if target == 'items' else 'conversation']}/purge")
        return outcome

    monkeypatch.setattr(holder, step, then_purge)
    admin.patch(f"goals/{goal}", {"instruction": "Keep every rule."})
    spent = admin.get("settings")["tokens_spent_today"]
    if dry:
        admin.post(f"goals/{goal}/dry-runs", {"conversation_ids": [item["conversation"]]})
    else:
        admin.post(f"goals/{goal}/backfills")
    settle()
    assert getattr(holder, step) is original and holders() == []
    assert admin.get("settings")["tokens_spent_today"] > spent
    assert not Run.objects.filter(status="waiting").exists() and "failed on" not in caplog.text
