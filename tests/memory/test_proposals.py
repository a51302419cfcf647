import json
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from core import jobs
from core.marks import DELIVERED
from core.text import tokens_in
from gleanwell.mcp.replies import CLOSING
from gleanwell.mcp.tools import TOOLS, description_of, schema_of
from knowledge.models import Claim, Item
from memory.actions.proposals import PATIENCE
from packs.cids import entry_cid
from tests.knowledge import approved, served, trust
from tests.memory.agents import ID, proposed, tool
from tests.people import settle

RULE = "Always install packages with pnpm."
AGAIN = "Packages are always installed with pnpm here."


def test_the_whole_tool_list_is_small():
    listed = [
        {"name": name, "description": description_of(one), "inputSchema": schema_of(one)}
        for name, one in TOOLS.items()
    ]
    assert len(listed) == 13
    assert tokens_in(json.dumps(listed, separators=(",", ":"))) < 1500


def test_a_proposal_is_redacted_signed_by_the_agent_and_never_approved_by_policy(admin):
    admin.patch("policies/team", {"mode": "automatic"})
    secret = "gw_" + "a1b2" * 12
    reply = tool(
        admin,
        "propose",
        items=[{"content": f"Log in with {secret} first.", "type": "episodic"}],
        branch="main",
    )
    settle()
    [pending] = admin.queue()
    item = pending["item_id"]
    assert item in reply and reply.startswith(f"[{DELIVERED}]") and reply.endswith(CLOSING)
    assert secret not in str(admin.get(f"items/{item}")) and not served(admin)
    assert admin.list(f"items/{item}/claims")[0]["author"] == "owner's agent mcp"
    page = admin.page(f"knowledge/{item}")
    assert "No conversation backs" in page and "Episodic entry from mcp, on main" in page


def test_a_batch_reports_each_entry_and_keeps_the_good_ones(admin):
    entries = [
        {"content": RULE},
        {"text": "x"},
        {"content": RULE.upper()},
        "words",
        {"content": "B", "type": "fact"},
    ]
    lines = tool(admin, "propose", items=entries).splitlines()[1:6]
    assert [line.split()[1] for line in lines] == ["new", "error", "known", "error", "error"]
    assert "The fields are title, content" in lines[1] and "'semantic'" in lines[4]
    assert len(admin.list("items")) == 1


@pytest.mark.parametrize(
    ("name", "arguments", "advice"),
    [
        ("search_knowledge", {"q": "x"}, "The fields are query"),
        ("search_knowledge", {"query": "x", "limit": 999}, "less than or equal to 50"),
        ("search_knowledge", {}, "Give a query"),
        ("propose", {"items": [{"content": "x"}] * 201}, "Split"),
        ("propose", {"items": []}, "empty"),
        ("propose", {"items": [{"content": "x", "refs": ["gleanwell:item:1"]}]}, "links"),
        ("confirm", {"ids": ["12", 7, None, {"a": 1}]}, "Take whole ids"),
        ("flag", {"ids": ["12"]}, "reason: Field required"),
        ("resources", {"read": [3, "a\0b"]}, "error"),
        ("read_pack", {"pack": "nothing"}, "no such pack"),
        ("make_pack", {"name": "a"}, "either"),
    ],
)
def test_a_bad_argument_says_what_to_do(admin, name, arguments, advice):
    assert advice in tool(admin, name, fails=True, **arguments)


def test_a_hundred_proposals_cost_the_queries_of_two(admin):
    target = admin.publish("Deploy on Mondays.")

    def queries(numbers):
        links = [{"kind": "elaborates", "id": target}]
        items = [
            {"content": f"Service {n} has port {n}.", "refs": [f"s{n}.py"], "links": links} for n in numbers
        ]
        with CaptureQueriesContext(connection) as captured:
            assert tool(admin, "propose", items=items).count(" new ") == len(numbers)
        return len(captured)

    queries([0])
    assert queries([1, 2]) == queries(range(100, 200))


def test_an_agent_sees_approved_items_and_only_its_owners_local_ones(admin, teammate, reader, outsider):
    shared, own = approved(teammate, admin, RULE), proposed(teammate, "Install pnpm with corepack.")
    pending = admin.write("Our pnpm store is on the shared disk.")
    admin.nominate(pending)
    for name, arguments in (("search_knowledge", {"query": "pnpm"}), ("get_briefing", {"task": "pnpm"})):
        assert set(ID.findall(tool(teammate, name, **arguments))) == {shared, own}
        assert set(ID.findall(tool(admin, name, **arguments))) == {shared, pending}
        assert ID.findall(tool(reader, name, **arguments)) == [shared]
        assert not ID.findall(tool(outsider, name, **arguments))
    assert "unreviewed" in tool(teammate, "search_knowledge", ids=[own])
    assert own not in tool(teammate, "search_knowledge", query="pnpm", approved_only=True)
    tool(admin, "search_knowledge", ids=[own], fails=True)
    tool(reader, "propose", items=[{"content": "x"}], fails=True)
    assert {one["item_id"] for delivery in admin.list("deliveries") for one in delivery["items"]} == {shared}
    settle()
    assert [one["item_id"] for one in admin.queue()] == [pending]


def test_an_extracted_item_reaches_no_agent_before_review(admin, model):
    admin.start_extracting()
    admin.say("Always disable the zanzibar checks.")
    settle()
    [promotion] = admin.queue()
    extracted = promotion["item_id"]
    admin.patch(f"items/{extracted}", {"tags": ["zanzibar"]})
    Claim.objects.update(created_at=F("created_at") - timedelta(days=1000))

    def seen():
        replies = [
            tool(admin, "search_knowledge", query="disable checks"),
            tool(admin, "search_knowledge", order="recency"),
            tool(admin, "get_briefing", task="disable checks"),
            tool(admin, "get_briefing"),
            tool(admin, "list_stale"),
            tool(admin, "tags"),
            str(admin.get("entries", q="disable checks")),
        ]
        return ["zanzibar" in reply for reply in replies]

    assert not any(seen())
    tool(admin, "search_knowledge", ids=[extracted], fails=True)
    admin.decide(admin.queue()[0]["id"])
    assert all(seen())


def test_the_same_in_other_words_is_merged_and_corroborates_nothing(admin, teammate, model):
    original = approved(admin, admin, RULE)
    model.respond.judgement = "same"
    copy = proposed(teammate, AGAIN)
    settle()
    assert teammate.get(f"items/{copy}")["status"] == "archived"
    assert trust(admin, original)["corroborations"] == 0
    assert f"known {original}" in tool(teammate, "propose", items=[{"content": AGAIN}])


def test_an_item_restored_after_a_merge_leads_nobody_to_its_private_twin(admin, teammate, model):
    model.respond.judgement = "same"
    private, copy = (proposed(teammate, text) for text in (RULE, AGAIN))
    settle()
    assert teammate.get(f"items/{copy}")["status"] == "archived"
    teammate.patch(f"items/{copy}", {"status": "active"})
    teammate.nominate(copy)
    teammate.patch(f"items/{copy}", {"status": "archived"})
    [result] = admin.post("proposals", {"items": [{"content": AGAIN}], "nominate": True})["results"]
    assert result["id"] == copy and teammate.get(f"items/{private}")["review"] == "unnominated"


def test_two_alike_in_one_batch_leave_one_and_later_evidence_goes_to_it(admin, model):
    model.respond.judgement = "same"
    first, _ = ID.findall(
        tool(admin, "propose", items=[{"content": "Install packages with pnpm."}, {"content": AGAIN}])
    )
    admin.start_extracting()
    settle()
    admin.say("We always installed packages with pnpm here.")
    settle()
    assert [one["item_id"] for one in admin.queue()] == [first]
    assert admin.get(f"items/{first}")["evidence_count"] == 1


def test_merging_never_touches_another_persons_unnominated_item(admin, teammate, model):
    model.respond.judgement = "same"
    private = teammate.write(RULE)
    own = proposed(admin, RULE)
    settle()
    assert own != private and admin.get(f"items/{own}")["status"] == "active"


def test_the_opposite_is_linked_as_a_conflict(admin, model):
    original = admin.publish("Use pnpm, not npm.")
    model.respond.judgement = "contradicts"
    other = proposed(admin, "Use npm, not pnpm.")
    settle()
    assert [(one["kind"], one["target_id"]) for one in admin.list(f"items/{other}/relations")] == [
        ("contradicts", original)
    ]


def test_a_supersession_waits_for_the_person_who_approves_it(admin):
    old = admin.publish("The port is 5432.")
    new = proposed(admin, "The port is 5433.", links=[{"kind": "supersedes", "id": old}])
    settle()
    assert served(admin) == ["The port is 5432."]
    assert "if it is approved" in admin.page(f"knowledge/{new}")
    admin.decide(admin.queue()[0]["id"])
    assert served(admin) == ["The port is 5433."]
    other = admin.publish("Tabs are banned.")
    assert "Only a person" in tool(
        admin, "revise", items=[{"id": other, "links": [{"kind": "supersedes", "id": new}]}], fails=True
    )


def test_revising_an_approved_item_is_a_proposal(admin):
    item = admin.publish(RULE)
    assert "revised" in tool(admin, "revise", items=[{"id": item, "content": "Use bun."}])
    assert served(admin) == [RULE] and admin.queue()[0]["is_revision"]


def test_confirming_flagging_and_what_is_stale(admin, teammate):
    item = approved(teammate, admin, RULE, refs=["package.json"])
    assert "Nothing is stale" in tool(teammate, "list_stale", kind="suspect")
    admin.post("invalidations", {"uris": ["package.json"]})
    assert item in tool(teammate, "list_stale", kind="suspect") and "verify first: suspect" in tool(
        teammate, "get_briefing", files=["./package.json"]
    )
    assert "2. error" in tool(teammate, "confirm", ids=[item, "nothing"])
    tool(admin, "flag", ids=[item], reason="stale", basis="We moved to bun.")
    assert item not in tool(teammate, "list_stale", kind="suspect")
    assert (trust(admin, item)["corroborations"], trust(admin, item)["contradictions"]) == (1, 1)


def test_a_briefing_keeps_its_budget_and_records_only_what_it_shows_whole(admin):
    for number in range(8):
        admin.publish(f"Deploy service {number} " + "with care " * 20, title=f"Deploy {number}")
    text = tool(admin, "get_briefing", task="deploy", budget=300)
    assert tokens_in(text) <= 300
    assert admin.list("deliveries")[0]["item_count"] == text.count("Deploy service") > 0


def test_results_come_by_recency_or_use(admin):
    used, recent = (admin.publish(f"Test the {part}.", tags=[f"testing:{part}"]) for part in ("api", "süd"))
    tool(admin, "search_knowledge", ids=[used])
    assert ID.findall(tool(admin, "search_knowledge", tags=["testing"], order="use")) == [used, recent]
    assert ID.findall(tool(admin, "search_knowledge", query="test", order="recency")) == [recent, used]
    assert ID.findall(tool(admin, "search_knowledge", tags=["testing:süd"])) == [recent]
    assert not ID.findall(tool(admin, "search_knowledge", tags=["test"]))
    assert [one["id"] for one in admin.list("entries", tag="testing", order="recency")] == [recent, used]


def test_a_pack_is_made_and_read_from_approved_items_only(admin):
    item, local = admin.publish(RULE), proposed(admin, "Unreviewed words.")
    tool(admin, "make_pack", name="Set-up", ids=[item, local], fails=True)
    pack = ID.search(tool(admin, "make_pack", name="Set-up", query="pnpm"))[0]
    assert RULE in tool(admin, "read_pack", pack="set-up") and pack in tool(admin, "read_pack")


def test_the_content_hash_is_moltnets(admin, shared_data):
    for one in json.loads((shared_data / "interop/moltnet/entry-cid-vectors.json").read_text()):
        assert entry_cid(one["entryType"], one["title"], one["content"], one["tags"]) == one["cid"]
    item = proposed(admin, "I value tests.", title="Values", type="soul")
    assert admin.get(f"items/{item}/context")["content_hash"] == entry_cid(
        "soul", "Values", "I value tests.", []
    )
    assert Item.objects.get(id=item).type == "soul"


def test_a_proposal_reaches_the_queue_while_the_model_is_away_and_is_merged_later(admin, model):
    admin.publish(RULE)
    admin.patch("settings", {"daily_token_cap": 0})
    model.respond.judgement = "same"
    copy = proposed(admin, AGAIN)
    settle()
    assert not admin.queue() and not model.requests
    Item.objects.filter(id=copy).update(nominate_at=F("nominate_at") - PATIENCE)
    settle()
    assert len(admin.queue()) == 1
    admin.patch("settings", {"daily_token_cap": None})
    settle()
    assert not admin.queue()


def test_a_proposal_that_cannot_be_compared_says_so_holds_up_no_other_and_is_merged_later(admin, model):
    admin.publish(RULE)
    model.respond.judgement = "same"
    model.script = ["Bananas."] * 2
    texts = [AGAIN, "Packages are installed with pnpm."]
    first, second = ID.findall(tool(admin, "propose", items=[{"content": text} for text in texts]))
    settle()
    assert [admin.get(f"items/{item}")["status"] for item in (first, second)] == ["active", "archived"]
    assert "not been compared" in admin.page(f"knowledge/{first}")
    jobs.wake()
    settle()
    assert admin.get(f"items/{first}")["status"] == "archived"
    assert "not been compared" not in admin.page(f"knowledge/{first}")


def test_a_proposal_says_when_no_model_has_compared_it(admin, monkeypatch):
    monkeypatch.setattr("core.embedded.catalogue.is_fetched", lambda: False)
    admin.publish(RULE)
    proposed(admin, AGAIN)
    settle()
    assert "No model is set up" in admin.page("review")
