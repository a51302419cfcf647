"""The models page: what it says of a model, and where a key may go."""

import pytest

from core.embedded import state as embedded
from gleanwell.monitoring.doctor.models import chat_on_record
from tests.fake_model import Answer, FakeModel
from tests.knowledge import make_administrator
from tests.people import settle

EDITOR = "settings/models/spare/edit"


@pytest.fixture
def spare(admin, model):
    make_administrator(admin)
    with FakeModel() as fake:
        admin.open("settings/models").press(
            "Save", name="spare", base_url=fake.url, model="m", api_key="first"
        )
        yield fake


def state_of(admin, name="spare"):
    form = admin.open("settings/models").html.select_one(f'form[action$="/models/{name}"]')
    return form.parent.select_one(".badge").text


def key_sent_to(fake, admin):
    admin.open("settings/models").press("Test spare")
    return fake.requests[-1]["headers"].get("authorization", "").removeprefix("Bearer ")


def test_a_model_is_ready_only_from_an_answer_to_the_next_failure(admin, spare):
    goal = f"goals/{admin.start_extracting(model='spare')}"

    def states():
        return state_of(admin), admin.get(goal)["extractor_status"]

    assert states() == ("not tested", "untested") and "not tested" in admin.open("overview").text
    admin.say("Good morning.")
    settle()
    assert states() == ("ready", "ready")
    spare.script = ["No JSON.", "None again."]
    assert "did not answer" in admin.open("settings/models").press("Test spare").text
    assert states() == ("unavailable", "extractor_unavailable")
    assert chat_on_record("spare").status == "ok" and states() == ("ready", "ready")
    spare.script = [Answer("Incorrect API key", 401)]
    assert chat_on_record("spare").status == "failed" and states() == ("unavailable", "extractor_unavailable")


def test_the_embedded_model_is_ready_only_once_it_has_answered(admin, spare, monkeypatch):
    for phase in ("idle", "ready"):
        status = embedded.Status(phase, "", base_url=spare.url, model="small")
        monkeypatch.setattr(embedded, "status", lambda status=status: status)
        assert state_of(admin, "embedded") == "not tested"
    spare.script = [Answer("Out of memory", 500)]
    for expected in ("unavailable", "ready"):
        admin.open("settings/models").press("Test embedded")
        assert state_of(admin, "embedded") == expected


@pytest.mark.parametrize(("field", "old"), [("model", "m"), ("api_key", "first")])
def test_a_changed_model_is_untested_even_when_changed_back(admin, spare, field, old):
    key_sent_to(spare, admin)
    admin.open(EDITOR).press("Save", context_tokens=8000)
    assert state_of(admin) == "ready"
    for value in ("other", old):
        admin.open(EDITOR).press("Save", **{field: value})
        assert state_of(admin) == "not tested"


def test_a_typed_key_survives_a_mistake_and_is_never_shown(admin, spare):
    refused = admin.open("settings/models").press(
        "Save", name="spare", base_url="x", model="m", api_key="sesame"
    )
    assert "already exists" in refused.text and "sesame" not in str(refused.html)
    refused.press("Save", name="third").press("Save", base_url=spare.url).press("Test third")
    assert spare.requests[-1]["headers"]["authorization"] == "Bearer sesame"
    assert "sesame" not in str(admin.open("settings/models/third/edit").html)


def test_the_stored_key_stays_for_the_same_host(admin, spare):
    admin.open(EDITOR).press("Save", base_url=f"{spare.url}/other")
    assert key_sent_to(spare, admin) == "first" and "/other/" in spare.requests[-1]["path"]


@pytest.mark.parametrize(
    ("answer", "key"),
    [({"stored_key": "send"}, "first"), ({"stored_key": "delete"}, ""), ({"api_key": "new"}, "new")],
)
def test_the_stored_key_goes_to_another_host_only_by_choice(admin, spare, answer, key):
    with FakeModel() as other:
        asked = admin.open(EDITOR).press("Save", base_url=other.url)
        assert "The stored key was given for" in asked.text and key_sent_to(spare, admin) == "first"
        asked.press("Save", **answer)
        assert key_sent_to(other, admin) == key


def test_a_stale_editor_overwrites_nothing_even_after_a_mistake(admin, spare):
    stale = admin.open(EDITOR)
    admin.open(EDITOR).press("Save", api_key="second")
    refused = stale.press("Save", model="mine", context_tokens=1).press("Save", context_tokens="")
    assert "has changed since" in refused.text and "mine at" not in admin.open("settings/models").text
    assert "mine at" in refused.press("Save").text and key_sent_to(spare, admin) == "second"


def test_removing_a_model_names_the_goals_that_use_it(admin, outsider, spare):
    admin.add_goal("Ours", model="spare")
    outsider.add_goal("Theirs", model="spare")
    admin.add_goal("Unaffected")
    asked = admin.open("settings/models/spare/remove")
    assert "Ours in acme, Theirs in elsewhere" in asked.text and "Unaffected" not in asked.text
    assert "wait until they are given another: Ours in acme" in asked.press("Remove the model").text
