"""The trail of decisions, on its own page and on an item's."""

import re
from importlib import import_module

import pytest
from django.apps import apps

from review.models import Decision
from tests.erasure.searching import SECRET, erase
from tests.knowledge import endorse, published, served
from tests.review.scenes import approved_by, contradict, proposed_against, trail_of

BARE_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}|[0-9a-f]{64}")
STORY = [
    "reviewer rejected Use bun.",
    "reviewer approved Use npm.",
    "reviewer edited and approved Use pnpm 9.",
    "reviewer replaced Use npm with Use pnpm 9.",
    "owner restored Use npm.",
    "owner kept both Use pnpm 9 and Use npm.",
    "owner dismissed a flag on Use npm.",
    "reviewer merged Stay into Use npm.",
    "reviewer undid their decision on Stay.",
    "reviewer restored Stay.",
    "reviewer approved Use npm for the commons.",
    "owner withdrew Use npm from the commons.",
    "owner archived Use pnpm 9.",
]


@pytest.fixture
def story(admin, reviewer, teammate):
    old, first = proposed_against(teammate, "Use npm")
    reviewer.decide(proposed_against(teammate, "Use bun")[1], "reject", basis="Too new")
    reviewer.decide(first)
    new, _ = proposed_against(teammate, "Use pnpm", old)
    reviewer.open("review").press("Replace the other", title="Use pnpm 9")
    replaced = admin.open(f"knowledge/{old}")
    replaced.press("Restore")
    admin.post(f"items/{new}/resolutions", {"action": "keep_both", "item_id": old})
    endorse(teammate, old, "contradict")
    admin.open("review/flagged").press("Keep it")
    double, promotion = proposed_against(teammate, "Stay")
    claims = [admin.get(f"items/{item}")["claim"]["claim_id"] for item in (double, old)]
    reviewer.page(f"review/{promotion}/pair", {"claim_id": claims[0], "into": f"{old}:{claims[1]}"})
    merged = admin.open(f"knowledge/{double}")
    reviewer.open("review").press("Undo")
    reviewer.decide(reviewer.nominate(old, "commons"))
    admin.call("delete", f"items/{old}/commons")
    admin.patch(f"items/{new}", {"status": "archived", "reason": "We left <b>Node</b>."})
    return {"new": new, "replaced": replaced, "merged": merged}


def test_every_decision_is_told_in_order_with_titles_and_links(story, admin):
    assert trail_of(admin) == STORY
    tab = admin.open("review/trail")
    assert "Too new" in tab.text and "We left <b>Node</b>." in tab.text
    assert tab.html.select_one("td a")["href"].endswith(story["new"])
    assert trail_of(admin, f"knowledge/{story['new']}") == [line for line in STORY if "pnpm" in line]
    assert (
        "Superseded by Use pnpm 9" in story["replaced"].text and "Merged into Use npm" in story["merged"].text
    )
    assert not BARE_ID.search(tab.text)
    for page in (story["replaced"], story["merged"]):
        assert not any(BARE_ID.search(notice.text) for notice in page.html.select(".notice"))


def test_decisions_from_before_the_trail_are_filled_in(story, admin):
    Decision.objects.all().delete()
    import_module("review.migrations.0004_fill_trail").fill(apps, None)
    # Who restored an item was recorded only where it had been replaced.
    assert sorted(trail_of(admin)) == sorted(
        line.replace("reviewer restored", "Someone restored") for line in STORY
    )
    assert trail_of(admin)[:8] == STORY[:8]


def test_a_contributor_sees_decisions_on_their_own_items_and_no_private_title(admin, reviewer, teammate):
    other, promotion = proposed_against(admin, "Quokka")
    own, _ = proposed_against(teammate, "Use npm")
    contradict(reviewer, other, own)
    reviewer.open(f"review/{promotion}").press("Approve this in")
    reviewer.open("review").press("Undo")
    reviewer.decide(promotion, "reject", basis="Numbat")
    assert trail_of(teammate)[0] == "reviewer replaced Use npm with another item."
    assert not re.search("Quokka|Numbat", teammate.page("review/trail") + teammate.page(f"knowledge/{own}"))
    teammate.patch(f"items/{teammate.write('Mine.', 'Dugong')}", {"status": "archived"})
    assert "Dugong" not in reviewer.page("review/trail")


def test_a_longer_trail_takes_no_more_queries(admin, reviewer, teammate, django_assert_max_num_queries):
    published(teammate, reviewer)
    for number in range(12):
        admin.patch(f"items/{approved_by(teammate, [reviewer], f'Rule {number}')}", {"status": "archived"})
    admin.page("review/trail")
    with django_assert_max_num_queries(28):
        assert len(trail_of(admin)) == 26


def test_a_corrected_entry_an_erased_text_and_a_purge_are_told(admin, reviewer, teammate):
    item, _ = published(teammate, reviewer, "Sign in as quokka wombat.", title="Staging")
    correction = admin.patch(f"items/{item}/commons", {"content": "Sign in as the test user."})
    reviewer.decide(correction["id"])
    erase(admin, "quokka wombat")
    assert trail_of(admin)[-2:] == [
        "reviewer corrected the entry of Staging in the commons.",
        "An admin erased a text from Staging.",
    ]
    admin.post(f"items/{item}/purge")
    assert trail_of(admin)[-1] == "A purge removed an item."


def test_undo_does_not_return_to_an_erased_wording(admin, reviewer, teammate):
    teammate.nominate(teammate.write(f"Sign in with {SECRET}."))
    approved = reviewer.open("review").press("Save and approve", content="Sign in with the vault.")
    erase(admin, SECRET)
    assert "cannot be undone" in approved.press("Undo").text
    assert served(admin) == ["Sign in with the vault."]
