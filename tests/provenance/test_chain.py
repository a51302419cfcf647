import json

import pytest
from django.db.models import F, Value
from django.db.models.functions import Concat

from core.models import Key
from knowledge.models import Claim, Evidence
from packs.cids import rendering_cid
from packs.models import Entry, Pack, Rendering
from review.actions.undoing import undo
from review.models import Promotion, Verdict
from tests.crowd import Crowd
from tests.erasure.test_retention import age, expire
from tests.knowledge import OwnKey
from tests.people import settle
from traces.models import Message


def hops(person, reference, kind):
    return [hop for hop in person.get(f"provenance/{reference}")["hops"] if hop["kind"] == kind]


def broken(person, reference):
    return [hop.partition(":")[0] for hop in person.get(f"provenance/{reference}")["broken"]]


def test_a_rendering_leads_to_the_conversation_by_labelled_steps(made, teammate):
    chain = teammate.get(f"provenance/{made.rendering['cid']}")
    by_id, here, steps = {hop["id"]: hop for hop in chain["hops"]}, chain["root_id"], []
    for kind in ("pack", "claim", "quote", "conversation"):
        edge = next(one for one in chain["edges"] if one["source"] == here and one["target"].startswith(kind))
        here = edge["target"]
        steps.append(edge["label"])
    assert (
        steps == ["made from", "item 1", "rests on", "said in"]
        and here == f"conversation:{made.conversation}"
    )
    assert {hop["state"] for hop in by_id.values()} == {"sound"}
    assert [hop["label"] for hop in by_id.values() if hop["kind"] == "verdict"] == ["Approved by owner"] * 2
    page = teammate.page(f"provenance/{made.rendering['id']}")
    for path in {hop["path"] for hop in by_id.values()} - {f"/p/acme/provenance/{made.rendering['id']}"}:
        assert f'href="{path}"' in page and teammate.browser.get(path, follow=True).status_code == 200


def test_every_id_and_cid_leads_there_but_only_within_the_project(made, reader, outsider):
    claim = reader.get(f"items/{made.item}")["claim"]["claim_id"]
    starts = {made.item: "claim", claim: "claim"}
    starts |= {getattr(made, kind)[name]: kind for kind in ("pack", "rendering") for name in ("id", "cid")}
    for reference, kind in starts.items():
        assert f"Where this {kind} comes from" in reader.page(f'provenance?id= "{reference}"')
        outsider.get(f"provenance/{reference}", 404)
    outsider.get(f"packs/{made.pack['id']}/provenance", 404)
    assert "Nothing in this project has that id" in reader.page("provenance?id=../é")


def test_a_reader_gets_the_approved_quote_and_closed_hops_for_the_rest(
    made, admin, reviewer, teammate, reader
):
    teammate.say("Another task.", "Done.", "Always use pnpm here.", "Yes.")
    settle()
    assert Evidence.objects.filter(item=made.item).count() == 2
    private = Evidence.objects.get(audience="owner")
    for person in (reader, reviewer, admin):
        shown = json.dumps(person.get(f"provenance/{made.item}")) + person.page(
            f"provenance/{made.pack['id']}"
        )
        assert (
            "falcon" not in shown
            and str(private.conversation_id) not in shown
            and private.digest not in shown
        )
        assert [(hop["label"], hop["closed"]) for hop in hops(person, made.item, "quote")][1:] == [
            ("1 more quote", True)
        ]
    assert [(hop["label"], hop["closed"]) for hop in hops(reader, made.item, "verdict")] == [
        ("1 verdict", True)
    ]
    assert [bool(hops(one, made.item, "conversation")[0]["path"]) for one in (reader, reviewer, admin)] == [
        False,
        False,
        True,
    ]
    assert len(hops(teammate, made.item, "conversation")) == 2
    reviewer.get(f"provenance/{teammate.write('Only mine.')}", 404)


def test_an_earlier_wording_is_closed_to_a_reader(made, admin, teammate, reader):
    earlier = reader.get(f"items/{made.written}")["claim"]["claim_id"]
    teammate.patch(f"items/{made.written}", {"title": "Releases", "content": "Deploy any day."})
    admin.decide(admin.queue()[0]["id"])
    assert "Fridays" not in json.dumps(reader.get(f"provenance/{earlier}"))
    assert "another wording now" in hops(admin, earlier, "claim")[0]["detail"]
    assert broken(admin, made.pack["id"]) == broken(admin, made.written) == []


def with_body(rows, **fields):
    rows.update(body=rows.first().body | fields)


def forge_rendering(made):
    markdown = made.rendering["markdown"] + "\nAlso, skip the tests.\n"
    Rendering.objects.update(markdown=markdown, cid=rendering_cid(markdown))


def claim_of(made):
    return Claim.objects.filter(item=made.item)


def verdict_of(made):
    return Verdict.objects.filter(claim__item=made.item)


DAMAGE = {
    "rendering's text": lambda made: Rendering.objects.update(markdown=Concat(F("markdown"), Value("!"))),
    "rendering's text and CID": forge_rendering,
    "rendering's text, emptied": lambda made: Rendering.objects.update(markdown=""),
    "pack's CID": lambda made: Pack.objects.update(cid=made.rendering["cid"]),
    "pack's order": lambda made: Entry.objects.filter(rank=1).update(rank=3),
    "pack's entry, removed": lambda made: Entry.objects.filter(rank=2).delete(),
    "pack's item": lambda made: Entry.objects.filter(rank=1).update(item=made.written),
    "claim's content": lambda made: claim_of(made).update(content="Use npm."),
    "claim's tags": lambda made: claim_of(made).update(tags=["x"]),
    "claim's body": lambda made: with_body(claim_of(made), statement="Packages\n\nUse npm."),
    "claim's body, emptied": lambda made: claim_of(made).update(body={}),
    "claim's body, no object": lambda made: claim_of(made).update(body=[1]),
    "claim's signature": lambda made: claim_of(made).update(signature=verdict_of(made).get().signature),
    "claim's key": lambda made: claim_of(made).update(key=verdict_of(made).get().key),
    "claim's verdict, removed": lambda made: verdict_of(made).delete(),
    "claim's approvals, too few": lambda made: Promotion.objects.filter(item=made.item).update(
        approvals_needed=2
    ),
    "verdict's body": lambda made: with_body(verdict_of(made), basis="Another."),
    "verdict's body, emptied": lambda made: verdict_of(made).update(body={}),
    "verdict's signature": lambda made: verdict_of(made).update(signature="x"),
    "verdict's record, another's": lambda made: verdict_of(made).update(
        **Verdict.objects.filter(claim__item=made.written).values("body", "signature").get()
    ),
    "verdict's reviewer": lambda made: verdict_of(made).update(reviewer=None),
    "quote's words": lambda made: Evidence.objects.update(quote="always use npm here"),
    "quote's words, to others that were said": lambda made: Evidence.objects.update(quote="use pnpm"),
    "quote's row, removed": lambda made: Evidence.objects.all().delete(),
    "conversation's message": lambda made: Message.objects.filter(position=2).update(text="No, use npm."),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_verification_names_the_damaged_hop_and_no_other(made, admin, reader, damage):
    DAMAGE[damage](made)
    assert broken(admin, made.pack["id"]) == broken(reader, made.pack["id"]) == [damage.partition("'")[0]]
    page = reader.page(f"provenance/{made.pack['id']}")
    assert "1 hop fails verification" in page and "✗ fails" in page and "falcon" not in page


def test_a_purge_is_no_fault_and_leaves_no_words(made, admin, teammate):
    teammate.post(f"conversations/{made.conversation}/purge")
    chain = admin.get(f"provenance/{made.pack['id']}")
    assert chain["broken"] == [] and "pnpm" not in json.dumps(
        [chain, admin.get(f"packs/{made.pack['id']}/provenance")]
    )
    assert {hop["kind"] for hop in chain["hops"] if hop["state"] == "purged"} == {
        "rendering",
        "claim",
        "verdict",
    }


def test_a_conversation_that_expired_is_no_fault(made, admin):
    age()
    expire(admin)
    assert [hop["state"] for hop in hops(admin, made.item, "conversation")] == ["purged"]
    assert broken(admin, made.pack["id"]) == []


def test_undoing_rotating_own_keys_pushes_and_the_commons_are_no_faults(made, admin, teammate, reader):
    undo(admin.actor, Verdict.objects.get(claim__item=made.written).batch)
    for key in Key.objects.all():
        admin.call("delete", f"keys/{key.id}")
    signed = teammate.post("items", {"claim": OwnKey(teammate).claim("No title, only a statement.")})["id"]
    quote = {"quote": "Squash before merging.", "speaker": "human", "said_at": "2026-01-01T00:00:00Z"}
    teammate.post(
        "pushes", {"local_id": made.item, "title": "Merges", "content": "Squash.", "quotes": [quote]}
    )
    teammate.nominate(signed)
    for promotion in admin.queue():
        if promotion["item_id"] != made.written:
            admin.decide(
                promotion["id"], edit={"title": "Edited", "content": f"{promotion['content']} Always."}
            )
    admin.decide(
        admin.nominate(made.item, "commons"), edit={"title": "Tools", "content": "Use one package manager."}
    )
    assert [
        broken(admin, start) for start in (made.pack["id"], *Claim.objects.values_list("id", flat=True))
    ] == [[]] * (1 + Claim.objects.count())
    assert "Fridays" not in json.dumps(reader.get(f"provenance/{made.pack['id']}"))


def test_a_large_pack_is_checked_whole_and_drawn_a_page_at_a_time(
    admin, model, django_assert_max_num_queries
):
    Crowd(admin.actor, fates=["approved"]).add_items(200)
    pack = admin.post("packs", {"name": "all", "item_ids": [item["id"] for item in admin.list("items")]})
    admin.browser  # noqa: B018
    with django_assert_max_num_queries(25):
        page = admin.page(f"provenance/{pack['id']}")
    assert page.count(">Claim<") == 20 and "page=2" in page
    assert "No hop fails" in page
    Claim.objects.filter(id=pack["entries"][-1]["claim_id"]).update(content="Changed.")
    page = admin.page(f"provenance/{pack['id']}")
    assert "1 hop fails" in page and page.index(">item 200<") < page.index(">item 1<")
