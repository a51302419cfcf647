import json
from datetime import timedelta

import pytest
from django.utils import timezone

from core import jobs
from gleanwell.scheduler import SWEEPS, announce_jobs, trim_broker
from knowledge.models import Claim, Endorsement
from packs.models import Pack
from review.models import Adoption
from tests.crowd import Crowd
from tests.knowledge import approved, as_agent, endorse, served, trust
from tests.memory.agents import tool
from tests.people import settle
from tests.trials.conftest import bench  # noqa: F401
from workbench.models import Due, Survey
from workbench.upkeep.surveying import schedule_surveys


def due(person, kind):
    return [row["id"] for row in person.list(f"maintenance/lists/{kind}")]


def row_of(person, kind):
    [row] = person.list(f"maintenance/lists/{kind}")
    return row


def age(days):
    ago = timezone.now() - timedelta(days)
    Claim.objects.update(created_at=ago)
    Endorsement.objects.update(issued_at=ago)


def expiring_pack(person, item, hours=30):
    pack = person.post("packs", {"name": "release", "item_ids": [item]})["id"]
    Pack.objects.update(expires_at=timezone.now() + timedelta(hours=hours))
    return pack


def test_an_item_is_stale_after_the_policys_days_until_it_is_reconfirmed(admin, teammate):
    item, own = approved(teammate, admin), teammate.write("Only mine.")
    age(29)
    assert due(teammate, "stale") == []
    age(31)
    assert (due(teammate, "stale"), due(teammate, "own_stale"), due(admin, "own_stale")) == (
        [item],
        [own],
        [],
    )
    teammate.post("maintenance/reconfirm", {"id": item, "basis": "Checked."})
    assert due(admin, "stale") == [] and trust(admin, item)["corroborations"] == 1
    age(31)
    assert due(admin, "stale") == [item]


def test_the_page_the_api_and_mcp_show_the_same(admin, teammate):
    suspect = approved(teammate, admin, "Pin node.", title="Node", refs=[".nvmrc"])
    flagged = approved(teammate, admin, "Use pnpm.", title="Packages")
    admin.post("invalidations", {"uris": [".nvmrc"]})
    endorse(teammate, flagged, "contradict", reason="stale", basis="We moved to bun.")
    pack = expiring_pack(admin, suspect)
    admin.list("search", q="zebra migration")
    sections = {one["kind"]: one["rows"] for one in admin.get("maintenance")["sections"] if one["count"]}
    assert list(sections) == ["contested", "suspect", "expiring_packs", "gaps", "never_served"]
    assert [sections[kind][0]["id"] for kind in list(sections)[:3]] == [flagged, suspect, pack]
    assert "Flagged as stale by teammate: “We moved to bun.”" in sections["contested"][0]["reason"]
    page, listed = admin.page("maintenance"), tool(admin, "list_stale")
    for row in (row for rows in sections.values() for row in rows):
        assert all(row[name] in shown for name in ("title", "reason") for shown in (page, listed))
    assert "The lists are contested" in tool(admin, "list_stale", kind="old", fails=True)


def test_an_item_is_never_served_until_an_agent_gets_it_or_a_person_keeps_it(admin):
    found, kept, idle = (
        admin.publish(text, text) for text in ("Use pnpm.", "Deploy at noon.", "Tag releases.")
    )
    admin.write("Not approved.")
    assert due(admin, "never_served") == [found, kept, idle]
    admin.get("search", q="pnpm", limit=1)
    admin.page("maintenance", {"action": "reconfirm", "id": kept})
    assert due(admin, "never_served") == [idle]


def test_each_role_is_offered_what_it_may_do_and_is_refused_the_rest(admin, teammate, reader, outsider):
    item = approved(teammate, admin)
    offered = [row_of(person, "never_served")["actions"] for person in (reader, teammate, admin)]
    assert offered == [[], ["reconfirm", "revise"], ["reconfirm", "revise", "archive"]]
    reader.post("maintenance/reconfirm", {"id": item}, 403)
    teammate.post("maintenance/archive", {"id": item}, 403)
    outsider.post("maintenance/archive", {"id": item}, 404)
    assert as_agent(admin, "maintenance/archive", {"id": item}, 403)["code"] == "agent_cannot_decide"
    assert due(outsider, "never_served") == [] and served(admin) == ["Use pnpm."]
    assert "Archived" in admin.page("maintenance", {"action": "archive", "id": item})
    assert served(admin) == []


def test_a_revision_waits_for_review_and_an_unseen_wording_is_not_confirmed(admin, teammate):
    item = approved(teammate, admin)
    seen = row_of(admin, "never_served")["claim_id"]
    teammate.patch(f"items/{item}", {"content": "Use bun."})
    row = row_of(admin, "never_served")
    assert (
        row["text"] == "Use pnpm." and "waits for review" in row["reason"] and "revise" not in row["actions"]
    )
    admin.decide(admin.queue()[0]["id"])
    for action in ("reconfirm", "archive"):
        assert (
            admin.post(f"maintenance/{action}", {"id": item, "claim_id": seen}, 409)["code"]
            == "wording_changed"
        )


def test_only_a_reviewer_settles_flags_and_only_those_that_were_shown(admin, reviewer, teammate):
    item = approved(teammate, admin)
    endorse(teammate, item, "contradict", basis="First.")
    form = {
        "action": "reconfirm",
        "id": item,
        "kind": "contested",
        "flags": row_of(admin, "contested")["flag_ids"][0],
    }
    endorse(reviewer, item, "contradict", basis="Second.")
    teammate.post("maintenance/reconfirm", {"id": item, "settle": "contested"}, 403)
    assert trust(admin, item)["corroborations"] == 0
    admin.page("maintenance", form)
    assert row_of(teammate, "contested")["reason"] == "Flagged by reviewer: “Second.”"
    admin.post("maintenance/reconfirm", {"id": item, "settle": "contested"})
    assert due(admin, "contested") == []


def test_reconfirming_says_where_the_item_stays_listed(admin, teammate):
    item = admin.publish("Use pnpm.")
    teammate.post(f"items/{item}/endorsements", {"verdict": "contradict", "basis": "We moved to bun."})
    assert "stays listed as contested" in admin.post("maintenance/reconfirm", {"id": item})["detail"]
    assert admin.post("maintenance/reconfirm", {"id": item, "settle": "contested"})["detail"] == "Confirmed."


def test_contradicting_items_are_compared_side_by_side(admin):
    one, other = admin.publish("Deploy on Fridays."), admin.publish("Never deploy on Fridays.")
    admin.post(f"items/{one}/relations", {"kind": "contradicts", "item_id": other})
    assert [row["actions"][0] for row in admin.list("maintenance/lists/contested")] == ["compare"] * 2
    assert "/review/flagged" in admin.page("maintenance?show=contested")


def test_a_pack_about_to_expire_is_renewed_or_deleted_and_its_items_stay(admin, teammate):
    item = approved(teammate, admin)
    pack = expiring_pack(admin, item, hours=50)
    assert due(admin, "expiring_packs") == []
    expiring_pack(admin, item)
    assert row_of(teammate, "expiring_packs")["actions"] == ["reconfirm", "revise"]
    assert "A pack is about to expire" in admin.page("overview")
    teammate.post("maintenance/archive", {"id": pack}, 403)
    assert "Renewed" in teammate.page("maintenance", {"action": "reconfirm", "id": pack})
    assert due(admin, "expiring_packs") == []
    admin.post("maintenance/archive", {"id": pack})
    assert admin.list("packs") == [] and served(admin) == ["Use pnpm."]


def test_nothing_approved_goes_however_old_flagged_or_unused_it_is(admin, teammate, model, monkeypatch):
    item = approved(teammate, admin, refs=["package.json"])
    pack = expiring_pack(admin, item)
    admin.post(f"packs/{pack}/renderings")
    endorse(teammate, item, "contradict")
    admin.post("invalidations", {"uris": ["package.json"]})
    before, later = admin.get(f"items/{item}")["claim"], timezone.now() + timedelta(days=3650)
    monkeypatch.setattr(timezone, "now", lambda: later)
    for sweep in SWEEPS.keys() - {announce_jobs, trim_broker}:
        sweep()
    jobs.work()
    assert not Pack.objects.exists()
    assert served(admin) == ["Use pnpm."] and admin.get(f"items/{item}")["claim"] == before


def test_an_item_that_its_commons_withdrew_is_listed_and_can_be_restored(admin):
    item = admin.publish("Use pnpm.")
    admin.patch(f"items/{item}", {"status": "archived"})
    assert due(admin, "withdrawn") == []
    taken = {"entry": item, "series": item, "claim": {}, "wording": Claim.objects.get()}
    Adoption.objects.create(item_id=item, **taken, withdrawn_at=timezone.now())
    assert row_of(admin, "withdrawn")["actions"] == ["restore"]
    admin.page("maintenance", {"action": "restore", "id": item})
    assert due(admin, "withdrawn") == [] and served(admin) == ["Use pnpm."]


def test_a_repeated_item_is_listed_until_a_reviewer_reconfirms_it(admin, teammate, model):
    admin.start_extracting()
    teammate.page("settings/auto-nominate", {"on": "yes"})
    turns = "Add a picker.", "I ran npm install.", "No, always use pnpm here.", "Redone."
    teammate.say(*turns)
    settle()
    item = admin.decide(admin.queue()[0]["id"])["item_id"]
    teammate.say(*turns)
    settle()
    for sweep in SWEEPS:
        if sweep.__module__.startswith("recurrence"):
            sweep()
    jobs.work()
    assert "Said again in 1 conversation." in row_of(admin, "repeated_unserved")["reason"]
    form = {"action": "reconfirm", "id": item, "kind": "repeated_unserved"}
    teammate.page("maintenance", form)
    assert (due(admin, "repeated_unserved"), due(admin, "repeated_served")) == ([item], [])
    admin.page("maintenance", form)
    assert due(admin, "repeated_unserved") == []


def test_a_large_projects_survey_gives_the_same_lists_and_never_a_settled_item(
    admin, teammate, model, monkeypatch
):
    monkeypatch.setattr("workbench.upkeep.surveying.LARGE", 500)
    Crowd(admin.actor).add_items(520)

    def lists(person):
        return {
            kind: [
                row["id"]
                for offset in (0, 200)
                for row in person.list(f"maintenance/lists/{kind}", offset=offset)
            ]
            for kind in ("stale", "never_served", "own_stale")
        }

    live = lists(admin)
    schedule_surveys()
    jobs.work()
    assert Due.objects.count() == sum(map(len, live.values())) and all(live.values())
    assert lists(admin) == live and lists(teammate) == live | {"own_stale": []}
    confirmed, archived, *rest = live["stale"]
    admin.post("maintenance/reconfirm", {"id": confirmed})
    admin.post("maintenance/archive", {"id": archived})
    assert lists(admin)["stale"] == rest
    Survey.objects.update(taken_at=timezone.now() - timedelta(hours=1))
    schedule_surveys()
    jobs.work()
    assert not Due.objects.filter(item__in=[confirmed, archived]).exists()
    assert "All 99+" in admin.page("maintenance") and "page=2" in admin.page("maintenance?show=stale")


@pytest.mark.parametrize(
    "form", [{}, {"action": "reconfirm", "id": "x"}, {"action": "approve", "id": "0" * 32}]
)
def test_a_bad_form_is_refused(admin, form):
    admin.page("maintenance", form | {"kind": "stale"}, 400)


def test_the_command_line_lists_and_deals_with_what_is_due(checkout):
    assert checkout.run("maintenance").out == "Nothing is due.\n"
    kept, gone = (
        checkout.publish("Use pnpm.", refs=["package.json"]),
        checkout.publish("Deploy \x1b[31mat noon."),
    )
    checkout.post("invalidations", uris=["package.json"])
    listed = checkout.run("maintenance").out
    assert "Suspect (suspect)." in listed and f"{kept}  Use pnpm. [reconfirm, revise, archive]" in listed
    assert gone in listed and "\x1b" not in listed
    assert len(json.loads(checkout.run("maintenance", "list", "never_served", "--json").out)) == 2
    assert "Confirmed" in checkout.run("maintenance", "reconfirm", kept).out
    assert "Archived" in checkout.run("maintenance", "archive", gone).out
    assert "Proposed" in checkout.run("maintenance", "revise", kept, "--content", "Use bun.").out
    assert checkout.api.get(f"items/{kept}").json()["content"] == "Use pnpm."
    assert checkout.run("maintenance").out == "Nothing is due.\n"
    refused = checkout.run("maintenance", "list", "old")
    assert refused.code == 1 and "The lists are" in refused.err


def test_a_failing_pack_is_listed_until_it_is_superseded_or_no_longer_offered(admin, bench):  # noqa: F811
    packs = [bench.pack_of(text, name=text) for text in ("Water the plants.", "Feed the cat.")]
    trials = [bench.run(pack)["id"] for pack in packs]
    bench.run()
    assert due(admin, "failing_trials") == trials[::-1] and "failed its latest trial" in admin.page(
        "overview"
    )
    assert f"packs/{packs[0]['id']}/try" in admin.page("maintenance")
    admin.page("maintenance", {"action": "archive", "id": packs[0]["id"]})
    bench.pack_of("Feed the dog.", supersedes=packs[1]["id"])
    assert due(admin, "failing_trials") == [] and admin.get(f"packs/{packs[0]['id']}")["catalog"] == "one_off"
