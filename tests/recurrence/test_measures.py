import random
from datetime import timedelta

import pytest
from django.utils import timezone

from knowledge.models import Endorsement, Item
from recurrence.measures.statistics import count_interval, direction, share_interval
from tests.formats.transcripts import claude
from tests.people import settle
from tests.recurrence.sittings import RULE, Sitting, catch_up
from workbench.figures import count_large_projects
from workbench.measures.taking import schedule_measuring


def routine(person, count, days_ago=0):
    for _ in range(count):
        Sitting(person, days_ago).asks().works().send()


def rates(person):
    return person.get("measures")["recurrence"]


def counts(side):
    return side["repeats"], side["conversations_per_item"], side["per_100"]


def test_a_fall_is_claimed_only_with_enough_conversations_that_could_have_shown_a_repeat(
    admin, item, monkeypatch
):
    for _ in range(8):
        Sitting(admin, days_ago=5).corrects().send()
    routine(admin, 12, days_ago=5)
    routine(admin, 3, days_ago=30)
    routine(admin, 4)
    Sitting(admin).corrects().send()
    Sitting(admin).add(claude("assistant", "No person speaks here, so always skip me.")).send()
    catch_up(admin)
    routine(admin, 20)
    found = rates(admin)
    assert (counts(found["before"]), counts(found["after"])) == ((8, 20, 40), (1, 5, 20))
    assert (found["before"]["low"], found["before"]["high"]) == (21.9, 61.3)
    assert "Too little data" in admin.page("overview")

    catch_up(admin)
    found = rates(admin)
    assert (counts(found["after"]), found["verdict"]) == ((1, 25, 4), "fell")
    assert found["outcomes"] == {"before": 8, "served": 0, "unserved": 1, "unknown": 0}
    monkeypatch.setattr("workbench.figures.LARGE", 0)
    count_large_projects()
    schedule_measuring()
    settle()
    assert admin.get("measures")["counted_at"] and rates(admin) == found
    assert "repeat these items less" in admin.page("overview")


def test_repeats_that_a_goal_waits_for_are_left_out_of_the_rate(admin, goal):
    admin.patch(f"goals/{goal}", {"min_conversations": 2})
    for days_ago in (9, 7, 5):
        Sitting(admin, days_ago).corrects().send()
        routine(admin, 1, days_ago - 1)
    catch_up(admin)
    admin.decide(admin.queue()[0]["id"])
    routine(admin, 1)
    catch_up(admin)
    assert (counts(rates(admin)["before"])[:2], rates(admin)["outcomes"]["before"]) == ((1, 3), 2)


def test_an_archived_item_keeps_its_past_and_gains_no_more_conversations(admin, item):
    routine(admin, 2, days_ago=5)
    Sitting(admin).corrects().send()
    admin.patch(f"items/{item}", {"status": "archived"})
    Sitting(admin).corrects().send()
    routine(admin, 2)
    catch_up(admin)
    assert counts(rates(admin)["after"]) == (1, 1, 100)


def test_a_quote_that_is_split_off_leaves_the_rates(admin, item):
    routine(admin, 2, days_ago=5)
    Sitting(admin).corrects().send()
    Sitting(admin).corrects().send()
    catch_up(admin)
    assert (
        "Said again in 1 conversation"
        in admin.open("review/repeated?show=unserved").press("Not a repeat").text
    )
    settle()
    assert counts(rates(admin)["after"]) == (1, 2, 50)


def test_an_empty_project_has_too_little_data_and_readers_get_no_measures(admin, reader):
    assert (rates(admin)["verdict"], rates(admin)["before"]) == ("too_little_data", None)
    assert "No item has been approved yet" in admin.page("calibration")
    reader.get("measures", expect=403)
    reader.page("calibration", expect=403)


def test_the_intervals_match_published_values():
    # Newcombe 1998, table I.
    assert share_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert share_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
    assert count_interval(0) == pytest.approx((0, 3.84), abs=0.01)


def test_items_that_did_not_change_seldom_seem_to_however_their_ages_differ():
    chance = random.Random(0)

    def stratum(rate, before, after):
        return tuple(
            part
            for size in (before, after)
            for part in (sum(chance.random() < rate for _ in range(size)), size)
        )

    claims = [direction([stratum(0.3, 80, 10), stratum(0.02, 10, 200)]) for _ in range(400)]
    assert sum(map(abs, claims)) <= 20
    assert (direction([(12, 40, 1, 40)]), direction([(1, 40, 12, 40)])) == (-1, 1)


def test_confidence_is_set_against_peoples_verdicts_as_it_stood_when_they_gave_them(admin, goal):
    for number in range(8):
        Sitting(admin).corrects(f"Never touch table {number} on its own.").send()
    catch_up(admin)
    queue = admin.queue()
    Item.objects.update(confidence=0.1)
    for number, promotion in enumerate(queue[:6]):
        admin.decide(promotion["id"], "approve" if number < 3 else "reject")
    admin.patch(f"items/{queue[6]['item_id']}", {"status": "archived"})
    admin.publish("Written, so it has no extraction confidence.")
    admin.patch("policies/team", {"mode": "automatic"})
    Sitting(admin).corrects(RULE).corrects(queue[0]["content"]).send()
    catch_up(admin)
    found = admin.get("measures")["calibration"]
    assert [(band["approved"], band["decided"]) for band in found["confidence"]] == [(3, 6), *[(0, 0)] * 4]
    assert found["confidence"][0]["approval"] == {"rate": 50, "low": 18.8, "high": 81.2}
    assert [(month["decided"], month["scored_high"]) for month in found["months"]] == [(6, 0)]
    assert "19 to 81" in admin.page("calibration")


def test_a_flag_counts_at_the_trust_before_it_and_a_revision_starts_afresh(admin, item, teammate, reviewer):
    def endorse(person, verdict, days_ago):
        given = person.post(f"items/{item}/endorsements", {"verdict": verdict, "basis": "Checked."})
        Endorsement.objects.filter(id=given["id"]).update(issued_at=timezone.now() - timedelta(days_ago))

    def levels():
        return [
            (one["items_now"], one["item_months"], one["flags"])
            for one in admin.get("measures")["calibration"]["trust"]
        ]

    Item.objects.update(reviewed_at=timezone.now() - timedelta(300))
    endorse(teammate, "corroborate", 240)
    endorse(reviewer, "contradict", 60)
    # As a backfill finds it: said before the flag, and known only after it.
    endorse(admin, "corroborate", 100)
    assert levels() == [(0, 0, 0), (1, 4, 0), (0, 6, 1), (0, 0, 0)]
    endorse(admin, "contradict", 30)
    assert levels() == [(1, 1, 0), (0, 3, 1), (0, 6, 1), (0, 0, 0)]
    teammate.patch(f"items/{item}", {"content": "Install with pnpm."})
    admin.decide(admin.queue()[0]["id"])
    settle()
    assert levels() == [(0, 1, 0), (1, 3, 1), (0, 6, 1), (0, 0, 0)]
    assert "1 flag in 6 item-months" in admin.page("calibration")
