import json

import pytest

from core.marks import DELIVERED
from packs.trials.models import Brief, Task, Trial
from tests.provenance.test_chain import broken, hops
from tests.trials.conftest import bench  # noqa: F401


@pytest.fixture
def scored(bench):  # noqa: F811
    bench.run()
    return Task.objects.filter(id=Task.objects.filter(side="with").earliest("position").id)


def test_a_score_leads_to_its_brief_and_through_its_result_to_the_claims(scored, reader, outsider):
    task = scored.get()
    chain = reader.get(f"provenance/{task.id}")
    steps = {(edge["source"].partition(":")[0], edge["target"].partition(":")[0]) for edge in chain["edges"]}
    assert steps == {
        *[("result", "score"), ("score", "output"), ("output", "brief")],
        *[("result", "rendering"), ("rendering", "pack"), ("pack", "claim"), ("claim", "verdict")],
    }
    assert chain["root_id"] == f"score:{task.id}" and {hop["state"] for hop in chain["hops"]} == {"sound"}
    assert [hop["label"] for hop in hops(reader, task.id, "score")] == ["1.00, with the pack"]
    assert "12 scores" in reader.page(f"provenance/{task.trial_id}")
    assert reader.get(f"provenance/{task.trial.cid}")["root_id"] == f"result:{task.trial_id}"
    assert chain["source"] == DELIVERED
    outsider.get(f"provenance/{task.id}", 404)


DAMAGE = {
    "result's signature": lambda task: Trial.objects.update(signature=task.get().signature),
    "result's verdict": lambda task: Trial.objects.update(verdict="fail"),
    "score's value": lambda task: task.update(score=0.5),
    "output's text": lambda task: task.update(output="Something else."),
    "output's signature": lambda task: task.update(signature=Trial.objects.get().signature),
    "brief's prompt": lambda task: Brief.objects.filter(tasks__in=task).update(prompt="Say pnpm."),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_verification_names_the_damaged_hop_from_the_score_and_from_the_pack(scored, reader, damage):
    DAMAGE[damage](scored)
    task = scored.get()
    assert (
        broken(reader, task.id) == broken(reader, task.trial.rendering.pack_id) == [damage.partition("'")[0]]
    )


def test_a_private_brief_is_closed(scored, reviewer, teammate):
    Brief.objects.update(is_private=True, owner=teammate.actor.user, name="The falcon account")
    trial = scored.get().trial_id
    assert "falcon" not in json.dumps(reviewer.get(f"provenance/{trial}"))
    assert {hop["label"] for hop in hops(teammate, trial, "brief")} == {"The falcon account"}
