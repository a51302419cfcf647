from datetime import timedelta

import pytest
from django.utils import timezone

from core import jobs
from core.embeddings.local import LocalModel
from core.marks import DELIVERED
from core.models import Job
from knowledge import indexing
from knowledge.models import Claim, Embedding
from knowledge.vectors import schedule_embedding
from tests.fake_model import Answer, FakeModel
from tests.people import Person, settle

PNPM = "Install packages with pnpm, not npm."
BY_MEANING = "add a JavaScript dependency"


def found(person, q="", **filters):
    asked = {"q": q} if q else {}
    return [item["title"] for item in person.get("search", **asked, **filters)["results"]]


def embed_in_background():
    schedule_embedding()
    jobs.work()


def test_finds_approved_items_by_meaning_and_nothing_for_an_unrelated_query(admin, embed):
    admin.publish(PNPM, "pnpm")
    admin.write("Add JavaScript dependencies with yarn.", "unreviewed")
    reply = admin.get("search", q=BY_MEANING)
    assert [item["title"] for item in reply["results"]] == ["pnpm"]
    assert reply["source"] == DELIVERED
    assert found(admin, "what do giraffes eat") == []
    assert found(Person("elsewhere", "outsider", "admin"), "pnpm") == []


def test_filters_apply_before_the_limit(admin, model):
    for number in range(12):
        admin.publish(f"Deploy on weekday {number}.", "deploy")
    admin.publish("Check the dashboards for an hour after a deploy.", "tagged", tags=["ops:alerts", "web"])
    goal = admin.start_extracting()
    admin.say("Please always tell the support team about the schedule before any deploy.")
    settle()
    admin.decide(admin.queue()[0]["id"])
    for tag in ("ops", "OPS:alerts", ["ops", "web"]):
        assert found(admin, "deploy", tag=tag, limit=1) == ["tagged"]
    assert found(admin, "deploy", tag=["ops", "mobile"]) == found(admin, "deploy", tag="alerts") == []
    assert found(admin, "deploy", goal=goal, limit=1)[0].startswith("Always tell")
    assert found(admin, "deploy", tier="commons") == found(admin, "deploy", type="procedural") == []
    assert len(found(admin, "deploy", tier="team", type="semantic", limit=50)) == 14
    assert admin.get("tags")["results"] == [
        {"name": name, "count": 1} for name in ("ops", "ops:alerts", "web")
    ]
    page = admin.page("knowledge?tag=ops")
    assert "dashboards" in page
    assert "weekday" not in page


def test_items_about_the_files_at_hand_rank_higher(admin):
    admin.publish("Timeouts are set in seconds.", "general")
    admin.publish("Billing's timeouts come from the vendor.", "by ref", refs=["src/billing/"])
    admin.publish("Keep timeouts out of app/config.py, which is public.", "by words")
    assert found(admin, "timeouts")[0] == "general"
    assert found(admin, "timeouts", file="/repo/src/billing/invoice.py")[0] == "by ref"
    assert found(admin, "timeouts", file=["README.md", "src\\app\\config.py"])[0] == "by words"
    assert found(admin, file="src/billing/invoice.py") == ["by ref"]
    assert found(admin, "zzqx", file="src/billing/invoice.py") == []
    assert admin.get("search", expect=400)["errors"] == {"q": ["This field is required."]}


def test_trust_orders_close_matches_and_age_buries_nothing(admin, teammate):
    first, second = (admin.publish(f"Restart the cache after deploy {n}.", n) for n in ("A", "B"))
    admin.publish("The wiki has a page on the cache.", "weak")
    for flagged, order in ((first, ["B", "A"]), (second, ["A", "B"])):
        for item in (first, second):
            verdict = "contradict" if item == flagged else "corroborate"
            teammate.post(f"items/{item}/endorsements", {"verdict": verdict})
        assert found(admin, "restart the cache after a deploy")[:2] == order
    old = admin.publish("Rotate the signing key every year.", "old")
    admin.publish("Keep the signing key in the vault.", "new")
    Claim.objects.filter(item=old).update(created_at=timezone.now() - timedelta(days=3650))
    assert found(admin, "how often to rotate the signing key") == ["old", "new"]


def test_a_big_backlog_is_found_by_words_until_the_job_has_embedded_it(admin, embed, monkeypatch):
    monkeypatch.setattr(indexing, "MOST_AT_ONCE", 1)
    admin.publish(PNPM, "pnpm")
    admin.publish("Squash before merging.")
    assert (found(admin, "pnpm"), found(admin, BY_MEANING)) == (["pnpm"], [])
    embed_in_background()
    assert found(admin, BY_MEANING) == ["pnpm"]
    schedule_embedding()
    assert not Job.objects.exists()


def test_a_restart_reads_stored_vectors(admin, embed, monkeypatch):
    admin.publish(PNPM, "pnpm")
    embed_in_background()
    indexing._indexes.clear()
    real, embedded = LocalModel.embed, []
    monkeypatch.setattr(
        LocalModel, "embed", lambda model, texts: embedded.extend(texts) or real(model, texts)
    )
    assert found(admin, BY_MEANING) == ["pnpm"]
    assert embedded == [BY_MEANING]


def test_search_goes_by_words_until_the_model_has_arrived(admin, embed, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setenv("GLEANWELL_CACHE", str(tmp_path))
        admin.publish(PNPM, "pnpm")
        embed_in_background()
        assert (found(admin, "pnpm"), found(admin, BY_MEANING)) == (["pnpm"], [])
        assert list(tmp_path.iterdir()) == []
    assert found(admin, BY_MEANING) == ["pnpm"]


def meanings(request):
    """Like some real models, it gives any two texts a high cosine. It knows two topics, in any script."""
    topics = ("pnpm", "zork", "软件包"), ("squash",)

    def vector(text):
        known = [float(any(word in text.lower() for word in words)) for words in topics]
        other = [0.0] * 256
        other[sum(text.encode()) % 256] = float(not any(known))
        return [5.0, *known, *other]

    if any("unspeakable" in text for text in request["input"]):
        return Answer("Too long.", status=400)
    return {"data": [{"index": n, "embedding": vector(text)} for n, text in enumerate(request["input"])]}


@pytest.fixture
def endpoint(admin, monkeypatch):
    monkeypatch.setattr(indexing, "CHOICE_SECONDS", 0)
    user = admin.actor.user
    user.is_superuser = True
    user.save()
    with FakeModel(meanings) as fake:
        fake.form = {"base_url": fake.url, "model": "meanings", "api_key": "made-up-key"}
        yield fake


def test_a_change_of_model_reindexes_in_the_background(admin, endpoint, embed):
    admin.publish(PNPM, "pnpm")
    admin.publish("An unspeakable rule.", "refused")
    admin.publish("Squash before merging.", "squash")
    embed_in_background()
    assert found(admin, "zork") == []
    page = admin.open("settings/search").press("Test and use", **endpoint.form).text
    assert "0 of 3 items embedded" in page
    assert "made-up-key" not in page
    assert (found(admin, "pnpm"), found(admin, "zork")) == (["pnpm"], [])
    embed_in_background()
    assert "3 of 3 items embedded" in admin.page("settings/search")
    assert found(admin, "zork") == found(admin, "软件包") == ["pnpm"]
    assert (found(admin, "unspeakable"), found(admin, "giraffes")) == (["refused"], [])
    assert endpoint.requests[-1]["headers"]["authorization"] == "Bearer made-up-key"
    assert admin.get("settings")["tokens_spent_today"] > 0
    admin.open("settings/search").press("Go back to the local")
    assert (found(admin, BY_MEANING), found(admin, "zork")) == (["pnpm"], [])


def test_a_failing_endpoint_leaves_keyword_search_and_is_not_asked_again_at_once(admin, endpoint):
    admin.publish(PNPM, "pnpm")
    admin.open("settings/search").press("Test and use", **endpoint.form)
    endpoint.respond, before = Answer("Down.", status=503), len(endpoint.requests)
    assert found(admin, "pnpm") == found(admin, "pnpm") == ["pnpm"]
    assert len(endpoint.requests) == before + 1
    embed_in_background()
    assert "Embedding waits" in admin.page("settings/search")


def test_embedding_through_an_endpoint_waits_at_the_daily_cap(admin, endpoint):
    admin.publish(PNPM, "pnpm")
    admin.open("settings/search").press("Test and use", **endpoint.form)
    admin.patch("settings", {"daily_token_cap": 1})
    embed_in_background()
    assert not Embedding.objects.exists()
    admin.patch("settings", {"daily_token_cap": 1000})
    embed_in_background()
    assert Embedding.objects.count() == 1


@pytest.mark.parametrize(
    ("answer", "reason"),
    [(Answer("Bad key made-up-key", status=401), "answered 401"), ({"data": [1]}, "not a vector for each")],
)
def test_an_endpoint_that_does_not_work_is_not_saved(admin, endpoint, answer, reason):
    endpoint.script = [answer]
    page = admin.open("settings/search").press("Test and use", **endpoint.form).text
    assert reason in page
    assert "made-up-key" not in page
    assert "on the server's machine" in page


def test_only_the_instances_administrator_chooses_the_model(admin):
    admin.page("settings/search", expect=403)
    admin.page("settings/search", {"local": ""}, expect=403)
