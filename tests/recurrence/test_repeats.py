import uuid

import pytest

from knowledge.models import Delivery
from recurrence.models import Mention, Repeat
from review.actions.undoing import undo, undoable
from tests.memory.agents import ID, tool
from tests.people import settle
from tests.recurrence.sittings import RULE, Sitting, catch_up, reasons, waiting


def report_offer(person, item, conversation, **fields):
    claim_id = person.get(f"items/{item}")["claim"]["claim_id"]
    report = {
        "id": str(uuid.uuid4()),
        "channel": "hook",
        "claim_ids": [claim_id],
        "conversation": conversation,
    }
    person.post("deliveries", report | fields)


def ignored(admin, person=None):
    """The agent finds the item, and has to be told all the same."""
    sitting = Sitting(person or admin).asks().calls("search_knowledge", query="pnpm").corrects().send()
    catch_up(admin)
    return sitting


def test_a_repeat_is_dated_by_when_it_was_said_and_the_earliest_saying_is_none(admin, item):
    first = Sitting(admin, days_ago=20).corrects().send()
    Sitting(admin, days_ago=5).corrects().send()
    Sitting(admin).corrects().send()
    catch_up(admin)
    events = admin.get(f"items/{item}/timeline")["events"]
    assert [one["kind"] for one in events] == ["said", "repeated", "repeated", "approved", "repeated"]
    assert events[0]["conversation_id"] == str(first.id)
    assert reasons(admin, item) == ["unapproved", "unapproved", "nothing"]
    assert (waiting(admin), waiting(admin, "unserved")) == ([], [item])


def test_copies_echoes_and_a_second_saying_in_one_conversation_add_nothing(admin, teammate, item):
    sitting = Sitting(admin).corrects().send()
    catch_up(admin)
    sitting.corrects().send().send("a fork").send(person=teammate)
    Sitting(admin).asks().works(RULE).send()
    Sitting(admin).says(tool(admin, "search_knowledge", query="pnpm")).works().send()
    catch_up(admin)
    assert sum(admin.get(f"items/{item}/timeline")["repeats"].values()) == 1


def test_a_transcript_without_times_counts_once_whoever_sends_it(admin, teammate, item):
    for person in (admin, teammate):
        person.say("Add a picker.", "I ran npm.", RULE, name="shared")
    catch_up(admin)
    assert Repeat.objects.count() == 1


def test_for_a_written_item_the_first_saying_after_approval_is_a_repeat(admin, goal):
    item = admin.publish(RULE)
    Sitting(admin).corrects().send()
    catch_up(admin)
    assert reasons(admin, item) == ["nothing"]


@pytest.mark.parametrize("way", ["search", "briefing", "pack", "json"])
def test_the_transcript_shows_what_an_agent_was_given(admin, item, way):
    sitting = Sitting(admin).asks()
    if way == "search":
        sitting.calls("search_knowledge", query="pnpm")
    elif way == "briefing":
        sitting.calls("get_briefing", task="install with pnpm")
    elif way == "pack":
        pack = admin.post("packs", {"name": "rules", "description": "Rules", "item_ids": [item]})
        sitting.runs("Read", admin.post(f"packs/{pack['id']}/renderings")["markdown"], file_path="SKILL.md")
    else:
        sitting.runs("Bash", admin.api.get("/api/v1/search?q=pnpm").content.decode(), command="curl")
    sitting.corrects().send()
    catch_up(admin)
    assert (reasons(admin, item), waiting(admin)) == (["in_transcript"], [item])
    events = admin.get(f"items/{item}/timeline")["events"]
    assert [one["conversation_id"] for one in events if one["kind"] == "served"] == [str(sitting.id)]


def test_a_title_alone_or_a_search_made_afterwards_is_not_having_been_served(admin, item):
    listing = f"<!-- gleanwell:delivered -->\n- Package manager (item {item})"
    Sitting(admin).asks().runs("Read", listing).corrects().send()
    Sitting(admin).corrects().calls("search_knowledge", query="pnpm").send()
    catch_up(admin)
    assert (reasons(admin, item), waiting(admin)) == (["nothing", "late"], [])


def test_the_hooks_offer_counts_from_the_agents_first_turn_even_if_reported_late(admin, item):
    sitting = Sitting(admin).asks()
    offered_at = sitting.records[0]["timestamp"]
    sitting.corrects().send()
    catch_up(admin)
    assert reasons(admin, item) == ["nothing"]
    report_offer(admin, item, sitting.name, created_at=offered_at)
    settle()
    assert (reasons(admin, item), waiting(admin, "unserved")) == (["delivered"], [])


def test_an_offer_made_for_the_very_prompt_that_repeats_it_blames_nothing(admin, item):
    sitting = Sitting(admin)
    report_offer(admin, item, sitting.name)
    sitting.says(f"Add a picker. {RULE}").works().send()
    catch_up(admin)
    assert reasons(admin, item) == ["opening"]
    sitting.corrects().send()
    catch_up(admin)
    assert reasons(admin, item) == ["delivered"]


def test_what_another_person_or_conversation_was_served_does_not_count(admin, teammate, item):
    sitting = Sitting(admin).asks()
    report_offer(teammate, item, sitting.name)
    report_offer(admin, item, "another")
    tool(admin, "search_knowledge", query="pnpm")
    sitting.corrects().send()
    catch_up(admin)
    assert reasons(admin, item) == ["nothing"]


def test_where_the_records_cannot_tell_it_says_so(admin, item):
    admin.get("search", q="pnpm", conversation="named")
    admin.say("Add a picker.", "I ran npm.", RULE, name="named")
    admin.get("search", q="pnpm")
    admin.say("Add a table.", "I ran npm.", f"Stop. {RULE}")
    admin.get("instructions", token_budget=500)
    Sitting(admin).corrects().send()
    catch_up(admin)
    assert reasons(admin, item) == ["undated", "untied", "instructions"]
    assert (waiting(admin), waiting(admin, "unserved")) == ([], [])


def test_a_pulled_item_that_the_agent_never_opened_was_not_served(admin, item):
    admin.get("snapshot")
    Sitting(admin).corrects().send()
    catch_up(admin)
    assert reasons(admin, item) == ["unopened"]


def test_a_reported_instruction_block_is_a_serving_of_the_wordings_in_it(admin, outsider, item):
    block, sitting = admin.get("instructions", token_budget=500)["markdown"], Sitting(admin)
    report = {"id": str(uuid.uuid4()), "conversation": sitting.name, "markdown": block}
    outsider.post("deliveries/instructions", report, expect=200)
    admin.post("deliveries/instructions", report, expect=201)
    admin.post("deliveries/instructions", report, expect=200)
    sitting.corrects().send()
    catch_up(admin)
    assert reasons(admin, item) == ["delivered"]


def test_a_verdict_outlives_the_record_of_the_serving(admin, item):
    sitting = Sitting(admin).asks()
    report_offer(admin, item, sitting.name)
    sitting.corrects().send()
    catch_up(admin)
    Delivery.objects.all().delete()
    admin.actor.project.conversations.all().delete()
    Sitting(admin).corrects().send()
    catch_up(admin)
    assert reasons(admin, item) == ["delivered", "nothing"]


def test_it_waits_for_a_reviewer_once_and_again_only_when_said_afresh(admin, item):
    before = admin.get(f"items/{item}")["claim"]
    found_late = Sitting(admin).asks().calls("search_knowledge", query="pnpm").corrects()
    ignored(admin), ignored(admin)
    [case] = admin.list("repeated-items")
    assert (case["count"], case["content"], case["latest"][0]["quote"]) == (2, RULE, RULE)
    assert "repeated although served" in admin.page("overview")
    assert admin.page("review/repeated").count(RULE) >= 3
    assert "Nothing is waiting" in admin.page(
        f"review/repeated/{item}", {"action": "dismiss", "outcome": "served"}
    )
    found_late.send()
    catch_up(admin)
    assert (waiting(admin), len(reasons(admin, item))) == ([], 3)
    ignored(admin)
    assert [case["count"] for case in admin.list("repeated-items")] == [1]
    after = admin.get(f"items/{item}")
    assert (after["claim"], after["trust"]["contradictions"]) == (before, 0)


def test_an_approved_revision_settles_it_and_the_old_wording_cannot_bring_it_back(admin, item):
    ignored(admin)
    stale = Sitting(admin).asks().calls("search_knowledge", query="pnpm")
    admin.patch(f"items/{item}", {"content": "Install with pnpm. Running npm breaks the lock file."})
    assert "waiting for review" in admin.page("review/repeated")
    admin.decide(admin.queue()[0]["id"])
    stale.corrects().send()
    catch_up(admin)
    assert (waiting(admin), reasons(admin, item)) == ([], ["in_transcript"] * 2)
    ignored(admin)
    assert waiting(admin) == [item]


def test_archiving_settles_it_and_what_is_said_meanwhile_blames_no_delivery(admin, item):
    ignored(admin)
    admin.page(f"review/repeated/{item}", {"action": "archive", "outcome": "served"})
    Sitting(admin).corrects().send()
    catch_up(admin)
    admin.patch(f"items/{item}", {"status": "active"})
    settle()
    assert reasons(admin, item) == ["in_transcript", "archived"]
    assert (waiting(admin), waiting(admin, "unserved")) == ([], [])


def test_only_a_reviewer_in_person_settles_it(admin, item, teammate, outsider):
    ignored(admin)
    teammate.post(f"items/{item}/dismissals", expect=403)
    teammate.page("review/repeated", expect=403)
    outsider.post(f"items/{item}/dismissals", expect=404)
    admin.post(f"items/{item}/dismissals", expect=403, headers={"Gleanwell-Agent": "mcp"})
    admin.post(f"items/{item}/dismissals", {"outcome": "before"}, expect=400)
    assert waiting(admin) == [item]
    admin.post(f"items/{item}/dismissals", expect=204)
    assert waiting(admin) == []


def test_a_private_repeat_is_only_a_count_until_whoever_said_it_shows_it(
    admin, item, teammate, reader, outsider
):
    sitting = ignored(admin, teammate)
    for person in (admin, reader):
        timeline = person.get(f"items/{item}/timeline")
        assert (timeline["repeats"]["served"], timeline["private"]["served"], reasons(person, item)) == (
            1,
            1,
            [],
        )
        assert str(sitting.id) not in f"{timeline} {person.page(f'knowledge/{item}')}"
    assert "teammate" not in str(reader.get(f"items/{item}/timeline"))
    assert [(case["private"], case["latest"]) for case in admin.list("repeated-items")] == [(1, [])]
    outsider.get(f"items/{item}/timeline", expect=404)

    repeat = Repeat.objects.get().id
    admin.post(f"repeats/{repeat}/nomination", expect=404)
    assert "Show them to reviewers" in teammate.page(f"conversations/{sitting.id}")
    teammate.page(f"repeats/{repeat}/show", {})
    assert admin.list("repeated-items")[0]["latest"][0]["quote"] == RULE
    assert (reasons(admin, item), reasons(reader, item)) == (["in_transcript"], [])
    assert str(sitting.id) not in admin.page(f"knowledge/{item}")


def test_a_conversation_lists_what_it_was_served_confirmed_flagged_and_added(admin, item, teammate):
    held, broken = admin.publish("Invoices are in euros.", "Euros"), admin.publish("Deploy daily.", "Daily")
    sitting = Sitting(admin).asks().calls("search_knowledge", ids=[held]).calls("confirm", ids=[held])
    sitting.calls("flag", ids=[broken], reason="stale", basis="We stopped.")
    proposal = tool(admin, "propose", items=[{"content": "Giraffes are fed at noon."}])
    sitting.runs("mcp__gleanwell__propose", proposal)
    sitting.runs("mcp__gleanwell__confirm", f"1. confirmed {broken}\n2. new {teammate.write('Private.')}")
    report_offer(admin, broken, sitting.name)
    sitting.corrects().corrects("Never log card numbers.").send()
    catch_up(admin)
    account = admin.get(f"conversations/{sitting.id}/knowledge")
    listed = {
        name: {one["id"] for one in account[name]["items"]}
        for name in ("served", "confirmed", "flagged", "added")
    }
    [cards] = [one["id"] for one in admin.list("items") if "card" in one["content"]]
    assert listed == {
        "served": {held, broken},
        "confirmed": {held, item},
        "flagged": {broken},
        "added": {ID.search(proposal)[0], cards},
    }
    assert "Repeated and never served" in admin.page(f"conversations/{sitting.id}")
    teammate.get(f"conversations/{sitting.id}/knowledge", expect=404)


def test_purging_a_conversation_takes_its_repeat_and_mentions(admin, item):
    admin.post(f"conversations/{ignored(admin).id}/purge")
    assert (Repeat.objects.count(), Mention.objects.count(), waiting(admin)) == (0, 0, [])


def test_undoing_the_approval_leaves_no_repeats(admin, item):
    ignored(admin)
    undo(admin.actor, undoable(admin.actor).get().batch)
    settle()
    assert not Repeat.objects.exists()
