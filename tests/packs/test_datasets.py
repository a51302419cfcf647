import json
import re
import uuid
from html import unescape

import pytest

from core import jobs
from core.marks import OWN_CALL
from packs.datasets import split_of
from packs.models import Example
from tests.fake_model import Answer


def questions(request):
    title = re.search(r"<note>(.*)", request["messages"][-1]["content"])[1]
    return {"questions": [f"What about {title}?", f"Why {title}?", f"why  {title}?", " "]}


@pytest.fixture
def items(admin, model):
    model.respond = questions
    return [
        admin.publish(f"Use port {n}.\nOnly on staging: 数据.", f"port {n}", tags=[f"t{n}"]) for n in range(4)
    ]


def finished(person, **options):
    dataset = person.post("datasets", options, expect=202)
    jobs.work()
    return person.get(f"datasets/{dataset['id']}")


def lines(person, dataset, **query):
    response = person.api.get(f"/api/v1/datasets/{dataset['id']}/export", query)
    assert response.status_code == 200
    return [json.loads(line) for line in response.content.decode().splitlines()]


def test_each_line_is_a_written_question_the_items_own_answer_and_its_claim(admin, model, items, reader):
    admin.write("Unreviewed.")
    estimate = admin.post("datasets/estimate")
    assert (estimate["to_ask"], model.requests) == (4, [])
    dataset = finished(admin, test_percent=50)
    assert (dataset["status"], dataset["processed"], dataset["tokens"]) == ("done", 4, 480)
    assert admin.get("settings")["tokens_spent_today"] == 480
    assert all(prompt.startswith(OWN_CALL) for prompt in model.prompts)
    exported = lines(reader, dataset)
    assert len(exported) == 8
    for line in exported:
        item = admin.get(f"items/{line['item_id']}")
        question, answer = line["messages"]
        assert (question["role"], answer) == ("user", {"role": "assistant", "content": item["content"]})
        assert item["title"] in question["content"]
        assert (line["claim_id"], line["split"]) == (item["claim"]["claim_id"], split_of(item["id"], 50))
    for split in ("train", "test"):
        assert lines(admin, dataset, split=split) == [line for line in exported if line["split"] == split]


def test_the_split_is_fixed_by_the_id_and_a_larger_test_share_only_adds():
    ids = [uuid.UUID(int=number) for number in range(2000)]
    small, large = ({one for one in ids if split_of(one, percent) == "test"} for percent in (10, 20))
    assert small < large
    assert 340 < len(large) < 460


def test_questions_are_paid_for_once(admin, model, items):
    admin.post("datasets")
    first = finished(admin)
    admin.publish("Another.", "another")
    assert admin.post("datasets/estimate")["to_ask"] == 1
    assert [line for line in lines(admin, finished(admin)) if line["item_id"] in items] == lines(admin, first)
    assert len(model.requests) == 5


def test_withdrawn_items_leave_the_export_and_purged_ones_leave_no_question(admin, items):
    dataset = finished(admin)
    admin.patch(f"items/{items[0]}", {"status": "archived"})
    admin.post(f"items/{items[1]}/purge")
    assert {line["item_id"] for line in lines(admin, dataset)} == set(items[2:])
    assert Example.objects.get(item=items[1]).questions == []


def test_it_waits_at_the_daily_cap_and_then_goes_on(admin, model, items):
    admin.patch("settings", {"daily_token_cap": 10})
    dataset = finished(admin)
    assert (dataset["status"], model.requests) == ("running", [])
    assert "daily cap of 10 tokens is less than one call" in dataset["reason"]
    admin.get(f"datasets/{dataset['id']}/export", expect=409)
    admin.patch("settings", {"daily_token_cap": None})
    jobs.work()
    assert [admin.get(f"datasets/{dataset['id']}")[name] for name in ("status", "reason")] == ["done", ""]


def test_bad_output_is_counted_and_a_dataset_of_nothing_else_fails(admin, model, items):
    model.script = ["not json", {"questions": []}]
    dataset = finished(admin)
    assert (dataset["status"], dataset["failed"], len(lines(admin, dataset))) == ("done", 1, 6)
    assert "no usable question" in dataset["reason"]
    model.respond = "not json"
    assert finished(admin, questions_per_item=1)["status"] == "failed"


def test_a_busy_model_is_waited_for_and_a_cancelled_dataset_asks_no_more(admin, model, items):
    model.script = [questions, Answer("Busy.", status=503)]
    dataset = finished(admin)
    assert (dataset["status"], dataset["processed"]) == ("running", 1)
    assert admin.post(f"datasets/{dataset['id']}/cancel")["status"] == "cancelled"
    jobs.wake()
    jobs.work()
    assert (len(model.requests), len(lines(admin, dataset))) == (2, 2)


def test_an_item_that_the_endpoint_always_fails_on_fails_alone(admin, model, items):
    model.respond = lambda request: Answer("Oops", 500) if "port 2" in str(request) else questions(request)
    dataset = finished(admin)
    for _ in range(4):
        jobs.wake()
        jobs.work()
    dataset = admin.get(f"datasets/{dataset['id']}")
    assert (dataset["status"], dataset["processed"], dataset["failed"]) == ("done", 4, 1)


def test_only_a_reviewer_spends_and_only_the_project_reads(admin, items, teammate, outsider):
    teammate.post("datasets", expect=403)
    admin.post("datasets", {"model": "unknown"}, expect=400)
    admin.post("datasets", {"tag": ["unused"]}, expect=400)
    outsider.get(f"datasets/{finished(admin, tag=['t1'])['id']}/export", expect=404)


def test_the_page_shows_the_estimate_before_it_starts(admin, items):
    form = {"tag": "t1", "model": "default", "questions_per_item": 2, "test_percent": 0}
    start = unescape(re.search(r'name="start" value="(.*?)"', admin.page("packs/datasets", form))[1])
    assert "4 items, of which" in admin.page("packs/datasets", form | {"start": start, "tag": ""})
    assert admin.list("datasets") == []
    admin.page("packs/datasets", form | {"start": start})
    jobs.work()
    assert "What about port 1?" in admin.page(f"packs/datasets/{admin.list('datasets')[0]['id']}?split=train")
