import hashlib
import uuid
from datetime import timedelta

import libipld
import pytest
from django.utils import timezone

from core.marks import DELIVERED
from packs.actions.packs import cite_pack, delete_expired_packs
from packs.models import Pack, Rendering

RULES = "Never deploy on Fridays.", "Run migrations only on staging first.", "Install packages with pnpm."


@pytest.fixture
def items(admin):
    return [
        admin.publish(rule, f"Rule {n}", tags=["ops" if n < 2 else "web"]) for n, rule in enumerate(RULES)
    ]


def make(person, item_ids, expect=None, **fields):
    body = {"name": "release", "description": "Use when releasing.", "item_ids": item_ids, **fields}
    return person.post("packs", body, expect)


def render(person, pack, expect=None):
    return person.post(f"packs/{pack['id']}/renderings", expect=expect)


def reword(admin, item, content):
    admin.patch(f"items/{item}", {"content": content})
    admin.decide(admin.queue()[0]["id"])


def days_pass(days):
    for pack in Pack.objects.exclude(expires_at=None):
        pack.expires_at -= timedelta(days=days)
        pack.save()
    delete_expired_packs()


def test_the_cid_follows_the_claims_and_their_order_alone(admin, items):
    pack = make(admin, items, expect=201)
    assert make(admin, items + items[:1], expect=200)["id"] == pack["id"]
    other = make(admin, items, expect=201, name="other", token_budget=50)
    assert other["cid"] == pack["cid"] != make(admin, items[::-1])["cid"]
    assert libipld.decode_cid(pack["cid"])["codec"] == 0x71
    assert len(admin.list("packs", cid=pack["cid"])) == 2
    reword(admin, items[0], "Never deploy after Thursday.")
    assert make(admin, items)["cid"] != pack["cid"]


def test_a_rendering_is_addressed_by_its_exact_bytes_and_never_changes(admin, reader, items):
    pack = make(admin, items)
    rendering = render(reader, pack, expect=201)
    markdown = rendering["markdown"]
    assert (
        libipld.decode_cid(rendering["cid"])["hash"]["digest"] == hashlib.sha256(markdown.encode()).digest()
    )
    assert DELIVERED in markdown
    assert sorted(RULES, key=markdown.index) == list(RULES)
    assert render(admin, pack, expect=200) == rendering
    assert reader.list("deliveries")[0]["rendering_cid"] == rendering["cid"]
    reword(admin, items[0], "Never deploy after Thursday.")
    assert admin.list(f"packs/{pack['id']}/renderings") == [rendering]


def test_a_pack_comes_from_a_query_or_tag_as_its_preview_showed(admin, items):
    preview = admin.post("packs/preview", {"tag": ["ops"], "token_budget": 45})
    assert [entry["level"] for entry in preview["entries"]] == ["full", "dropped"]
    assert admin.list("packs") == []
    pack = admin.post("packs", {"name": "ops", "tag": ["ops"], "token_budget": 45})
    assert (pack["cid"], render(admin, pack)["markdown"]) == (preview["cid"], preview["markdown"])
    assert admin.post("packs", {"name": "web", "query": "pnpm", "limit": 1})["item_ids"] == items[2:]
    assert admin.post("packs", {"name": "none", "query": "zzqx"}, expect=400)["code"] == "no_items"
    admin.post("packs", {"name": "neither"}, expect=400)


def test_only_this_projects_approved_active_items_go_in(admin, items, outsider):
    admin.patch(f"items/{items[0]}", {"status": "archived"})
    for refused in (admin.write("Unreviewed."), items[0], outsider.publish("Theirs."), str(uuid.uuid4())):
        assert make(admin, [items[1], refused], expect=400)["code"] == "item_not_approved"
    make(admin, [], expect=400)
    assert admin.list("packs") == []


def test_roles_and_projects_are_kept_apart(admin, items, teammate, reader, outsider):
    make(reader, items, expect=403)
    make(teammate, items, expect=403, catalog="pinned")
    own, others = make(teammate, items), make(admin, items[:1])
    teammate.patch(f"packs/{own['id']}", {"catalog": "pinned"}, expect=403)
    teammate.call("delete", f"packs/{others['id']}", expect=403)
    assert admin.patch(f"packs/{own['id']}", {"catalog": "pinned"})["expires_at"] is None
    teammate.patch(f"packs/{own['id']}", {"catalog": "on_demand"}, expect=403)
    assert make(teammate, items, catalog="one_off")["pinned"]
    admin.call("delete", f"packs/{own['id']}", expect=409)
    outsider.get(f"packs/{own['id']}", expect=404)
    render(outsider, own, expect=404)
    outsider.page(f"packs/{own['id']}", expect=404)
    assert outsider.list("packs") == []


def test_unpinned_packs_expire_after_a_week_unless_cited_and_items_stay(admin, items):
    for name in Pack.Catalog.values:
        render(admin, make(admin, items, name=name, catalog=name))
    cite_pack(Pack.objects.get(id=make(admin, items, name="cited")["id"]))
    days_pass(6)
    assert len(admin.list("packs")) == 4
    days_pass(1)
    assert sorted(Pack.objects.values_list("name", flat=True)) == ["cited", "pinned"]
    assert Rendering.objects.count() == 1
    assert len(admin.list("items", tier="team", status="active")) == 3
    pinned = admin.list("packs", catalog="pinned")[0]
    admin.patch(f"packs/{pinned['id']}", {"catalog": "on_demand"})
    assert Pack.objects.get(name="pinned").expires_at > timezone.now() + timedelta(days=6)


def test_an_outdated_pack_says_why_and_is_refreshed_instead_of_rendered(admin, items):
    pack = make(admin, items, catalog="pinned")
    assert admin.post(f"packs/{pack['id']}/refresh", expect=200)["id"] == pack["id"]
    replacement = admin.publish("Migrations run in CI.", "Replacement")
    admin.patch(f"items/{items[0]}", {"status": "archived"})
    admin.post(f"items/{replacement}/relations", {"kind": "supersedes", "item_id": items[1]})
    reword(admin, items[2], "Install packages with pnpm 10.")
    shown = admin.get(f"packs/{pack['id']}")
    assert [entry["problem"] for entry in shown["entries"]] == ["withdrawn", "superseded", "reworded"]
    assert render(admin, pack, expect=409)["code"] == "pack_outdated"
    assert "It cannot be installed" in admin.page(f"packs/{pack['id']}")
    assert "out of date" in admin.page("packs")
    successor = admin.post(f"packs/{pack['id']}/refresh", expect=201)
    assert admin.post(f"packs/{pack['id']}/refresh", expect=200)["id"] == successor["id"]
    assert (successor["item_ids"], successor["pinned"]) == ([replacement, items[2]], True)
    shown = admin.get(f"packs/{pack['id']}")
    assert (shown["superseded_by"], shown["pinned"]) == ([successor["id"]], False)
    assert "pnpm 10" in render(admin, successor)["markdown"]
    changes = admin.get(f"packs/{successor['id']}/diff")["changes"]
    assert [change["kind"] for change in changes] == ["added", "reworded", "removed", "removed"]
    assert "<del>Install packages with pnpm.</del>" in admin.page(f"packs/{successor['id']}")


def test_a_contributors_successor_leaves_the_pin_and_a_diff_names_only_what_moved(admin, items, teammate):
    pack = make(admin, items, catalog="pinned")
    successor = make(teammate, items[2:] + items[:2], supersedes=pack["id"])
    assert (successor["pinned"], admin.get(f"packs/{pack['id']}")["pinned"]) == (False, True)
    (change,) = admin.get(f"packs/{successor['id']}/diff")["changes"]
    assert (change["kind"], change["before"]["rank"], change["after"]["rank"]) == ("moved", 3, 1)
    admin.get(f"packs/{pack['id']}/diff", expect=400)


def test_a_purge_empties_the_renderings_that_held_the_item(admin, items):
    holding, other = make(admin, items), make(admin, items[1:])
    cid = render(admin, holding)["cid"]
    render(admin, other)
    admin.post(f"items/{items[0]}/purge")
    assert [(one["cid"], one["markdown"]) for one in admin.list(f"packs/{holding['id']}/renderings")] == [
        (cid, "")
    ]
    assert RULES[1] in admin.list(f"packs/{other['id']}/renderings")[0]["markdown"]
    assert "Fridays" not in admin.page(f"packs/{holding['id']}") + admin.page("served")


def test_the_catalog_takes_a_fixed_number_of_queries(admin, items, django_assert_max_num_queries):
    for number in range(10):
        make(admin, items, name=f"pack {number}")
    with django_assert_max_num_queries(4):
        assert len(admin.list("packs")) == 10


def test_the_builder_keeps_what_was_chosen_when_the_form_is_wrong(admin, items):
    form = {"chosen": " ".join(items), "save": "", "description": "Use it.", "catalog": "on_demand"}
    form["previewed"] = admin.post("packs/preview", {"item_ids": items})["version"]
    for wrong in ({"name": ""}, {"name": "release", "token_budget": "1"}):
        assert items[2] in admin.page("packs/new", form | wrong).partition('name="chosen"')[2][:200]
    assert admin.list("packs") == []
    assert "&lt;b&gt;" in admin.page("packs/new", form | {"name": "<b>"})
    assert admin.list("packs")[0]["item_ids"] == items
