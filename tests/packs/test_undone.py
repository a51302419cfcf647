"""An approval that is undone takes the words out of everything that was made from them."""

import json
from types import SimpleNamespace

import pytest

from core import jobs
from packs.trials.models import Brief
from review.actions.undoing import undo
from review.models import Verdict

BRIEF = {"prompt": "How do you deploy?", "checks": [{"contains": "make"}]}


@pytest.fixture(params=["item", "revision"])
def undone(request, admin, teammate, model):
    """A pack, its successor, a dataset, a drafted brief and a trial, all made before the undoing."""
    model.respond = lambda request: {"questions": ["How?"]}
    kept, words = admin.publish("Squash before merging."), {"title": "Osprey", "content": "Deploy by osprey."}
    item = teammate.write(**words) if request.param == "item" else teammate.write("Deploy by hand.")
    admin.decide(teammate.nominate(item))
    if request.param == "revision":
        teammate.patch(f"items/{item}", words)
        admin.decide(admin.queue()[0]["id"])
    pack = admin.post("packs", {"name": "rules", "item_ids": [kept, item]})["id"]
    later = admin.post("packs", {"name": "rules", "item_ids": [kept], "supersedes": pack})["id"]
    dataset = admin.post("datasets")["id"]
    trial = admin.post("trials", {"pack_id": pack, "briefs": [BRIEF], "outside": True})["id"]
    Brief.objects.filter(id=admin.post("briefs", BRIEF | {"name": "Osprey", "item_id": item})["id"]).update(
        is_drafted=True
    )
    jobs.work()
    undo(admin.actor, Verdict.objects.latest("created_at").batch)
    return SimpleNamespace(pack=pack, later=later, dataset=dataset, trial=trial)


def test_a_reader_finds_its_words_nowhere(undone, reader):
    pack, later = undone.pack, undone.later
    routes = [
        *("packs", f"packs/{pack}", f"packs/{pack}/renderings", f"packs/{later}/diff", "briefs"),
        *(f"provenance/{pack}", f"packs/{later}/provenance"),
    ]
    shown = {route: json.dumps(reader.get(route)) for route in routes}
    shown |= {f"page {path}": reader.page(path) for path in (f"packs/{pack}", f"packs/{later}")}
    shown["dataset"] = reader.api.get(f"/api/v1/datasets/{undone.dataset}/export").content.decode()
    assert [where for where, text in shown.items() if "osprey" in text.lower()] == []
    assert "Squash" in shown["dataset"] and reader.get(f"provenance/{pack}")["broken"] == []


def test_it_is_handed_to_no_agent_until_it_is_approved_again(undone, admin, reviewer):
    assert [one["problem"] for one in admin.get(f"packs/{undone.pack}")["entries"]] == ["", "unapproved"]
    admin.post(f"packs/{undone.pack}/renderings", expect=409)
    admin.post("trials", {"pack_id": undone.later, "against": undone.pack, "briefs": [BRIEF]}, expect=409)
    claims = [reviewer.api.post(f"/api/v1/trials/{undone.trial}/claims") for _ in range(2)]
    assert sorted(one.status_code for one in claims) == [200, 409]
    admin.decide(admin.queue()[0]["id"])
    assert "osprey" in admin.post(f"packs/{undone.pack}/renderings")["markdown"]
