"""Every job that calls a model, on every provider."""

import pytest

from core import jobs
from gleanwell.monitoring.doctor import models as doctor
from tests.knowledge import make_administrator
from tests.people import settle
from tests.providers.imitation import GENERAL, Imitation
from tests.providers.table import PROVIDERS

RULE, AGAIN = "Always install with pnpm.", "Always run installs with pnpm."
CHATTER = " ".join(f"Step {number} of the build went through." for number in range(650))


@pytest.mark.parametrize("name", PROVIDERS)
def test_every_job_is_done(admin, model, name):
    provider = PROVIDERS[name]
    model.respond = imitation = Imitation(provider)
    admin.start_extracting()
    admin.say("Add a date picker.", "I ran npm install.", f"No. {RULE}")
    settle()
    admin.say(f"{AGAIN} {CHATTER}")
    settle()
    assert [run["status"] for run in admin.list("runs")] == ["produced"] * 2
    [item] = admin.list("items")
    assert item["evidence_count"] == 2

    admin.decide(admin.queue()[0]["id"])
    pack = admin.post("packs", {"name": "rules", "item_ids": [item["id"]]})
    dataset = admin.post("datasets", {"questions_per_item": 1})
    admin.post("drafts", {"item_ids": [item["id"]]})
    promotion = admin.nominate(item["id"], "commons")
    jobs.work()
    trial = admin.post("trials", {"pack_id": pack["id"]})
    jobs.work()
    assert admin.get(f"datasets/{dataset['id']}")["status"] == "done"
    assert GENERAL["content"] in str(admin.get(f"promotions/{promotion}"))
    assert admin.get(f"trials/{trial['id']}")["result"]["body"]["gain"]["difference"] == 1000

    # What was learned about the endpoint is remembered.
    assert imitation.cut_offs == bool(provider.thinking)
    assert not any(applies(model.requests[-1]) for applies, _ in provider.refuses)
    assert model.prompts[-1] != model.prompts[-2] or provider.counts_allowance
    if not provider.cut_off:
        assert admin.get("settings")["tokens_spent_today"] == imitation.tokens_billed

    make_administrator(admin)
    assert "The model default answered" in admin.page("settings/models/default", {})
    assert doctor.chat("default").status == "ok"
