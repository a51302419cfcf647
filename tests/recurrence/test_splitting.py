"""Not a repeat undoes a merge whole."""

import importlib
import json

import pytest
from django.apps import apps

from core import jobs
from extraction.models import Run
from knowledge.models import Evidence, Item, Relation, Split
from recurrence.actions.splitting import finish_splits
from recurrence.models import Repeat
from review.export.verifying import verify_export
from tests.erasure.searching import erase, holders
from tests.memory.agents import proposed
from tests.people import Person, settle
from tests.recurrence.sittings import RULE, Sitting, catch_up
from tests.scripted import RULE as SENTENCE
from tests.scripted import is_extraction
from tests.scripted import item as finding

PIN = "Always pin the pnpm version in this repository."
FRIDAY = "Never upgrade pnpm on a Friday."
BUTTON = "Not a repeat"
WORDINGS = "extraction.migrations.0006_wordings_of_merged_quotes"
STRUCK = "recurrence.migrations.0006_split_struck_repeats"


@pytest.fixture
def careless(model):
    """The model takes everything for the same lesson, and words a lesson differently from its quote."""
    scripted = model.respond
    scripted.judgement = "same"

    def respond(request):
        if not is_extraction(request):
            return scripted(request)
        quotes = [found["quote"] for found in scripted(request)["items"]]
        return {"items": [finding(quote, quote if quote == RULE else worded(quote)) for quote in quotes]}

    model.respond = respond
    return model


def worded(quote):
    assert SENTENCE.fullmatch(quote)
    return f"Team rule: {quote}"


def member(name, *, shares=True):
    person = Person("acme", name, "contributor")
    if shares:
        person.page("settings/auto-nominate", {"on": "yes"})
    return person


def say(person, admin, rule):
    sitting = Sitting(person).corrects(rule).send()
    catch_up(admin)
    return sitting


def quotes(person, item):
    return [evidence["quote"] for evidence in person.get(f"items/{item}")["evidence_refs"]]


def quote_id(person, item, quote):
    return next(ref["id"] for ref in person.get(f"items/{item}")["evidence_refs"] if ref["quote"] == quote)


def split(person, item, quote, **body):
    return person.post(f"items/{item}/quotes/{quote_id(person, item, quote)}/split", body)["item_id"]


def figures(person, item):
    found = person.get(f"items/{item}")
    names = ("evidence_count", "conversation_count", "people_count", "confidence")
    return [found[name] for name in names], found["trust"]["confidence"]


def merge(reviewer, item, into):
    promotion = next(waiting for waiting in reviewer.queue() if waiting["item_id"] == item)
    target = reviewer.get(f"items/{into}")["claim"]["claim_id"]
    form = {"claim_id": promotion["claim_id"], "into": f"{into}:{target}"}
    reviewer.page(f"review/{promotion['id']}/pair", form)
    assert reviewer.get(f"items/{item}")["status"] == "archived"


def extracted(person, admin, rule):
    say(person, admin, rule)
    return next(found["id"] for found in admin.list("items") if found["content"] == rule)


def assert_verifies(admin, tmp_path):
    (tmp_path / "export.json").write_text(json.dumps(admin.get("export")))
    assert verify_export(tmp_path / "export.json").faults == {}
    for found in admin.list("items"):
        assert admin.get(f"provenance/{found['id']}")["broken"] == []


def test_splitting_two_wrong_merges_undoes_all_that_rested_on_them(admin, item, careless, tmp_path):
    before = figures(admin, item)
    say(member("ann"), admin, PIN)
    say(member("bob"), admin, FRIDAY)
    assert figures(admin, item)[1] == 0.75 and [found["tier"] for found in admin.queue()] == ["commons"]
    calls = len(careless.requests)

    stale = admin.open("review/repeated?show=unserved")
    for done in (stale.press(BUTTON), admin.open(f"knowledge/{item}").press(BUTTON)):
        assert "Split off as “Team rule:" in done.text
    assert stale.press(BUTTON).status == 200
    assert len(careless.requests) == calls
    settle()
    assert figures(admin, item) == before and quotes(admin, item) == [RULE]
    assert set(admin.get("measures")["recurrence"]["outcomes"].values()) == {0}
    filed = [admin.get(f"items/{waiting['item_id']}") for waiting in admin.queue()]
    assert {(found["content"], found["owner"], found["tier"]) for found in filed} == {
        (worded(PIN), "ann", "local"),
        (worded(FRIDAY), "bob", "local"),
    }
    assert admin.open("review/trail").text.count("off from") == 2
    assert_verifies(admin, tmp_path)

    for name in ("cy", "di"):
        say(member(name), admin, RULE)
    assert "commons" in [found["tier"] for found in admin.queue()]


def test_a_lesson_that_was_split_off_stays_off_and_gains_later_sayings(admin, item, careless):
    ann = member("ann")
    sitting = say(ann, admin, PIN)
    lesson = split(admin, item, PIN)
    sitting.send(name="a fork")
    admin.add_goal("Second")
    admin.patch(f"goals/{admin.list('goals')[0]['id']}", {"instruction": "Keep every rule."})
    catch_up(admin)
    assert (quotes(admin, item), quotes(admin, lesson)) == ([RULE], [PIN])
    say(member("bob"), admin, PIN)
    assert (quotes(admin, item), quotes(admin, lesson)) == ([RULE], [PIN, PIN])


def test_a_reading_that_words_and_quotes_the_saying_differently_does_not_merge_it_back(admin, item, careless):
    say(member("ann"), admin, PIN)
    lesson = split(admin, item, PIN)
    scripted = careless.respond

    def respond(request):
        if is_extraction(request) and PIN in request["messages"][-1]["content"]:
            return {"items": [finding(PIN.removeprefix("Always "), RULE)]}
        return scripted(request)

    careless.respond = respond
    admin.add_goal("Second")
    catch_up(admin)
    assert quotes(admin, item) == [RULE] and len(quotes(admin, lesson)) == 2


def test_an_owner_splits_a_private_quote_and_nobody_else_learns_of_it(admin, item, careless, reviewer):
    ann, bob = member("ann", shares=False), member("bob", shares=False)
    say(ann, admin, PIN)
    path = f"items/{item}/quotes/{quote_id(ann, item, PIN)}/split"
    for other in (reviewer, bob):
        other.post(path, expect=404)
    assert worded(PIN)[:30] in ann.open(f"knowledge/{item}").press(BUTTON).text
    lesson = ann.post(path)["item_id"]
    bob.post(path, expect=404)
    say(bob, admin, PIN)
    assert figures(admin, item)[1] == 0.5 and reviewer.queue() == []
    assert quotes(ann, lesson) == [PIN] and "ann" not in reviewer.open("review/trail").text.split()
    assert worded(PIN) in bob.open("review/mine").text


def test_a_reviewer_splits_private_quotes_by_their_number(admin, item, careless, reviewer):
    ann = member("ann", shares=False)
    say(ann, admin, PIN)
    stale = reviewer.open("review/repeated?show=unserved")
    say(ann, admin, FRIDAY)
    assert "has changed since you opened it" in stale.press(BUTTON).text
    done = reviewer.open("review/repeated?show=unserved").press(f"{BUTTON}: split off 2 private quotes")
    assert "Split off 2 private quotes" in done.text and "Nothing is waiting" in done.text
    assert reviewer.post(f"items/{item}/private-quotes/split")["count"] == 0
    settle()
    seen = done.text + reviewer.open("review/trail").text + json.dumps(reviewer.get("export"))
    assert "pin the pnpm" not in seen and "ann" not in seen.split()
    assert figures(admin, item)[1] == 0.5 and worded(FRIDAY) in ann.open("review/mine").text


def test_a_split_names_the_version_and_spares_the_first_quote(admin, item, careless, teammate):
    say(member("ann"), admin, PIN)
    seen, repeat = admin.get(f"items/{item}")["version"], Repeat.objects.get().id
    admin.patch(f"items/{item}", {"content": "Use pnpm, and pin it."})
    admin.decide(admin.queue()[0]["id"])
    assert admin.post(f"repeats/{repeat}/rejection", {"version": seen}, expect=409)["code"] == "stale"
    teammate.post(f"repeats/{repeat}/rejection", expect=403)
    assert admin.post(f"repeats/{repeat}/rejection") == admin.post(f"repeats/{repeat}/rejection")
    first = f"items/{item}/quotes/{quote_id(admin, item, RULE)}/split"
    assert admin.post(first, expect=409)["code"] == "first_quote"
    assert BUTTON not in admin.open(f"knowledge/{item}").text


def test_in_the_queue_a_split_takes_back_the_nomination_confidence_and_goal(admin, goal, careless):
    admin.patch(f"goals/{goal}", {"min_conversations": 2})
    admin.say(RULE)
    catch_up(admin)
    [found] = admin.list("items")
    before = figures(admin, found["id"])
    admin.patch(f"goals/{goal}", {"status": "paused"})
    second = admin.start_extracting(name="Second")
    admin.say("Indent it.", "Done.", "No, always use tabs in this repository.")
    Evidence.objects.update(confidence=0.01)
    Item.objects.update(confidence=0.01)
    settle()
    assert figures(admin, found["id"])[0][3] > 0.01 and len(admin.list("items", goal=second)) == 1

    done = admin.open(f"review/{admin.queue()[0]['id']}").press(BUTTON)
    assert done.status == 200 and "Split off as" in done.text
    settle()
    assert figures(admin, found["id"])[0] == [*before[0][:3], 0.01]
    [waiting] = admin.queue()
    assert [other["id"] for other in admin.list("items", goal=second)] == [waiting["item_id"]]
    assert admin.get(f"items/{found['id']}")["review"] == "unnominated"


@pytest.mark.parametrize("page, button", [("target", BUTTON), ("merged", BUTTON), ("merged", "Restore")])
def test_a_reviewers_merge_is_undone_whole_at_any_time(admin, item, page, button, tmp_path):
    ann = member("ann")
    merged = extracted(ann, admin, PIN)
    merge(admin, merged, item)
    say(member("bob"), admin, PIN)
    assert figures(admin, item)[1] == 0.75
    admin.open(f"knowledge/{item if page == 'target' else merged}").press(button)
    settle()
    assert (quotes(admin, item), figures(admin, item)[1]) == ([RULE], 0.5)
    assert quotes(admin, merged) == [PIN, PIN]
    [waiting] = admin.queue()
    assert admin.decide(waiting["id"])["item_id"] == merged
    assert_verifies(admin, tmp_path)


@pytest.mark.parametrize("shares", [True, False])
def test_a_proposal_that_the_model_merged_comes_back_for_review(admin, item, careless, reviewer, shares):
    ann = member("ann", shares=shares)
    proposal = proposed(ann, "Use tabs in this repository.")
    settle()
    assert ann.get(f"items/{proposal}")["status"] == "archived"
    assert (BUTTON in reviewer.open(f"knowledge/{item}").text) is shares
    assert "Split off as" in (reviewer if shares else ann).open(f"knowledge/{item}").press(BUTTON).text
    assert ann.post(f"items/{proposal}/split")["item_id"] == proposal
    if not shares:
        ann.nominate(proposal)
    settle()
    assert [waiting["item_id"] for waiting in admin.queue()] == [proposal]
    assert proposed(ann, "Use tabs in this repository.") == proposal
    assert admin.post(f"items/{item}/split", expect=409)["code"] == "not_merged"


def test_a_saying_follows_a_chain_of_merges_and_comes_back_with_its_item(admin, item):
    ann = member("ann")
    first, second = extracted(ann, admin, PIN), extracted(ann, admin, FRIDAY)
    merge(admin, first, second)
    merge(admin, second, item)
    say(ann, admin, PIN)
    assert sorted(quotes(admin, item)) == sorted([RULE, PIN, PIN, FRIDAY])
    assert proposed(ann, PIN) == item
    assert split(admin, item, PIN) == first
    assert [quotes(admin, each) for each in (first, second, item)] == [[PIN, PIN], [FRIDAY], [RULE, FRIDAY]]
    merge(admin, first, item)
    assert split(admin, item, FRIDAY) == second
    assert quotes(admin, item) == [RULE, PIN, PIN]


def test_no_policy_approves_a_lesson_that_was_split_off(admin, item, careless):
    admin.patch("policies/team", {"mode": "automatic"})
    say(member("ann"), admin, opposite := "Always use yarn in this repository.")
    lesson = split(admin, item, opposite)
    settle()
    assert [waiting["item_id"] for waiting in admin.queue()] == [lesson]


def test_the_trail_gives_a_split_and_then_the_nomination_that_it_ended(admin, item, careless):
    say(member("ann"), admin, PIN)
    say(member("bob"), admin, FRIDAY)
    split(admin, item, PIN)
    trail = admin.open("review/trail").text
    assert trail.index("Gleanwell withdrew the nomination of Always use pnpm") < trail.index("owner split")


def test_under_two_approvals_a_merge_that_was_undone_needs_both_reviewers_again(admin, item, reviewer):
    merged = extracted(member("ann"), admin, PIN)
    merge(admin, merged, item)
    admin.patch("policies/team", {"approvals": 2})
    assert split(reviewer, item, PIN) == merged
    [waiting] = admin.queue()
    into = f"{item}:{admin.get(f'items/{item}')['claim']['claim_id']}"
    form = {"claim_id": waiting["claim_id"], "into": into}
    assert "Nothing has changed yet" in admin.page(f"review/{waiting['id']}/pair", form)
    assert (waiting["approvals_needed"], quotes(admin, item)) == (2, [RULE])


def test_erased_text_stays_erased_through_a_split(admin, item, careless, tmp_path):
    say(member("ann"), admin, FRIDAY)
    erase(admin, "on a Friday")
    jobs.work()
    lesson = split(admin, item, quotes(admin, item)[1])
    assert admin.get(f"items/{lesson}")["content"].startswith("Team rule: Never upgrade pnpm █")
    assert holders("on a Friday") == []
    assert_verifies(admin, tmp_path)


def test_the_quote_that_an_item_was_made_from_stays_on_after_text_is_erased_from_it(admin, goal, model):
    model.respond = lambda request: {"items": [finding(FRIDAY, "Do not upgrade pnpm before a weekend.")]}
    say(admin, admin, FRIDAY)
    [found] = admin.list("items")
    erase(admin, "on a Friday")
    jobs.work()
    assert "Friday" not in (page := admin.open(f"knowledge/{found['id']}").text) and BUTTON not in page


def test_purging_a_merged_item_takes_what_was_said_of_it_since(admin, item):
    ann = member("ann")
    merged = extracted(ann, admin, PIN)
    merge(admin, merged, item)
    say(member("bob"), admin, PIN)
    ann.post(f"items/{merged}/purge", expect=403)
    admin.post(f"items/{merged}/purge")
    assert (quotes(admin, item), figures(admin, item)[1], holders("pin the pnpm")) == ([RULE], 0.5, [])


@pytest.mark.parametrize("purges_lesson", [True, False])
def test_after_a_split_purging_either_item_leaves_the_other(admin, item, careless, purges_lesson):
    say(member("ann"), admin, PIN)
    sides = [(split(admin, item, PIN), PIN), (item, RULE)]
    (purged, gone), (kept, quote) = sides if purges_lesson else reversed(sides)
    admin.post(f"items/{purged}/purge")
    assert (quotes(admin, kept), holders(gone)) == ([quote], [])


def test_a_circle_of_merges_ends(admin, goal):
    first, second = extracted(admin, admin, PIN), extracted(admin, admin, FRIDAY)
    merge(admin, first, second)
    admin.patch(f"items/{second}", {"status": "archived"})
    Relation.objects.create(source_id=second, target_id=first, kind="duplicates")
    say(admin, admin, PIN)
    assert quotes(admin, second).count(PIN) == 2


@pytest.mark.parametrize(
    "successor, is_opposed, follows",
    [
        ("Install packages only with pnpm.", False, True),
        ("Install packages only with yarn.", True, False),
        ("Never use pnpm in this repository.", False, False),
    ],
)
def test_a_saying_follows_a_replacement_unless_that_says_otherwise(
    admin, item, successor, is_opposed, follows
):
    new = admin.publish(successor)
    for kind in ["contradicts"] * is_opposed + ["supersedes"]:
        admin.post(f"items/{new}/relations", {"kind": kind, "item_id": item})
    say(admin, admin, RULE)
    assert len(quotes(admin, new)) == follows
    admin.patch(f"items/{item}", {"status": "active"})
    assert (quotes(admin, new), quotes(admin, item)) == ([], [RULE, RULE])


@pytest.mark.parametrize("has_logs", [True, False])
def test_repeats_that_an_earlier_release_struck_out_are_split(admin, item, careless, has_logs):
    say(member("ann"), admin, PIN)
    admin.patch("policies/team", {"mode": "automatic"})
    Evidence.objects.update(lesson_title="", lesson_content="", confidence=None)
    Evidence.found_by.through.objects.all().delete()
    Repeat.objects.update(outcome="mistaken", reason="mistaken", is_open=False)
    if not has_logs:
        Run.objects.update(log={})
    calls = len(careless.requests)
    importlib.import_module(WORDINGS).copy_findings(apps, None)
    importlib.import_module(STRUCK).list_struck_repeats(apps, None)
    finish_splits()
    settle()
    assert (quotes(admin, item), figures(admin, item)[1]) == ([RULE], 0.5)
    filed = admin.list("items")[-1]
    assert (filed["content"], filed["review"]) == (worded(PIN) if has_logs else PIN, "pending")
    assert len(careless.requests) == calls and not Split.objects.filter(lesson=None).exists()


def test_a_merge_that_an_earlier_release_stored_is_undone_whole(admin, item):
    merged = extracted(member("ann"), admin, PIN)
    merge(admin, merged, item)
    say(member("bob"), admin, PIN)
    Evidence.objects.update(merged_from=None, confidence=None, lesson_title="", lesson_content="")
    importlib.import_module(WORDINGS).copy_findings(apps, None)
    importlib.import_module(WORDINGS).mark_copies(apps, None)
    assert split(admin, item, PIN) == merged
    assert (quotes(admin, item), quotes(admin, merged)) == ([RULE], [PIN, PIN])
    assert [waiting["item_id"] for waiting in admin.queue()] == [merged]
