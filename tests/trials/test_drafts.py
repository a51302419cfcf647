import json

import pytest

from core import jobs
from packs.trials.drafting import Moment, giveaway
from packs.trials.models import Brief, Task
from tests.fake_model import Answer
from tests.people import settle

REQUEST, RULE = "Add a date picker for Initech.", "Always install with pnpm."


@pytest.fixture
def taught(admin, teammate, model):
    """A pack of one item, which the teammate taught an agent."""
    admin.start_extracting()
    conversation = teammate.say(REQUEST, "I ran npm install.", f"No. {RULE}", "Redone with the other tool.")
    settle()
    [item] = teammate.list("items")
    admin.decide(teammate.nominate(item["id"]))
    model.requests.clear()
    pack = admin.post("packs", {"name": "rules", "item_ids": [item["id"]]})
    return {"item": item["id"], "conversation": conversation, "pack": pack["id"]}


def draft(person, taught):
    person.post("drafts", {"item_ids": [taught["item"]]}, expect=202)
    jobs.work()
    return person.list("drafts")[0]


def tried(person, taught, **options):
    trial = person.post("trials", {"pack_id": taught["pack"], **options})
    jobs.work()
    return f"trials/{trial['id']}"


def test_a_brief_is_drafted_from_the_turns_before_the_correction(teammate, model, taught):
    assert teammate.post("drafts/estimate", {"item_ids": [taught["item"]]})["total"] == 1
    brief = teammate.get(f"briefs/{draft(teammate, taught)['brief_id']}")
    [request] = model.requests
    shown = request["messages"][-1]["content"]
    assert REQUEST in shown and "I ran npm" in shown and "No." not in shown and "Redone" not in shown
    assert REQUEST in brief["prompt"] and RULE in brief["rubric"][0]["text"]
    assert teammate.get(tried(teammate, taught))["result"]["body"]["gain"]["difference"] == 1000
    assert "already" in teammate.post("drafts", {"item_ids": [taught["item"]]})["skipped"][0]["reason"]


def test_a_draft_that_gives_the_answer_away_gets_one_more_try(teammate, model, taught):
    model.script = [{"work": "You add a picker.", "question": "How do you run pnpm?"}] * 3
    assert (draft(teammate, taught)["status"], teammate.list("briefs")) == ("refused", [])
    assert "gave the answer away" in teammate.page("packs/briefs")
    assert draft(teammate, taught)["status"] == "done"
    assert "pnpm" not in teammate.list("briefs")[0]["prompt"]


@pytest.mark.parametrize(
    "prompt, tells",
    [
        ("You are adding retries to the payment client. How long do you wait between them?", False),
        ("How do you retry a payment?", False),
        ("Retry the payment. Would you add JITTER?", True),
        ("How do you set max_wait for the payment client?", True),
        ("Payments fail: should retries back off exponentially, at random?", True),
        ("Note that we got hammered by that last time. How do you retry?", True),
    ],
)
def test_naming_the_subject_is_fine_but_telling_the_rule_is_not(prompt, tells):
    moment = Moment(
        [("human", "Add retries to the payment client."), ("agent", "It retries every second.")],
        "add jitter, we got hammered by that last time",
        "Payment retries back off exponentially with random jitter, up to max_wait.",
    )
    assert bool(giveaway(prompt, moment)) == tells


def test_a_failed_or_cancelled_draft_makes_no_brief(teammate, model, taught):
    model.script = [Answer("No.", status=400), {"ok": True}]
    assert draft(teammate, taught)["status"] == "failed"
    teammate.post("drafts", {"item_ids": [taught["item"]]})
    assert teammate.post("drafts/cancel") == {"cancelled": 1}
    jobs.work()
    assert (len(model.requests), teammate.list("briefs")) == (2, [])


def test_nobody_drafts_from_another_persons_conversation(admin, reviewer, taught):
    for person in (admin, reviewer):
        started = person.post("drafts", {"item_ids": [taught["item"]]})
        assert (started["drafts"], len(started["skipped"])) == ([], 1)


def test_a_drafted_brief_and_its_answers_are_private_until_shared(teammate, reviewer, model, taught):
    brief = draft(teammate, taught)["brief_id"]
    model.respond = {"answer": "For Initech I would guess.", "met": False}
    trial, outside = tried(reviewer, taught), tried(reviewer, taught, outside=True, brief_ids=[brief])
    # Unless it is chosen, it is left out of a trial whose agent could never claim it.
    assert reviewer.post("trials", {"pack_id": taught["pack"], "outside": True}, 400)["code"] == "no_briefs"

    def seen(person):
        replies = [person.list(f"{trial}/tasks"), person.list("briefs"), person.post(f"{outside}/claims")]
        pages = [person.page(f"packs/{path}") for path in (trial, "briefs", f"briefs/{brief}")]
        return {"Initech" in json.dumps(text) for text in (*replies, *pages)}

    assert (seen(reviewer), seen(teammate)) == ({False}, {True})
    assert [task["score"] for task in reviewer.list(f"{trial}/tasks")] == [0, 0]
    edited = teammate.call("put", f"briefs/{brief}", {"prompt": "For Initech?", "rubric": ["It helps."]})
    assert edited["is_private"] and [one["id"] for one in reviewer.list("briefs")] == [edited["id"]]
    assert seen(reviewer) == {False}
    for one in (brief, edited["id"]):
        teammate.post(f"briefs/{one}/share")
    assert seen(reviewer) == {True}


@pytest.mark.parametrize("what", ["conversation", "item"])
def test_a_purge_empties_briefs_and_outputs_and_the_result_still_verifies(
    admin, teammate, model, taught, what
):
    teammate.post(f"briefs/{draft(teammate, taught)['brief_id']}/share")
    admin.post("briefs", {"prompt": "Which tool?", "rubric": [f"It says: {RULE}"]})
    admin.post("briefs", {"prompt": "Any tool?", "checks": [{"contains": "x"}]})
    done, running = tried(admin, taught), tried(admin, taught, outside=True)
    admin.post(f"{what}s/{taught[what]}/purge")
    left = json.dumps([list(rows.objects.values()) for rows in (Brief, Task)], default=str)
    assert "Initech" not in left and "pnpm" not in left
    assert admin.get(f"{done}/verification") == {"faults": []}
    assert admin.get(running)["progress"] == {"waiting": 1, "answered": 0, "scored": 0, "error": 5}
    admin.post(f"{running}/cancel")
    admin.post(f"{running}/retry")
    assert admin.post(f"{running}/claims")["prompt"] == "Any tool?"
    assert admin.post(f"{running}/claims", expect=204) is None
    assert "A purged brief" in admin.page(f"packs/{done}")


@pytest.mark.parametrize("during", ["draft", "trial"])
def test_what_a_model_writes_during_a_purge_is_not_kept(admin, teammate, taught, monkeypatch, during):
    def purge_meanwhile(chat, *arguments, **options):
        admin.post(f"items/{taught['item']}/purge")
        return options["parse"]({"answer": "Initech", "work": "Initech.", "question": "How?"})

    if during == "trial":
        draft(teammate, taught)
    monkeypatch.setattr("core.llm.chat.Chat.ask", purge_meanwhile)
    teammate.post(
        "trials" if during == "trial" else "drafts", {"pack_id": taught["pack"], "item_ids": [taught["item"]]}
    )
    jobs.work()
    assert "Initech" not in json.dumps([list(rows.objects.values()) for rows in (Brief, Task)], default=str)
    assert [trial["status"] for trial in admin.list("trials")] == ["done"] * (during == "trial")


def test_drafting_leads_on_to_the_trial_and_back_to_the_pack(teammate, taught):
    tab = teammate.open(f"packs/{taught['pack']}/draft").press("Start")
    assert "Drafting 1 brief" in tab.text and tab.html.find("a", href=f"/p/acme/packs/{taught['pack']}")
    jobs.work()
    assert teammate.browser.get(tab.address, headers={"HX-Request": "true"})["HX-Refresh"] == "true"
    tab = teammate.open(tab.address.removeprefix("/p/acme/")).press("Estimate").press("Start")
    assert "Trial of rules" in tab.text
