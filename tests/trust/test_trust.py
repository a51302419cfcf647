from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from knowledge.models import Claim, Evidence
from tests.knowledge import approved, as_agent, endorse, extracted, served, trust
from tests.people import Person, settle
from traces.models import Message

RULE = "Always use pnpm in this repository."


def age(item, days):
    Claim.objects.filter(item=item).update(created_at=timezone.now() - timedelta(days=days))


def counts(person, item):
    standing = trust(person, item)
    return standing["corroborations"], standing["contradictions"], pytest.approx(standing["confidence"])


def test_confidence_follows_each_persons_latest_word(admin, teammate, reviewer, reader):
    item = approved(teammate, reviewer)
    assert counts(reader, item) == (0, 0, 0.5)
    endorse(admin, item)
    endorse(admin, item)
    as_agent(admin, f"items/{item}/endorsements", {"verdict": "corroborate"})
    assert counts(reader, item) == (1, 0, 2 / 3)
    endorse(reviewer, item, "contradict")
    assert counts(reader, item) == (1, 1, 2 / 5)
    endorse(admin, item, "contradict")
    assert counts(reader, item) == (0, 2, 1 / 6)
    endorse(reader, item, expect=403)


def test_only_a_corroboration_freshens_an_item(teammate, reviewer):
    item = approved(teammate, reviewer)
    age(item, 10)
    endorse(reviewer, item, "contradict")
    assert trust(teammate, item)["staleness_seconds"] // 86_400 == 10
    endorse(teammate, item)
    assert trust(teammate, item)["staleness_seconds"] < 86_400


def test_an_item_is_suspect_from_a_change_until_it_is_next_corroborated(teammate, reviewer, outsider):
    item = approved(teammate, reviewer, refs=["package.json"])
    other = approved(teammate, reviewer, "Use uv.", refs=["pyproject.toml"])
    assert outsider.post("invalidations", {"uris": ["package.json"]}) == {"suspect": 0}
    assert teammate.post("invalidations", {"uris": ["package.json"]}) == {"suspect": 1}
    assert (trust(teammate, item)["suspect"], trust(teammate, other)["suspect"]) == (True, False)
    assert "Check that it still holds" in teammate.page(f"knowledge/{item}")
    teammate.open(f"knowledge/{item}").press("It still holds")
    assert not trust(teammate, item)["suspect"]


def test_the_same_lesson_corroborates_only_from_another_person(admin, teammate, reviewer, model):
    admin.start_extracting()
    item = extracted(teammate, RULE)["id"]
    reviewer.decide(teammate.nominate(item))
    teammate.say(f"Again: {RULE}")
    Person("acme", "collector", "ingest").say(f"Unowned: {RULE}")
    reviewer.say("Add a picker.", RULE)
    settle()
    assert trust(admin, item)["corroborations"] == 0
    admin.say(f"Look. {RULE}")
    admin.say(f"Once more. {RULE}")
    settle()
    assert trust(admin, item)["corroborations"] == 1
    assert {one["author"] for one in teammate.list(f"items/{item}/endorsements")} == {"the extractor"}


def test_old_words_found_late_do_not_undo_a_newer_flag(admin, teammate, reviewer, model):
    admin.start_extracting()
    item = extracted(teammate, RULE)["id"]
    reviewer.decide(teammate.nominate(item))
    admin.say(f"Look. {RULE}")
    endorse(admin, item, "contradict")
    settle()
    assert Evidence.objects.count() == Message.objects.count() == 2
    assert counts(admin, item) == (0, 1, 0.25)


def test_trust_for_a_page_takes_the_same_queries_however_long_it_is(teammate, reviewer):
    def queries():
        with CaptureQueriesContext(connection) as made:
            reviewer.list("items"), reviewer.list("promotions"), reviewer.get("briefing")
        return len(made)

    endorse(reviewer, approved(teammate, reviewer))
    few = queries()
    for number in range(12):
        endorse(reviewer, approved(teammate, reviewer, f"Rule {number}."))
    assert queries() == few


def test_a_flag_reaches_reviewers_and_stays_visible_once_dismissed(teammate, reviewer, reader):
    item = approved(teammate, reviewer)
    for status in (201, 200):
        flag = endorse(teammate, item, "contradict", status, reason="stale", basis="<b>We use bun</b>")
    assert [one["id"] for one in reviewer.list("disputes")] == [item] and served(reader) == ["Use pnpm."]
    assert "&lt;b&gt;We use bun" in reviewer.page("review/flagged")
    teammate.post(f"items/{item}/resolutions", {"action": "dismiss_flags"}, 403)
    reviewer.page(f"review/flagged/{item}", {"action": "dismiss", "flag": flag["id"]})
    assert reviewer.list("disputes") == [] and trust(reader, item)["contradictions"] == 1
    assert "We use bun" in reader.page(f"knowledge/{item}")


def test_an_approved_revision_starts_afresh(teammate, reviewer):
    item = approved(teammate, reviewer)
    endorse(reviewer, item, "contradict")
    teammate.patch(f"items/{item}", {"content": "Use bun."})
    reviewer.decide(reviewer.queue()[0]["id"])
    assert reviewer.list("disputes") == [] and counts(teammate, item) == (0, 0, 0.5)
    new, old = reviewer.list(f"items/{item}/claims")
    assert new["body"]["supersedes"] == old["claim_id"]


@pytest.fixture
def clash(teammate, reviewer):
    old, new = approved(teammate, reviewer), approved(teammate, reviewer, "Use npm.", title="Newer")
    teammate.post(f"items/{new}/relations", {"kind": "contradicts", "item_id": old})
    return old, new


def test_contradicting_items_are_both_served_until_a_reviewer_settles_it(clash, reviewer):
    old, new = clash
    assert len(reviewer.list("disputes")) == len(served(reviewer)) == 2
    assert reviewer.page("review/flagged").count("contradict each other") == 1
    reviewer.post(f"items/{old}/resolutions", {"action": "keep_both", "item_id": new})
    assert reviewer.list("disputes") == [] and len(served(reviewer)) == 2


def test_a_superseded_item_keeps_its_history_and_is_not_served(clash, teammate, reviewer):
    old, new = clash
    teammate.post(f"items/{new}/relations", {"kind": "supersedes", "item_id": old}, 403)
    reviewer.page(f"review/flagged/{new}", {"action": "supersede", "other": old})
    assert served(reviewer) == ["Use npm."] and reviewer.list("disputes") == []
    assert "Superseded by" in reviewer.page(f"knowledge/{old}")
    reviewer.post(f"items/{old}/relations", {"kind": "supersedes", "item_id": new}, 409)
    reviewer.patch(f"items/{old}", {"status": "active"})
    assert len(reviewer.list("disputes")) == 2


def test_a_briefing_ranks_attributes_and_says_what_to_verify(clash, teammate, reviewer, reader):
    old, new = clash
    about = approved(teammate, reviewer, "Migrations are squashed.", refs=["db/schema.sql"])
    teammate.write("Use pnpm secretly.")
    endorse(reviewer, new)
    age(old, 40)
    briefing = reader.get("briefing", task="pnpm or npm", ref="db/schema.sql")
    listed = [(one["item"]["id"], one["doubts"], one["verify_first"]) for one in briefing["items"]]
    assert listed == [
        (about, [], False),
        (new, ["contradicted"], True),
        (old, ["stale", "contradicted"], True),
    ]
    assert briefing["items"][0]["item"]["author"] == "teammate"
    assert [{side["id"] for side in pair} for pair in briefing["conflicts"]] == [{old, new}]
