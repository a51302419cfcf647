from types import SimpleNamespace

import pytest

from core import jobs

TOOLS = ["pnpm", "ruff", "pytest", "podman", "sqlite", "caddy"]


@pytest.fixture
def bench(admin, model):
    """A pack of six rules, and a brief on each. The fake model answers with whatever its pack says."""

    def pack_of(*statements, name="rules", **fields):
        items = [admin.publish(statement, statement[:20]) for statement in statements]
        return admin.post("packs", {"name": name, "item_ids": items, **fields})

    def start(pack=None, by=admin, **options):
        return by.post("trials", {"pack_id": (pack or made)["id"], **options})

    def finish(trial):
        jobs.work()
        return admin.get(f"trials/{trial['id']}")

    rules = [f"Do job {number} with {tool}." for number, tool in enumerate(TOOLS)]
    made = pack_of(*rules)
    briefs = [
        admin.post(
            "briefs", {"prompt": f"How is job {n} done?", "checks": [{"contains": tool}], "rubric": [rule]}
        )
        for n, (tool, rule) in enumerate(zip(TOOLS, rules, strict=True))
    ]
    return SimpleNamespace(
        pack=made,
        rules=rules,
        briefs=briefs,
        pack_of=pack_of,
        start=start,
        finish=finish,
        run=lambda *pack, **options: finish(start(*pack, **options)),
        tasks=lambda trial, by=admin: by.list(f"trials/{trial['id']}/tasks"),
    )
