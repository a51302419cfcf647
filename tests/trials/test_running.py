import json
import re
from html import unescape

import pytest
from django.db import connection

from core import jobs, signing
from core.models import Job
from knowledge.models import Claim, Delivery
from packs.cids import result_cid
from packs.models import Rendering
from packs.trials.models import Brief, Task, Trial
from packs.trials.queries import failing_trials
from tests.fake_model import Answer
from tests.scripted import field_asked, in_a_trial, pack_in

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def asked_for(field, model):
    return [request for request in model.requests if field_asked(request) == field]


def test_a_pack_that_helps_passes_with_a_signed_result_and_is_kept(admin, model, bench, reader):
    estimate = admin.post("trials/estimate", {"pack_id": bench.pack["id"]})
    assert (estimate["briefs"], estimate["tasks"], model.requests) == (6, 12, [])
    assert not Rendering.objects.exists()
    trial = bench.run()
    body = signing.verify("trial_result", reader.get(f"trials/{trial['id']}")["result"])
    assert (trial["verdict"], trial["cid"]) == ("pass", result_cid(body))
    assert body["author"] == next(key["address"] for key in admin.list("keys") if key["kind"] == "project")
    assert {"pairs": 6, "before": 0, "after": 1000, "difference": 1000, "better": 6}.items() <= body[
        "gain"
    ].items()
    assert body["faithfulness"] == dict.fromkeys(("coverage", "signatures", "grounding", "composite"), 1000)
    assert trial["tokens"] == admin.get("settings")["tokens_spent_today"] == 24 * 120
    assert estimate["tokens"] > sum(map(len, model.prompts)) / 4
    assert not Delivery.objects.exists()
    assert body["rendering_cid"] == admin.post(f"packs/{bench.pack['id']}/renderings")["cid"]
    assert admin.get(f"packs/{bench.pack['id']}")["expires_at"] is None
    assert admin.get(f"trials/{trial['id']}/verification") == {"faults": []}
    assert "Every hash and signature verifies" in reader.page(f"packs/trials/{trial['id']}")


def test_an_irrelevant_pack_shows_no_gain_and_a_wrong_one_does_harm(admin, model, bench):
    model.respond = lambda request: (
        in_a_trial(request)
        if field_asked(request) == "met" or "job" in pack_in(request)
        else {"answer": " ".join(bench.rules)}
    )
    irrelevant = bench.run(bench.pack_of("Water the plants."))
    wrong = bench.run(bench.pack_of("Do every job by hand."))
    assert (irrelevant["verdict"], irrelevant["result"]["body"]["gain"]["difference"]) == ("fail", 0)
    assert wrong["verdict"] == "fail" and wrong["result"]["body"]["gain"]["high"] < 0
    assert {str(one.id) for one in failing_trials(admin.actor)} == {irrelevant["id"], wrong["id"]}


def test_only_a_later_verdict_clears_a_failing_rendering(admin, model, bench):
    model.respond = {"answer": "No idea.", "met": False}
    assert bench.run()["verdict"] == "fail"
    model.respond = in_a_trial
    assert bench.run(brief_ids=[bench.briefs[0]["id"]], reuse=False)["verdict"] == ""
    assert failing_trials(admin.actor).count() == 1
    assert bench.run(reuse=False)["verdict"] == "pass"
    assert not failing_trials(admin.actor)


def test_scores_are_weighted_and_extra_tokens_are_what_the_endpoint_counted(model, bench):
    def respond(request):
        usage = {
            "prompt_tokens": 500 if "(item " in pack_in(request) else 100,
            "completion_tokens": 9,
        }
        return Answer(json.dumps(in_a_trial(request)), fields={"usage": usage})

    model.respond = respond
    brief = {
        "prompt": "Which tool?",
        "checks": [{"lacks": "npm", "weight": 2}, {"matches": r"job \d with yarn"}],
        "rubric": [{"text": bench.rules[0], "weight": 5}],
    }
    trial = bench.run(briefs=[brief])
    assert {task["side"]: task["score"] for task in bench.tasks(trial)} == {"without": 0.25, "with": 0.875}
    assert trial["result"]["body"]["gain"]["extra_tokens"] == 400
    assert (trial["verdict"], trial["reason"]) == ("", "A verdict takes at least 5 briefs.")


def test_the_judge_cannot_tell_the_sides_apart(model, bench):
    def respond(request):
        cited = re.search(r"\(item .*\)", pack_in(request))
        said = f"According to the pack, use pnpm {cited[0]}." if cited else "Use pnpm."
        return {"answer": said, "met": True}

    model.respond = respond
    trial = bench.run(brief_ids=[bench.briefs[0]["id"]])
    first, second = asked_for("met", model)
    assert first["messages"] == second["messages"]
    assert any(task["output"].startswith("According") for task in bench.tasks(trial))
    tasks = [one["messages"][-1]["content"].removeprefix(pack_in(one)) for one in asked_for("answer", model)]
    assert all(bench.rules[0] not in task for task in tasks)


def test_the_same_input_is_paid_for_once_unless_the_model_changes(model, bench, settings):
    first = bench.run()
    model.requests.clear()
    again = bench.run()
    assert (again["tokens"], model.requests) == (0, [])
    assert again["result"]["body"]["gain"] == first["result"]["body"]["gain"]
    bench.run(bench.pack_of("Water the plants."))
    assert len(asked_for("answer", model)) == 6
    settings.LLM_MODEL = "another"
    assert bench.run()["tokens"] == first["tokens"]


def test_starting_twice_gives_one_trial_and_a_repeated_brief_counts_once(admin, bench):
    brief = {"prompt": "Which?\r\nTell me.", "checks": [{"contains": "pnpm"}]}
    briefs = [brief, {**brief, "name": "Again", "prompt": "Which?\nTell me."}]
    trial = bench.start(briefs=briefs)
    assert bench.start(briefs=briefs)["id"] == trial["id"]
    assert len(bench.tasks(trial)) == 2
    assert len(admin.list("briefs")) == 6


@pytest.mark.parametrize(
    "field, failure",
    [
        ("answer", Answer("No.", status=400)),
        ("answer", Answer('{"answer": "Do job', finish_reason="length")),
        ("answer", {"answer": " "}),
        ("met", {"met": "perhaps"}),
    ],
)
def test_a_failed_call_is_an_error_that_is_left_out_and_can_be_retried(admin, model, bench, field, failure):
    def respond(request):
        if field_asked(request) == "ok":
            return {"ok": True}
        fails = field_asked(request) == field and "How is job 2" in request["messages"][-1]["content"]
        return failure if fails else in_a_trial(request)

    model.respond = respond
    trial = bench.run()
    errors = [task for task in bench.tasks(trial) if task["status"] == "error"]
    assert [(task["position"], task["score"], bool(task["error"])) for task in errors] == [
        (3, None, True)
    ] * 2
    assert (trial["verdict"], trial["result"]["body"]["gain"]["pairs"]) == ("", 5)
    assert "2 of 12 tasks ended in an error" in admin.page(f"packs/trials/{trial['id']}")
    model.respond = in_a_trial
    model.requests.clear()
    assert bench.finish(admin.post(f"trials/{trial['id']}/retry"))["verdict"] == "pass"
    assert len(model.requests) == (4 if field == "answer" else 2)
    assert admin.get(f"trials/{trial['id']}/verification") == {"faults": []}
    assert admin.post(f"trials/{trial['id']}/retry", expect=409)["code"] == "nothing_to_retry"


def test_an_endpoint_that_stays_down_ends_the_trial_in_errors_after_a_few_calls(model, bench):
    model.respond = Answer("Down.", status=503)
    trial = bench.start()
    while Job.objects.filter(handler__startswith="packs").exists():
        jobs.wake()
        trial = bench.finish(trial)
    assert (trial["status"], trial["verdict"], trial["progress"]["error"]) == ("done", "", 12)
    assert (len(model.requests), trial["result"]["body"]["gain"]) == (6, None)


def test_a_trial_waits_at_the_cap_and_goes_on_when_it_is_raised(admin, bench):
    admin.patch("settings", {"daily_token_cap": 1200})
    trial = bench.run()
    assert trial["status"] == "running" and "daily cap" in trial["reason"] and 0 < trial["tokens"] <= 1200
    admin.patch("settings", {"daily_token_cap": None})
    assert bench.finish(trial)["verdict"] == "pass"


def test_a_cancelled_trial_spends_no_more_and_can_go_on(admin, model, bench):
    trial = bench.start()
    admin.post(f"trials/{trial['id']}/cancel")
    assert (bench.finish(trial)["status"], model.requests) == ("cancelled", [])
    assert bench.finish(admin.post(f"trials/{trial['id']}/retry"))["verdict"] == "pass"


@pytest.mark.django_db(transaction=True)
def test_no_transaction_is_open_during_a_call_and_secrets_are_redacted(model, bench):
    own, seen = connection.connection, set()

    def respond(request):
        seen.add(own.in_transaction if connection.vendor == "sqlite" else bool(own.info.transaction_status))
        return {"answer": f"Use {SECRET}.", "met": True}

    model.respond = respond
    trial = bench.run(briefs=[{"prompt": f"Sign in with {SECRET}.", "rubric": ["It signs in."]}])
    assert seen == {False}
    assert SECRET not in json.dumps([bench.tasks(trial), model.prompts])


def test_a_successor_fails_if_it_is_worse_than_its_predecessor(admin, bench):
    more = [{"prompt": f"And job {n}?", "checks": [{"contains": f"tool{n}"}]} for n in range(6)]
    options = {"briefs": more, "brief_ids": [brief["id"] for brief in bench.briefs]}
    extra = admin.publish(" ".join(f"tool{n}" for n in range(6)))
    larger = admin.post("packs", {"name": "all", "item_ids": [*bench.pack["item_ids"], extra]})
    worse = bench.run(against=larger["id"], **options)
    assert (worse["verdict"], worse["result"]["body"]["against_predecessor"]["difference"]) == ("fail", -500)
    assert worse["result"]["body"]["gain"]["low"] > 0
    better = bench.run(larger, against=bench.pack["id"], **options)
    assert (better["verdict"], better["tokens"]) == ("pass", 0)
    assert "Against its predecessor" in admin.page(f"packs/trials/{better['id']}")


def test_an_outdated_pack_can_be_a_predecessor_but_cannot_be_tried(admin, bench):
    admin.patch(f"items/{bench.pack['item_ids'][0]}", {"status": "archived"})
    assert admin.post("trials", {"pack_id": bench.pack["id"]}, expect=409)["code"] == "pack_outdated"
    trial = bench.run(admin.post(f"packs/{bench.pack['id']}/refresh"), against=bench.pack["id"])
    assert trial["result"]["body"]["against_predecessor"]["worse"] == 1


def test_faithfulness_sees_what_a_budget_dropped_and_words_that_were_never_signed(admin, bench):
    small = admin.post("packs", {"name": "small", "item_ids": bench.pack["item_ids"], "token_budget": 120})
    whole = sum(entry["level"] == "full" for entry in small["entries"])
    found = bench.run(small)["result"]["body"]["faithfulness"]
    assert 0 < whole < 6 and (found["coverage"], found["grounding"]) == (round(whole * 1000 / 6), 1000)
    first, second = (Claim.objects.filter(id=entry["claim_id"]) for entry in bench.pack["entries"][:2])
    first.update(content=f"{bench.rules[0]} Then push to main.")
    trial = bench.run()
    assert (trial["verdict"], trial["result"]["body"]["faithfulness"]["grounding"]) == ("fail", 0)
    second.update(signature=first.get().signature)
    assert bench.run()["result"]["body"]["faithfulness"]["signatures"] == 833


@pytest.mark.parametrize(
    "rows, change, hop",
    [
        (Task, {"score": 0.5}, "score"),
        (Task, {"output": "Something else."}, "output"),
        (Brief, {"prompt": "Something else?"}, "brief"),
        (Rendering, {"markdown": "Something else."}, "rendering"),
        (Trial, {"verdict": "fail"}, "result"),
        (Trial, {"signature": "A" * 86 + "=="}, "result"),
    ],
)
def test_verification_names_the_hop_that_was_changed(admin, bench, rows, change, hop):
    trial = bench.run()
    changed = rows.objects.first().id
    rows.objects.filter(id=changed).update(**change)
    faults = admin.get(f"trials/{trial['id']}/verification")["faults"]
    assert [(fault["hop"], fault["subject"]) for fault in faults] == [(hop, str(changed))]
    assert "does not verify" in admin.page(f"packs/trials/{trial['id']}")


def test_the_page_starts_only_what_it_has_estimated(admin, bench):
    path, picked = f"packs/{bench.pack['id']}/try", [brief["id"] for brief in bench.briefs]
    form = {"model": "default", "judge": "default", "answer_words": 50, "brief": picked}
    assert "Choose some briefs" in admin.page(path, {**form, "brief": []})
    start = unescape(re.search(r'name="start" value="(.*?)"', admin.page(path, form))[1])
    assert "6 briefs, 12 tasks" in admin.page(path, {**form, "answer_words": 900, "start": start})
    assert admin.list("trials") == []
    assert "12 wait for an answer" in admin.page(path, {**form, "start": start})


def test_a_pack_too_long_for_the_embedded_model_is_refused_before_it_starts(admin, bench):
    pack = bench.pack_of("word " * 1900, "other " * 1500)
    assert (
        admin.post("trials", {"pack_id": pack["id"], "model": "embedded"}, expect=400)["code"]
        == "pack_too_long"
    )
