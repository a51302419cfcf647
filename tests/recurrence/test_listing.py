"""Every repeat that the overview counts is on the list that its figure links to."""

from tests.recurrence.sittings import RULE, Sitting, catch_up
from tests.tabs import Tab, words_in


def follow(person, figure):
    links = person.open("overview").html.select("#recurrence a")
    return Tab(person.browser, next(link["href"] for link in links if words_in(link) == figure))


def test_a_rule_that_is_repeated_after_it_was_pulled_into_an_instruction_file_is_listed(admin, item):
    admin.get("instructions", token_budget=500)
    Sitting(admin).corrects().send()
    catch_up(admin)
    listed = follow(admin, "1 may have been served").text
    assert listed.count(RULE) >= 2 and "It was in an instruction file" in listed
    assert "May have been served 1" in admin.open("review/repeated").text
    assert [case["item_id"] for case in admin.list("repeated-items", outcome="unknown")] == [item]


def test_repeats_stay_listed_once_dealt_with_and_private_ones_by_their_number(admin, item, teammate):
    Sitting(admin, days_ago=5).corrects().send()
    for _ in range(4):
        Sitting(admin).corrects().send()
    Sitting(teammate).corrects().send()
    catch_up(admin)
    admin.post(f"items/{item}/dismissals", {"outcome": "unserved"})
    admin.patch(f"items/{item}", {"status": "archived"})
    assert "Said again in 1 conversation" in follow(admin, "1 before approval").text
    listed = follow(admin, "5 never served")
    assert "Said again in 5 conversations" in listed.text and "1 is private" in listed.text
    earlier = listed.html.find("a", string="See the earlier ones")["href"]
    assert len(Tab(admin.browser, earlier).html.select("mark")) == 4
    assert "4 are private" in teammate.open("repeats?show=unserved").text
    assert [case["count"] for case in admin.list("repeated-items", outcome="unserved", all=True)] == [5]
