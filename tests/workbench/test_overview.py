import pytest

from core.models import Spending
from tests.crowd import Crowd
from tests.fake_model import Answer
from tests.people import settle
from workbench.figures import count_large_projects

pytestmark = pytest.mark.usefixtures("model")


def context(person, path="overview"):
    return person.browser.get(f"/p/acme/{path}").context


def test_the_checklist_follows_the_first_run_and_then_goes(admin):
    assert "0 of 5 done" in admin.page("overview")
    assert "1 of 5 done" in admin.page("overview/start", {})
    admin.say("Always use pnpm here.")
    settle()
    assert "3 of 5 done" in admin.page("overview")
    admin.decide(admin.queue()[0]["id"])
    assert "knowledge pull --project acme" in admin.page("overview")
    admin.list("search", q="pnpm")
    assert "Getting started" not in admin.page("overview")


def test_the_charts_count_what_happened(admin):
    admin.start_extracting()
    for words in ("Always use pnpm here.", "Never log card numbers.", "Always run tests first.", "Thanks."):
        admin.say(words)
    settle()
    first, second, _ = admin.queue()
    admin.decide(first["id"])
    admin.decide(second["id"], "reject")
    shown, spent = context(admin), Spending.objects.get().tokens
    assert [bar.value for bar in shown["funnel"]] == [4, 4, 3, 2, 1]
    assert [bar.value for bar in shown["ages"]] == [1, 0, 0, 0, 0]
    [(_, result, _)] = shown["yields"]
    assert (result.approval_rate, result.tokens_per_approval) == (50, spent)
    assert shown["concerns"] == [] and shown["spending"].external == spent

    admin.patch("settings", {"daily_token_cap": spent + 1})
    assert "of today&#x27;s token cap" in admin.page("overview") and context(admin)["spending"].cap_at == 0


def test_failures_and_flags_need_attention(admin, model):
    admin.start_extracting()
    model.script = [Answer(status=400)]
    admin.say("Always use pnpm here.")
    settle()
    admin.post(f"items/{admin.publish('Use npm.')}/endorsements", {"verdict": "contradict"})
    assert [one.text for one in context(admin)["concerns"]] == [
        "1 run of Rules failed.",
        "1 approved item is flagged or contradicted.",
    ]


def test_a_large_project_is_counted_in_the_background_and_again_once_it_changes(admin):
    Crowd(admin.actor).add_items(600)
    live = context(admin)["funnel"]
    count_large_projects()
    assert context(admin)["funnel"] == live and "Counted" in admin.page("overview")
    admin.decide(admin.queue()[0]["id"])
    count_large_projects()
    assert context(admin)["funnel"][-1].value == live[-1].value + 1


def test_a_goal_is_tried_from_its_editor_before_it_reads_anything_else(admin):
    form = {
        "name": "Rules",
        "instruction": "Keep rules.",
        "model": "default",
        "min_conversations": 1,
        "try": "",
    }
    assert "Start the dry run" in admin.page("goals/new", form)
    [goal] = admin.list("goals")
    assert "Keep habits.</textarea>" in admin.page(
        f"goals/{goal['id']}/try", form | {"instruction": "Keep habits.", "carry": ""}
    )
    assert admin.list("goals") == [goal] and goal["status"] == "paused"


def test_a_transcript_folds_tool_output_marks_quotes_and_can_show_a_long_result_whole(admin):
    admin.start_extracting()
    results = [{"role": "tool", "content": f"{number} {'log ' * 2000}END"} for number in range(3)]
    messages = [*results, {"role": "user", "content": "No. Always use pnpm here."}]
    path = f"conversations/{admin.post('conversations', {'external_id': 'c', 'messages': messages})['id']}"
    settle()
    page = admin.page(path)
    assert "3 tool calls" in page and "<mark>Always use pnpm here.</mark>" in page and "END" not in page
    assert "END" in admin.page(f"{path}?whole={admin.list(f'{path}/messages')[0]['id']}")
