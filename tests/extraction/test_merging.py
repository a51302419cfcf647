import threading

import pytest
from django.db import connection

from core import jobs
from extraction.actions.scheduling import schedule_idle_conversations
from extraction.models import PaidReply
from tests.fake_model import Answer
from tests.people import Person, settle
from tests.scripted import is_extraction

PNPM = "Always use pnpm to install packages."
PNPM_AGAIN = "Always install the packages with pnpm."
NPM = "Never use pnpm to install packages."

pytestmark = pytest.mark.usefixtures("model")


def learn(person, *turns):
    person.say(*turns)
    settle()


def test_the_same_lesson_in_other_words_adds_evidence_and_keeps_the_wording(admin, model):
    admin.start_extracting()
    model.respond.judgement = "same"
    learn(admin, PNPM)
    admin.decide(admin.queue()[0]["id"])
    learn(admin, PNPM_AGAIN)
    [found] = admin.list("items")
    assert (found["content"], found["tier"], found["conversation_count"]) == (PNPM, "team", 2)
    assert [evidence["quote"] for evidence in found["evidence_refs"]] == [PNPM, PNPM_AGAIN]
    assert admin.queue() == []


def test_a_contradiction_keeps_both_and_shows_each_beside_the_other(admin, model):
    admin.start_extracting()
    model.respond.judgement = "contradicts"
    learn(admin, PNPM)
    learn(admin, NPM)
    first, second = admin.queue()
    for promotion, other in [(first, second), (second, first)]:
        shown = admin.page(f"review/{promotion['id']}")
        assert other["content"] in shown.partition("Contradicts")[2]


@pytest.mark.parametrize("ending", ["rejected", "retracted"])
def test_a_lesson_that_was_turned_down_stays_out_of_the_queue(admin, ending):
    admin.start_extracting()
    learn(admin, PNPM)
    promotion = admin.decide(admin.queue()[0]["id"], "reject" if ending == "rejected" else "approve")
    if ending == "retracted":
        admin.patch(f"items/{promotion['item_id']}", {"status": "archived"})
    learn(admin, PNPM)
    assert admin.queue() == [] and [found["evidence_count"] for found in admin.list("items")] == [2]


def test_an_agent_repeating_an_approved_item_adds_nothing(admin):
    admin.start_extracting()
    learn(admin, PNPM)
    admin.decide(admin.queue()[0]["id"])
    learn(admin, "How do I add a package?", PNPM)
    assert [found["evidence_count"] for found in admin.list("items")] == [1]


def test_another_persons_unnominated_item_is_neither_merged_nor_sent(admin, teammate, model):
    admin.start_extracting()
    model.respond.judgement = "same"
    learn(teammate, PNPM)
    model.requests.clear()
    learn(admin, PNPM_AGAIN)
    assert len(admin.list("items")) == 2 and PNPM not in str(model.prompts)


def test_the_queue_puts_repeats_first_then_people_then_agents(admin):
    admin.start_extracting()
    learn(admin, "Hello there.", "Always rebase before you push.")
    learn(admin, "Never log customer email addresses.")
    learn(admin, PNPM)
    learn(admin, PNPM)
    assert [promotion["content"].split()[1] for promotion in admin.queue()] == ["use", "log", "rebase"]
    assert "Only the agent said it" in admin.page(f"review/{admin.queue()[2]['id']}")


def test_a_goal_can_wait_for_a_lesson_to_recur(admin):
    admin.start_extracting(min_conversations=2)
    learn(admin, PNPM, "Fine.", PNPM)
    assert admin.queue() == []
    learn(admin, PNPM)
    assert len(admin.queue()) == 1


def test_a_lesson_that_two_goals_find_is_one_item_under_both(admin):
    goals = admin.start_extracting(), admin.add_goal("Tools")
    learn(admin, PNPM)
    [found] = admin.list("items")
    assert found["conversation_count"] == 1
    assert all(admin.list("items", goal=goal) == [found] for goal in goals)


def test_the_merge_prompts_do_not_grow_with_the_store(admin, model):
    admin.start_extracting()
    sizes = []
    for round, many in enumerate([10, 60]):
        for number in range(many):
            admin.write(f"Always use pnpm to install the packages of team {round}{number:02}.")
        model.requests.clear()
        learn(admin, f"Always use pnpm to install the packages of team {round}99.")
        sizes.append(
            sum(len(str(request["messages"])) for request in model.requests if not is_extraction(request))
        )
    assert 0 < sizes[1] <= sizes[0]


def test_two_workers_finding_one_lesson_at_once_make_one_item(transactional_db, model):
    admin = Person("acme", "owner", "admin")
    admin.start_extracting()
    model.respond.judgement = "same"
    together = threading.Barrier(2, timeout=20)
    model.script = [lambda request: (together.wait(), model.respond(request))[1]] * 2
    admin.say(PNPM)
    admin.say(PNPM_AGAIN)
    schedule_idle_conversations()
    workers = [threading.Thread(target=lambda: (jobs.work(), connection.close())) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [found["evidence_count"] for found in admin.list("items")] == [2]


def test_a_spell_of_unreadable_comparisons_is_waited_out(admin, model):
    admin.start_extracting()
    model.respond.judgement = "same"
    learn(admin, PNPM)
    model.script = [model.respond, *["Bananas."] * 4]
    learn(admin, PNPM_AGAIN)
    for _ in range(2):
        jobs.wake()
        settle()
    assert [run["status"] for run in admin.list("runs")] == ["produced"] * 2
    assert [found["evidence_count"] for found in admin.list("items")] == [2]


@pytest.mark.parametrize(
    "reply",
    ["Bananas.", {"relations": []}, Answer("", finish_reason="length"), Answer("Input was flagged", 403)],
)
def test_a_finding_that_cannot_be_compared_fails_its_run_and_is_merged_at_a_retry(admin, model, reply):
    admin.start_extracting()
    model.respond.judgement = "same"
    learn(admin, PNPM)
    model.respond.judge = lambda request: reply
    learn(admin, PNPM_AGAIN)
    for _ in range(2):
        jobs.wake()
        settle()
    [failed] = admin.list("runs", status="failed")
    assert "could not be compared" in failed["reason"]
    assert [found["evidence_count"] for found in admin.list("items")] == [1]

    del model.respond.judge
    admin.post(f"runs/{failed['id']}/retries")
    settle()
    assert [found["evidence_count"] for found in admin.list("items")] == [2]
    assert sum(map(is_extraction, model.requests)) == 2


def test_a_kept_reply_that_is_no_verdict_is_asked_for_again(admin, model):
    admin.start_extracting()
    learn(admin, PNPM)
    model.respond.judgement = "same"
    model.script = [model.respond, model.respond, Answer("Down", 503)]
    learn(admin, f"{PNPM_AGAIN} Never install packages with yarn.")
    assert PaidReply.objects.filter(text__contains="relations").update(text='{"relations": []}') == 1
    jobs.wake()
    settle()
    assert [run["status"] for run in admin.list("runs")] == ["produced"] * 2
    assert len(admin.list("items")) == 1 and model.prompts.count(model.prompts[2]) == 2
