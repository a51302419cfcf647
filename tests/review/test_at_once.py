"""Two reviewers deciding in the same instant, each on a thread and a connection of their own."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from core.actions.projects import lock_project
from knowledge.models import Item
from review.models import Verdict
from tests.knowledge import served
from tests.review.scenes import approved_by, contradict, proposed_against, trail_of

pytestmark = [
    pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite lets only one writer in"),
    pytest.mark.django_db(transaction=True),
    pytest.mark.parametrize("first", [0, 1]),
]
NPM, PNPM = "Use npm.", "Use pnpm."


@pytest.fixture
def race(admin, first):
    """Starts both steps behind the project's lock, so that each has read all that it reads before taking the lock.

    PostgreSQL grants the lock in the order of asking, so `first` says which step wins.
    """

    def run(step):
        try:
            return step()
        finally:
            connection.close()

    def start(*steps):
        futures = {}
        with ThreadPoolExecutor(2) as pool, transaction.atomic():
            lock_project(admin.actor.project)
            for number in (first, 1 - first):
                futures[number] = pool.submit(run, steps[number])
                wait_until_blocked(len(futures))
        return [futures[number].result() for number in (0, 1)]

    return start


def wait_until_blocked(count):
    deadline = time.monotonic() + 20
    with connection.cursor() as cursor:
        while time.monotonic() < deadline:
            cursor.execute("SELECT pg_stat_clear_snapshot()")
            cursor.execute(
                "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
            )
            if cursor.fetchone()[0] >= count:
                return
            time.sleep(0.01)
    pytest.fail("A decision did not wait for the project's lock.")


def pressing(person, path, label, **typed):
    tab = person.open(path)
    return lambda: tab.press(label, **typed).text


def test_the_same_item_gets_one_verdict(race, first, admin, reviewer, teammate):
    proposed_against(teammate, "Use pnpm")
    pages = race(pressing(admin, "review", "Approve"), pressing(reviewer, "review", "Wrong"))
    assert ("already accepted by owner", "already rejected by reviewer")[first] in pages[1 - first]
    assert served(admin) == ([PNPM], [])[first] and Verdict.objects.count() == len(trail_of(admin)) == 1


def test_only_one_of_two_rivals_replaces_the_other(race, first, admin, reviewer, teammate):
    npm, for_npm = proposed_against(teammate, "Use npm")
    _, for_pnpm = proposed_against(teammate, "Use pnpm", npm)
    race(
        pressing(admin, f"review/{for_npm}", "Approve this in"),
        pressing(reviewer, f"review/{for_pnpm}", "Approve this in"),
    )
    assert served(admin) == [(NPM, PNPM)[first]] and admin.queue() == []


def test_two_served_rivals_do_not_retire_each_other(race, first, admin, reviewer, teammate):
    contradict(teammate, *(approved_by(teammate, [admin], title) for title in ("Use npm", "Use pnpm")))
    race(
        pressing(admin, "review/flagged", "Keep only", near="Use npm"),
        pressing(reviewer, "review/flagged", "Keep only", near="Use pnpm"),
    )
    assert served(admin) == [(NPM, PNPM)[first]]


def test_an_approval_and_an_archive_do_not_both_hold(race, first, admin, reviewer, teammate):
    item, _ = proposed_against(teammate, "Use pnpm")
    pages = race(pressing(admin, "review", "Approve"), pressing(reviewer, f"knowledge/{item}", "Archive"))
    assert ("has changed since", "The item was archived")[first] in pages[1 - first]
    stored = Item.objects.get()
    assert (stored.tier, stored.status) == (("team", "active"), ("local", "archived"))[first]


def test_a_merge_and_an_edit_do_not_both_hold(race, first, admin, reviewer, teammate):
    target = approved_by(teammate, [admin], "Use npm")
    double, promotion = proposed_against(teammate, "Stay with npm")
    claims = [admin.get(f"items/{item}")["claim"]["claim_id"] for item in (double, target)]
    tab, form = admin.open("review"), {"claim_id": claims[0], "into": f"{target}:{claims[1]}"}
    race(
        lambda: tab.client.post(f"/p/acme/review/{promotion}/pair", form),
        pressing(reviewer, "review", "Save and approve", content="Stay with npm 10."),
    )
    assert served(admin) == ([NPM], ["Stay with npm 10.", NPM])[first]
    assert len(admin.list(f"items/{double}/relations")) == 1 - first


def test_two_approvals_both_count(race, admin, reviewer, teammate):
    admin.patch("policies/team", {"approvals": 2})
    item, _ = proposed_against(teammate, "Use pnpm")
    race(*(pressing(person, "review", "Approve") for person in (admin, reviewer)))
    assert served(admin) == [PNPM] and Verdict.objects.count() == 2
    race(*(pressing(person, f"knowledge/{item}", "Archive") for person in (admin, reviewer)))
    assert served(admin) == admin.list("requests") == []


def test_two_different_choices_settle_nothing(race, admin, reviewer, teammate):
    old = approved_by(teammate, [admin], "Use npm")
    admin.patch("policies/team", {"approvals": 2})
    proposed_against(teammate, "Use pnpm", old)
    race(pressing(admin, "review", "Keep both"), pressing(reviewer, "review", "Approve this in"))
    assert served(admin) == [NPM] and admin.queue()[0]["is_disagreed"]
