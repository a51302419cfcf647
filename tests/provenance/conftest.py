from types import SimpleNamespace

import pytest

from tests.knowledge import approved
from tests.people import settle


@pytest.fixture
def made(admin, teammate, model):
    """A rendered pack of an extracted item and a written one."""
    admin.start_extracting()
    turns = "Add the falcon picker.", "I ran npm install.", "No, always use pnpm here.", "Redone."
    conversation = teammate.say(*turns)
    settle()
    item = teammate.list("items")[0]["id"]
    admin.decide(teammate.nominate(item), basis="A reviewer's aside.")
    written = approved(teammate, admin, "Never deploy on Fridays.", title="Deploys", tags=["ops"])
    pack = admin.post("packs", {"name": "rules", "item_ids": [item, written]})
    rendering = admin.post(f"packs/{pack['id']}/renderings")
    return SimpleNamespace(
        turns=turns, conversation=conversation, item=item, written=written, pack=pack, rendering=rendering
    )
