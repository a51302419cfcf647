"""Undo, merging, conflicts, bulk decisions and filters, through the queue's pages."""

import json
import re
from datetime import timedelta

import pytest

from knowledge.models import Evidence, Item, Relation
from review.export.verifying import verify_export
from review.export.writing import export_project
from review.models import Verdict
from tests.people import Person, settle


def propose(author, content, **fields):
    return author.get(f"promotions/{author.nominate(author.write(content, **fields))}")


def shown(promotion, name="id"):
    return f"{promotion[name]}:{promotion['claim_id']}"


def decide(reviewer, promotion, action="verdict", expect=200, **form):
    on_page = Evidence.objects.filter(item=promotion["item_id"]).values_list("id", flat=True)
    form = {"verdict": "approve", "claim_id": promotion["claim_id"], "quotes": list(on_page), **form}
    return reviewer.page(f"review/{promotion['id']}/{action}", form, expect)


def last_batch(reviewer):
    return re.search(r'name="batch" value="([^"]*)"', reviewer.page("review"))[1]


def undo(reviewer):
    return reviewer.page("review/undo", {"batch": last_batch(reviewer)})


def served(person):
    return sorted(one["content"] for one in person.list("items", status="active") if one["tier"] != "local")


def quotes(person, item_id):
    return [one["quote"] for one in person.get(f"items/{item_id}")["evidence_refs"]]


@pytest.fixture
def said(admin, teammate, model):
    admin.start_extracting()
    teammate.page("settings/auto-nominate", {"on": "yes"})

    def say(words):
        teammate.say(words)
        settle()
        return next(one for one in admin.queue() if one["content"] == words)

    return say


def test_an_undone_approval_is_no_longer_served_and_stays_in_the_signed_trail(
    said, reviewer, reader, tmp_path
):
    promotion = said("Always use pnpm here.")
    decide(reviewer, promotion, title="Tools", content="Use pnpm.")
    assert served(reader) == ["Use pnpm."]
    assert "Use pnpm.</textarea>" in undo(reviewer)
    assert served(reader) == [] and reader.list("search", q="pnpm") == []
    [again] = reviewer.queue()
    assert (again["id"], again["claim_id"], again["approvals"]) == (promotion["id"], promotion["claim_id"], 0)
    assert again["verdicts"][0]["retraction"]["body"]["verdict"] == again["verdicts"][0]["signature"]
    assert Item.objects.get().evidence.get().audience == "reviewers"

    decide(reviewer, again)
    assert served(reader) == ["Always use pnpm here."] and "undone" in reviewer.page("review/trail")
    (file := tmp_path / "trail.json").write_text(json.dumps(export_project(reviewer.actor)))
    assert verify_export(file).faults == {}


def test_an_export_does_not_count_a_retracted_verdict(teammate, reviewer, tmp_path):
    decide(reviewer, promotion := propose(teammate, "Use pnpm."))
    undo(reviewer)
    Item.objects.update(tier="team")
    reviewer.actor.project.promotions.update(status="accepted")
    (file := tmp_path / "trail.json").write_text(json.dumps(export_project(reviewer.actor)))
    assert "lacks the verdicts" in verify_export(file).faults[f"item {promotion['item_id']}"]


def test_undo_goes_back_one_decision_at_a_time(teammate, reviewer):
    first, second = propose(teammate, "One."), propose(teammate, "Two.")
    decide(reviewer, first)
    decide(reviewer, second, verdict="reject", basis="Wrong")
    batch = last_batch(reviewer)
    undo(reviewer)
    assert "undone already" in reviewer.page("review/undo", {"batch": batch})
    assert served(reviewer) == ["One."] and not Item.objects.get(id=second["item_id"]).review_reason
    undo(reviewer)
    assert len(reviewer.queue()) == 2 and last_batch(reviewer) == ""


def test_only_ones_own_recent_verdict_on_an_unchanged_item_is_undone(teammate, reviewer, admin):
    decide(reviewer, first := propose(teammate, "One."))
    batch = last_batch(reviewer)
    admin.page("review/undo", {"batch": batch})
    teammate.page("review/undo", {"batch": batch}, 403)
    teammate.patch(f"items/{first['item_id']}", {"content": "Uno."})
    admin.decide(admin.queue()[0]["id"])
    assert "has changed since" in reviewer.page("review/undo", {"batch": batch})

    decide(reviewer, propose(teammate, "Two."))
    batch = last_batch(reviewer)
    Verdict.objects.update(created_at=Verdict.objects.last().created_at - timedelta(hours=2))
    reviewer.page("review/undo", {"batch": batch})
    assert served(admin) == ["Two.", "Uno."]


def test_undoing_one_of_two_approvals_keeps_the_other(teammate, reviewer, admin):
    admin.patch("policies/team", {"approvals": 2})
    promotion, other = propose(teammate, "One."), propose(teammate, "Two.")
    decide(admin, promotion)
    assert f"{other['id']}/verdict" in admin.page("review")
    decide(reviewer, promotion)
    undo(reviewer)
    assert served(admin) == [] and admin.queue()[0]["approvals"] == 1


def test_a_revision_shows_a_diff_and_undoing_it_brings_back_the_words_and_their_trust(teammate, reviewer):
    decide(reviewer, first := propose(teammate, "Use pnpm here."))
    item = f"items/{first['item_id']}"
    reviewer.post(f"{item}/endorsements", {"verdict": "corroborate"})
    teammate.patch(item, {"content": "Use <bun> here."})
    assert "Use <del>pnpm</del><ins>&lt;bun&gt;</ins> here." in reviewer.page("review")
    decide(reviewer, reviewer.queue()[0])
    undo(reviewer)
    assert served(reviewer) == ["Use pnpm here."] and reviewer.get(item)["trust"]["corroborations"] == 1


def test_undoing_an_approval_for_the_commons_withdraws_the_entry(teammate, reviewer, outsider):
    decide(reviewer, first := propose(teammate, "Retry twice."))
    decide(reviewer, reviewer.get(f"promotions/{teammate.nominate(first['item_id'], 'commons')}"))
    assert len(outsider.list("commons/entries")) == 1
    undo(reviewer)
    assert outsider.list("commons/entries") == [] and reviewer.queue()[0]["tier"] == "commons"


def test_a_merge_adds_quotes_without_changing_words_or_showing_them_to_readers(
    said, teammate, reviewer, reader
):
    decide(reviewer, kept := said("Always use pnpm here."))
    double = said("Never install with anything but pnpm.")
    assert shown(kept, "item_id") in reviewer.page(f"review/{double['id']}/similar?q=pnpm")
    decide(reviewer, double, "pair", into=shown(kept, "item_id"))
    assert served(reader) == ["Always use pnpm here."] and reviewer.queue() == []
    assert len(quotes(reviewer, kept["item_id"])) == 2
    assert quotes(reader, kept["item_id"]) == ["Always use pnpm here."]
    # It is no rejection for the goal to learn from.
    assert Item.objects.get(id=double["item_id"]).reviewed_at is None

    undo(reviewer)
    assert len(quotes(reviewer, kept["item_id"])) == Item.objects.get(id=kept["item_id"]).evidence_count == 1
    assert [one["id"] for one in reviewer.queue()] == [double["id"]] and not Relation.objects.exists()

    decide(reviewer, double, "pair", into=shown(kept, "item_id"))
    teammate.say("As I said. Never install with anything but pnpm.")
    settle()
    assert len(quotes(reviewer, kept["item_id"])) == 3 and reviewer.queue() == []


def test_nothing_is_merged_into_a_private_or_changed_item_or_itself(teammate, reviewer):
    double, waiting = propose(teammate, "Use pnpm."), propose(teammate, "Prefer pnpm.")
    private = teammate.get(f"items/{teammate.write('My pnpm secret.')}")
    for query in ("", "?q=pnpm"):
        assert "secret" not in reviewer.page(f"review/{double['id']}/similar{query}")
    decide(reviewer, double, "pair", 404, into=f"{private['id']}:{private['claim']['claim_id']}")
    decide(reviewer, double, "pair", 400, into=shown(double, "item_id"))
    teammate.patch(f"items/{waiting['item_id']}", {"content": "Prefer bun."})
    assert "has changed" in decide(reviewer, double, "pair", into=shown(waiting, "item_id"))
    assert len(reviewer.queue()) == 2 and not Verdict.objects.exists()


@pytest.mark.parametrize("is_approved", [True, False])
@pytest.mark.parametrize("choice", ["keep", "replace"])
def test_a_conflict_is_settled_in_the_queue_and_undone_as_one(teammate, reviewer, choice, is_approved):
    old, new = propose(teammate, "Use npm."), propose(teammate, "Use pnpm.")
    if is_approved:
        decide(reviewer, old)
    teammate.post(f"items/{new['item_id']}/relations", {"kind": "contradicts", "item_id": old["item_id"]})
    decide(reviewer, new, "pair", **{choice: shown(old, "item_id")})
    assert served(reviewer) == ["Use npm."] * (is_approved and choice == "keep") + ["Use pnpm."]
    assert len(reviewer.queue()) == (not is_approved and choice == "keep") and reviewer.list("disputes") == []
    undo(reviewer)
    assert served(reviewer) == ["Use npm."] * is_approved and len(reviewer.queue()) == 2 - is_approved
    assert "Keep both" in reviewer.page(f"review/{new['id']}")


def test_a_bulk_decision_passes_over_what_changed_or_was_decided_meanwhile(teammate, reviewer, admin):
    changed, taken, *rest = all_four = [propose(teammate, f"Rule {number}.") for number in range(4)]
    page = reviewer.page("review/chosen?" + "&".join(f"pick={one['id']}" for one in all_four))
    assert all(shown(one) in page for one in all_four)
    teammate.patch(f"items/{changed['item_id']}", {"content": "Something else."})
    admin.decide(taken["id"], "reject")
    page = reviewer.page("review/bulk", {"verdict": "approve", "shown": list(map(shown, all_four))})
    assert "2 left undecided" in page and served(admin) == [one["content"] for one in rest]
    undo(reviewer)
    assert served(admin) == [] and len(admin.queue()) == 3


def test_a_refused_edit_is_shown_again_beside_the_new_wording(teammate, reviewer):
    promotion = propose(teammate, "Use pnpm.")
    assert "My careful words.</textarea>" in decide(
        reviewer, promotion, title="", content="My careful words."
    )
    teammate.patch(f"items/{promotion['item_id']}", {"content": "Use bun."})
    page = decide(reviewer, promotion, title="Tools", content="My careful words.")
    assert "My careful words.</textarea>" in page and "Use bun." in page and served(reviewer) == []


def test_a_dispute_is_not_settled_on_a_wording_that_has_changed(teammate, reviewer):
    decide(reviewer, first := propose(teammate, "Use pnpm."))
    teammate.patch(f"items/{first['item_id']}", {"content": "Use bun."})
    decide(reviewer, reviewer.queue()[0])
    reviewer.page(
        f"review/flagged/{first['item_id']}", {"action": "archive", "shown": shown(first, "item_id")}, 409
    )
    assert served(reviewer) == ["Use bun."]


def test_the_queue_is_filtered_by_goal_tag_and_source(said, teammate, reviewer):
    found, written = said("Always use pnpm here."), propose(teammate, "Test first.", tags=["testing:unit"])

    def listed(query):
        return re.findall(r'name="pick" value="([^"]+)"', reviewer.page(f"review?{query}"))

    assert listed(f"goal={reviewer.list('goals')[0]['id']}") == [found["id"]]
    assert listed(f"source={teammate.list('conversations')[0]['source']}") == [found["id"]]
    assert listed("tag=Testing") == listed("source=written") == [written["id"]]
    teammate.patch(f"items/{written['item_id']}", {"tags": ["other"]})
    assert listed("tag=testing") == listed("tag=%25") == []


def test_an_item_said_again_moves_up_and_says_why(said, reviewer):
    said("Always use pnpm here.")
    second = said("Always run tests first.")
    (colleague := Person("acme", "colleague", "contributor")).say("Always run tests first.")
    colleague.say("Well. Always run tests first.")
    settle()
    assert reviewer.queue()[0]["id"] == second["id"]
    assert "said in 3 conversations" in reviewer.page("review")


@pytest.mark.parametrize("path", ["bulk", "undo", "{id}/pair", "{id}/verdict"])
def test_a_malformed_decision_is_refused(teammate, reviewer, path):
    promotion = propose(teammate, "One.")
    form = {"verdict": "approve", "shown": f"{promotion['id']}:", "batch": "x", "into": "x:y"}
    reviewer.page(f"review/{path.format(**promotion)}", form, 400)
    assert served(reviewer) == []
