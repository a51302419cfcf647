"""Under a policy of two approvals, one reviewer changes nothing that is served."""

import pytest

from core.actions.projects import change_role
from review.models import ChangeRequest
from tests.knowledge import as_agent, endorse, published, served
from tests.people import Person
from tests.review.scenes import approved_by, contradict, proposed_against, trail_of

NPM, PNPM = "Use npm.", "Use pnpm."


@pytest.fixture(autouse=True)
def two(admin, reviewer):
    admin.patch("policies/team", {"approvals": 2})
    return admin, reviewer


@pytest.fixture
def old(teammate, two):
    return approved_by(teammate, two, "Use npm")


@pytest.fixture
def new(teammate, two, old):
    item = approved_by(teammate, two, "Use pnpm")
    contradict(teammate, item, old)
    return item


@pytest.fixture
def conflict(teammate, old):
    return f"review/{proposed_against(teammate, 'Use pnpm', old)[1]}"


def merge(person, promotion, target):
    tab = person.open(f"review/{promotion}")
    into = f"{target}:{person.get(f'items/{target}')['claim']['claim_id']}"
    form = tab.html.find(id="merge")
    return person.page(f"review/{promotion}/pair", tab.fields_of(form, None) | {"into": into})


@pytest.mark.parametrize(("last", "left"), [("Keep both", [NPM, PNPM]), ("Approve this in", [PNPM])])
def test_a_disagreement_stays_open_until_either_reviewer_chooses_again(admin, reviewer, conflict, last, left):
    stale = reviewer.open(conflict)
    admin.open(conflict).press("Keep both")
    assert "Reviewers disagree" in stale.press("Approve this in its place").text and served(admin) == [NPM]
    for person in (admin, reviewer):
        text = person.open("review").text
        assert "Disagreement" in text and "owner approved, and chose to keep this beside “Use npm”" in text
        assert "reviewer approved, and chose to replace “Use npm”" in text
    (reviewer if last == "Keep both" else admin).open(conflict).press(last)
    assert served(admin) == left and admin.queue() == admin.list("disputes") == []


def test_the_same_choice_twice_is_still_one_reviewers(admin, conflict):
    admin.open(conflict).press("Approve this in")
    assert "You have given your verdict" in admin.open(conflict).press("Approve this in").text
    admin.open(conflict).press("Keep both")
    assert served(admin) == [NPM] and admin.queue()[0]["approvals"] == 1


@pytest.mark.parametrize("plain_first", [True, False])
def test_a_plain_approval_does_not_second_a_replacement(admin, reviewer, old, conflict, plain_first):
    promotion = conflict.removeprefix("review/")
    steps = [lambda: reviewer.decide(promotion), lambda: admin.decide(promotion, replace=[old])]
    reply = [step() for step in (steps if plain_first else steps[::-1])][-1]
    assert reply["status"] == "pending" and "owner approved, and chose to replace" in reply["detail"]
    assert served(admin) == [NPM]
    assert "It replaces “Use npm”" in reviewer.decide(promotion, replace=[old])["detail"]
    assert served(admin) == [PNPM]


def test_a_choice_lapses_when_the_rival_is_reworded(admin, reviewer, teammate, old, conflict):
    admin.open(conflict).press("Approve this in")
    teammate.patch(f"items/{old}", {"content": "Use npm 10."})
    revision = next(promotion["id"] for promotion in admin.queue() if promotion["is_revision"])
    for person in (admin, reviewer):
        person.decide(revision)
    assert "owner approved, and made no choice" in reviewer.open(conflict).press("Approve this in").text
    assert served(admin) == ["Use npm 10."]


def test_a_disagreement_ends_once_its_rival_is_gone(admin, reviewer, old, conflict):
    admin.open(conflict).press("Keep both")
    reviewer.open(conflict).press("Approve this in")
    for person in (admin, reviewer):
        person.patch(f"items/{old}", {"status": "archived"})
    admin.open(conflict).press("Approve")
    assert served(admin) == [PNPM]


def test_a_lower_policy_does_not_pick_a_side(admin, reviewer, conflict):
    admin.open(conflict).press("Keep both")
    reviewer.open(conflict).press("Approve this in")
    admin.patch("policies/team", {"approvals": 1})
    assert served(admin) == [NPM]
    reviewer.open(conflict).press("Approve this in")
    assert served(admin) == [PNPM]


def test_a_rejection_waits_until_its_reviewer_has_seen_the_others_approval(admin, reviewer, teammate):
    promotion = teammate.nominate(teammate.write(PNPM))
    stale, ticked = reviewer.open("review"), reviewer.open(f"review/chosen?pick={promotion}")
    version = reviewer.get(f"promotions/{promotion}")["version"]
    admin.decide(promotion)
    assert "owner approved" in ticked.press("Reject 1", near="bulk").text
    assert reviewer.decide(promotion, "reject", 409, version=version)["code"] == "stale"
    again = stale.press("Reject it", basis="Too broad")
    assert "was not rejected" in again.text and len(admin.queue()) == 1
    again.press("Reject it")
    assert admin.get(f"promotions/{promotion}")["verdicts"][-1]["basis"] == "Too broad"


def test_two_approvals_from_pages_opened_together_agree(admin, reviewer, teammate):
    teammate.nominate(teammate.write(PNPM))
    for tab in [admin.open("review"), reviewer.open("review")]:
        tab.press("Approve")
    assert served(admin) == [PNPM]


ARCHIVING = {
    "item page": lambda person, item: person.open(f"knowledge/{item}").press("Archive"),
    "flagged": lambda person, item: person.open("review/flagged").press("Archive"),
    "maintenance": lambda person, item: person.open("maintenance").press("Archive"),
    "repeated": lambda person, item: person.page(
        f"review/repeated/{item}", {"action": "archive", "outcome": "served"}
    ),
    "item API": lambda person, item: person.patch(f"items/{item}", {"status": "archived"}),
    "maintenance API": lambda person, item: person.post("maintenance/archive", {"id": item}),
}


def test_archiving_takes_two_reviewers_by_every_door(admin, reviewer, teammate, old):
    endorse(teammate, old, "contradict")
    for name, archive in ARCHIVING.items():
        reply = archive(admin, old)
        assert "waits for 1 more reviewer" in str(getattr(reply, "text", reply)), name
        assert served(admin) == [NPM]
    [request] = admin.list("requests")
    assert (request["reviewers"], request["change"]) == (["owner"], "archive “Use npm”")
    assert "Archive “Use npm”" in reviewer.open("review").text
    for path in ("review/requests", "review/flagged", f"knowledge/{old}"):
        assert "owner asked to archive “Use npm”" in reviewer.open(path).text
    assert "Archived “Use npm”" in reviewer.open(f"knowledge/{old}").press("Agree").text
    assert served(admin) == admin.list("requests") == []


def test_restoring_waits_and_the_api_says_so(admin, reviewer, old):
    waiting = admin.patch(f"items/{old}", {"status": "archived", "reason": "We moved on."}, 202)
    assert (waiting["status"], waiting["request"]["status"]) == ("active", "waiting")
    assert reviewer.patch(f"items/{old}", {"status": "archived"}, 200)["status"] == "archived"
    assert "We moved on." in admin.open(f"knowledge/{old}").press("Restore").text and served(admin) == []
    [request] = reviewer.list("requests")
    as_agent(reviewer, f"requests/{request['id']}/answers", {"answer": "second"}, 403)
    assert reviewer.post(f"requests/{request['id']}/answers", {"answer": "second"})["status"] == "done"
    assert served(admin) == [NPM]


@pytest.mark.parametrize("answer", ["Decline", "Take back"])
def test_a_request_is_declined_or_taken_back_and_then_counts_for_nothing(admin, reviewer, old, answer):
    admin.patch(f"items/{old}", {"status": "archived"})
    stale = reviewer.open("review/requests")
    (reviewer if answer == "Decline" else admin).open("review/requests").press(answer)
    assert "no longer waits" in stale.press("Agree").text
    reviewer.patch(f"items/{old}", {"status": "archived"}, 202)
    assert served(admin) == [NPM]


def test_a_request_is_void_once_the_item_changes_but_not_for_a_rejected_revision(
    admin, reviewer, teammate, old
):
    admin.patch(f"items/{old}", {"status": "archived"})
    stale = reviewer.open("review/requests")
    teammate.patch(f"items/{old}", {"content": "Use yarn."})
    admin.decide(admin.queue()[0]["id"], "reject")
    assert len(admin.list("requests")) == 1
    teammate.patch(f"items/{old}", {"content": "Use npm 10."})
    for person in (admin, reviewer):
        person.decide(admin.queue()[0]["id"])
    assert "void, as the item has changed" in stale.press("Agree").text
    assert served(admin) == ["Use npm 10."] and admin.list("requests") == []


def test_reviewers_who_disagree_under_flagged_see_each_other_and_can_come_round(admin, reviewer, old, new):
    stale = reviewer.open("review/flagged")
    admin.open("review/flagged").press("Keep both")
    both = stale.press("Keep only this one", near="Use pnpm")
    assert "Reviewers disagree" in both.text and "owner asked to keep both" in both.text
    assert served(admin) == [NPM, PNPM] and len(admin.list("disputes")) == 2
    both.press("Agree", near="keep both")
    assert served(admin) == [NPM, PNPM] and admin.list("disputes") == admin.list("requests") == []


def test_superseding_and_keeping_both_wait_in_the_api(admin, reviewer, old, new):
    admin.post(f"items/{new}/resolutions", {"action": "keep_both", "item_id": old}, 202)
    link = {"kind": "supersedes", "item_id": old}
    assert admin.post(f"items/{new}/relations", link, 202)["request"]["kind"] == "replace"
    assert len(admin.list("requests")) == 1 and served(admin) == [NPM, PNPM]
    reviewer.post(f"items/{new}/relations", link, 201)
    assert served(admin) == [PNPM]


def test_a_merge_waits_can_be_undone_and_its_author_may_agree(admin, reviewer, old):
    double = admin.write("Stay with npm.", "Stay")
    promotion = admin.nominate(double)
    assert "waits for 1 more" in merge(reviewer, promotion, old)
    assert "Back in the queue" in reviewer.open("review").press("Undo").text
    assert admin.list("requests") == [] and served(admin) == [NPM]
    merge(reviewer, promotion, old)
    assert admin.get(f"items/{double}")["status"] == "active"
    assert "Merged into: Use npm" in admin.open(f"review/{promotion}").press("Agree").text
    assert admin.get(f"items/{double}")["status"] == "archived" and admin.queue() == []


def test_a_proposed_supersession_takes_effect_with_the_second_approval(admin, reviewer, teammate, old):
    entry = {"content": PNPM, "links": [{"kind": "supersedes", "id": old}]}
    new = teammate.post("proposals", {"items": [entry]})["results"][0]["id"]
    promotion = teammate.nominate(new)
    assert "retires another item" in admin.open(f"review/chosen?pick={promotion}").text
    admin.decide(promotion)
    assert served(admin) == [NPM]
    assert "It replaces “Use npm”" in reviewer.open("review").press("Approve").text and served(admin) == [
        PNPM
    ]


def test_leaving_the_commons_follows_the_commons_policy(admin, reviewer, teammate, outsider):
    admin.patch("policies/team", {"approvals": 1})
    item, _ = published(teammate, reviewer)
    admin.patch("policies/commons", {"approvals": 2})
    admin.patch(f"items/{item}", {"status": "archived"}, 202)
    admin.call("delete", f"items/{item}/commons", expect=202)
    assert len(outsider.list("commons/entries")) == 1
    reviewer.open(f"knowledge/{item}").press("Withdraw")
    assert outsider.list("commons/entries") == [] and len(served(admin)) == 1


def test_a_request_that_cannot_be_met_says_so_and_is_carried_out_under_a_lower_policy(admin, reviewer, old):
    change_role(admin.actor, admin.actor.project.members.get(user=reviewer.actor.user).id, "contributor")
    waiting = admin.patch(f"items/{old}", {"status": "archived"}, 202)
    assert waiting["request"]["stuck"] and "too few" in waiting["detail"]
    assert "too few reviewers" in admin.open("review/requests").text
    admin.patch("policies/team", {"approvals": 1})
    admin.open("review/requests").press("Carry it out")
    assert served(admin) == []


def test_three_approvals_take_three_reviewers_and_each_is_on_the_trail(admin, reviewer, old):
    third = Person("acme", "third", "reviewer")
    admin.patch("policies/team", {"approvals": 3})
    for person, status in ((admin, 202), (reviewer, 202), (reviewer, 202), (third, 200)):
        person.patch(f"items/{old}", {"status": "archived"}, status)
    assert trail_of(admin)[-4:] == [
        "owner asked to archive Use npm.",
        "reviewer agreed to archive Use npm.",
        "third agreed to archive Use npm.",
        "third archived Use npm.",
    ]


def test_a_purge_needs_nobody_else_and_takes_a_requests_words(admin, reviewer, old):
    reviewer.patch(f"items/{old}", {"status": "archived", "reason": "It holds hunter2."})
    admin.post(f"items/{old}/purge")
    assert served(admin) == admin.list("requests") == [] and ChangeRequest.objects.get().reason == ""
    text = admin.open("review/trail").text
    assert "reviewer asked to archive a purged item" in text and "npm" not in text and "hunter2" not in text


@pytest.mark.parametrize(("choice", "left"), [("Keep both", [NPM, PNPM]), ("Approve this in", [PNPM])])
def test_a_conflict_that_was_queued_under_one_approval_takes_two_now(
    admin, reviewer, teammate, old, choice, left
):
    admin.patch("policies/team", {"approvals": 1})
    proposed_against(teammate, "Use pnpm", old)
    admin.patch("policies/team", {"approvals": 2})
    assert "waiting for another reviewer" in admin.open("review").press(choice).text
    assert served(admin) == [NPM]
    reviewer.open("review").press(choice)
    assert served(admin) == left


@pytest.fixture
def in_commons(admin, reviewer, teammate):
    """Only the commons asks for two approvals."""
    admin.patch("policies/team", {"approvals": 1})
    item, _ = published(teammate, reviewer, NPM, title="Use npm")
    admin.patch("policies/commons", {"approvals": 2})
    return item


@pytest.mark.parametrize("link", ["contradicts", "supersedes"])
def test_an_approval_that_retires_an_entry_follows_the_commons_policy(
    admin, reviewer, teammate, in_commons, link
):
    entry = {"content": PNPM, "links": [{"kind": link, "id": in_commons}]}
    teammate.nominate(teammate.post("proposals", {"items": [entry]})["results"][0]["id"])
    label = "Approve this in" if link == "contradicts" else "Approve"
    admin.open("review").press(label)
    admin.patch("policies/team", {"approvals": 1})
    assert served(admin) == [NPM] and len(admin.list("commons/entries")) == 1
    reviewer.open("review").press(label)
    assert served(admin) == [PNPM] and admin.list("commons/entries") == []


def test_a_replacement_that_too_few_can_approve_passes_under_a_lower_commons_policy(
    admin, reviewer, in_commons
):
    _, promotion = proposed_against(reviewer, "Use pnpm", in_commons)
    assert admin.decide(promotion, replace=[in_commons])["stuck"]
    admin.patch("policies/team", {"approvals": 1})
    assert served(admin) == [NPM]
    admin.patch("policies/commons", {"approvals": 1})
    assert served(admin) == [PNPM]


def test_a_revision_is_served_at_once_and_asks_to_withdraw_the_entry(admin, reviewer, teammate, in_commons):
    teammate.patch(f"items/{in_commons}", {"content": PNPM})
    approved = admin.open("review").press("Approve")
    assert "Its entry stays in the commons" in approved.text and served(admin) == [PNPM]
    approved.press("Undo")
    assert served(admin) == [NPM] and admin.list("requests") == []
    admin.open("review").press("Approve")
    assert len(admin.list("commons/entries")) == 1
    reviewer.open("review/requests").press("Agree")
    assert admin.list("commons/entries") == []


def test_a_revision_with_two_approvals_withdraws_the_entry(admin, reviewer, teammate, in_commons):
    admin.patch("policies/team", {"approvals": 2})
    teammate.patch(f"items/{in_commons}", {"content": PNPM})
    for person in (admin, reviewer):
        person.open("review").press("Approve")
    assert admin.list("commons/entries") == admin.list("requests") == []
    assert trail_of(admin)[-1] == "reviewer withdrew Use npm from the commons."


def test_new_tags_take_two_reviewers_and_no_choice_about_a_conflict(admin, reviewer, teammate, old, new):
    teammate.patch(f"items/{old}", {"tags": ["node"]})
    for person in (admin, reviewer):
        person.open("review").press("Approve")
    admin.post("tags/rename", {"name": "node", "to": "js"})
    assert admin.get(f"items/{old}")["tags"] == ["node"]
    reviewer.open("review").press("Approve")
    assert admin.get(f"items/{old}")["tags"] == ["js"] and len(admin.list("disputes")) == 2


def test_another_reviewers_tag_does_not_let_an_author_approve_their_own_words(admin, reviewer):
    item = admin.write(PNPM)
    promotion = admin.nominate(item)
    reviewer.decide(promotion)
    reviewer.patch(f"items/{item}", {"tags": ["node"]})
    assert admin.decide(promotion, expect=403)["code"] == "own_claim"


def test_an_owners_edit_does_not_overwrite_a_reviewers_unseen(admin, teammate):
    item, promotion = proposed_against(teammate, "Use pnpm")
    stale = teammate.open(f"knowledge/{item}/edit")
    admin.open("review").press("Save and approve", content="Use pnpm 9.")
    refused = stale.press("Save", content="Use pnpm, always.")
    assert "Use pnpm 9." in refused.text and admin.queue()[0]["content"] == "Use pnpm 9."
    fresh = teammate.open(f"knowledge/{item}/edit")
    assert fresh.html.find("textarea", attrs={"name": "content"}).text.strip() == "Use pnpm 9."
    fresh.press("Save")
    assert admin.queue()[0]["approvals"] == 1
    refused.press("Save")
    assert admin.get(f"promotions/{promotion}")["content"] == "Use pnpm, always."


def test_a_command_that_is_attached_later_keeps_a_reviewers_edit_and_needs_new_approvals(admin, teammate):
    item, promotion = proposed_against(teammate, "Use pnpm")
    admin.open("review").press("Save and approve", content="Use pnpm 9.")
    [run] = as_agent(teammate, "commands", {"commands": [{"command": "pnpm i", "outcome": "success"}]})[
        "results"
    ]
    as_agent(teammate, "revisions", {"items": [{"id": item, "commands": [run["id"]]}]})
    waiting = admin.get(f"promotions/{promotion}")
    assert (waiting["content"], waiting["approvals"]) == ("Use pnpm 9.", 0)


def test_raising_the_policy_says_what_keeps_the_lower_number(admin, teammate):
    admin.patch("policies/team", {"approvals": 1})
    proposed_against(teammate, "Use pnpm")
    saved = admin.open("settings/policy").press("Save the team policy", **{"team-approvals": "2"})
    assert "1 item was already waiting, and still needs fewer approvals" in saved.text


def test_dismissing_a_flag_tells_of_a_request_that_the_page_did_not_show(admin, reviewer, teammate, old):
    endorse(teammate, old, "contradict")
    stale = reviewer.open("review/flagged")
    assert "Archived" not in admin.open("review/flagged").press("Archive").text
    assert "A request to archive “Use npm” still waits" in stale.press("Keep it").text


def test_an_approval_that_another_has_completed_is_not_undone(admin, reviewer, old):
    refused = admin.open("review").press("Undo")
    assert "“Use npm” cannot be undone, as reviewer has decided on it since" in refused.text
    assert served(admin) == [NPM]


def test_a_replacement_names_the_waiting_rivals_that_it_rejects(admin, reviewer, teammate, old):
    waiting, _ = proposed_against(teammate, "Use yarn")
    _, promotion = proposed_against(teammate, "Use pnpm", old, waiting)
    tabs = [person.open(f"review/{promotion}").press("Approve this in") for person in (admin, reviewer)]
    assert "It replaces “Use npm” and “Use yarn”" in tabs[1].text and admin.queue() == []
