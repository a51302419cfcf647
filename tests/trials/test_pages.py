"""Briefs and trials in the browser."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from packs.trials.actions import running
from packs.trials.models import Task
from tests.fake_model import Answer
from tests.scripted import field_asked, in_a_trial


@pytest.fixture
def with_errors(bench, model):
    """A finished trial, two of whose tasks failed."""

    def respond(request):
        fails = field_asked(request) == "answer" and "How is job 2" in request["messages"][-1]["content"]
        return Answer("Not JSON") if fails else in_a_trial(request)

    model.respond = respond
    trial = bench.run()
    model.respond = in_a_trial
    assert trial["progress"]["error"] == 2
    return trial


def test_cancelling_a_retry_keeps_the_signed_result_and_what_was_paid_for(admin, model, bench, with_errors):
    path = f"trials/{with_errors['id']}"
    tab = admin.open(f"packs/{path}").press("Retry the errors")
    task_id = Task.objects.filter(status="waiting").values_list("id", flat=True)[0]
    for step in (running.ANSWER, running.SCORE):
        step.run(str(task_id))
    assert admin.get(path)["progress"]["scored"] == 11
    assert admin.get(f"{path}/verification") == {"faults": []}
    assert "Its signed result stands" in tab.press("Cancel").text
    cancelled = bench.finish(with_errors)
    assert cancelled | {"tokens": 0} == with_errors | {"tokens": 0}
    assert admin.get(f"{path}/verification") == {"faults": []}
    assert admin.browser.get(f"/p/acme/packs/{path}/result.json").json()["result"] == with_errors["result"]
    model.requests.clear()
    assert bench.finish(admin.post(f"{path}/retry"))["verdict"] == "pass"
    assert len(model.requests) == 2


def test_a_score_that_the_result_lacks_is_still_a_fault(admin, with_errors):
    Task.objects.filter(status="error").update(status="scored", score=1)
    assert [fault["hop"] for fault in admin.get(f"trials/{with_errors['id']}/verification")["faults"]] == [
        "score"
    ] * 2


def test_a_brief_that_someone_has_edited_is_not_overwritten_or_archived_unawares(admin, reviewer):
    brief = admin.post("briefs", {"prompt": "Add it.", "rubric": ["It tags."]})
    tab = admin.open(f"packs/briefs/{brief['id']}")
    reviewer.open(f"packs/briefs/{brief['id']}").press("Save", prompt="Theirs.")
    stale = {"prompt": "Mine.", "rubric": ["It tags."], "version": brief["version"]}
    assert admin.call("put", f"briefs/{brief['id']}", stale, expect=409)["code"] == "stale"
    assert "has changed since" in tab.press("Archive").text
    tab = tab.press("Save", prompt="Mine.")
    assert "Prompt: Theirs." in tab.text
    assert [brief["prompt"] for brief in admin.list("briefs")] == ["Theirs."]
    tab.press("Save")
    assert [brief["prompt"] for brief in admin.list("briefs")] == ["Mine."]


def test_writing_a_brief_for_a_trial_leads_back_to_it(admin, bench):
    link = admin.open(f"packs/{bench.pack['id']}/try").html.find("a", string="Write a brief")["href"]
    tab = admin.open(link.removeprefix("/p/acme/")).press(
        "Add the brief", prompt="Add it.", rubric="It tags."
    )
    assert tab.address.endswith(f"{bench.pack['id']}/try") and "Add it." in tab.text


def test_the_example_on_the_upload_page_can_be_uploaded(teammate):
    tab = teammate.open("packs/briefs/upload")
    assert "Could not read b.yaml" in tab.press("Add", file=SimpleUploadedFile("b.yaml", b"[")).text
    example = SimpleUploadedFile("b.yaml", tab.html.find("pre").text.encode())
    assert "Added 1 brief." in tab.press("Add", file=example).text
    assert teammate.list("briefs")[0]["checks"][0]["text"] == "pnpm add"


def test_a_trial_can_be_run_against_any_other_pack(admin, bench):
    other = bench.pack_of("Use make.", name="other")
    admin.open(f"packs/{bench.pack['id']}/try").press("Estimate", against=other["id"]).press("Start")
    assert admin.list("trials")[0]["against"] == other["id"]
