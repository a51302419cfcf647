import threading

import pytest

from tests.fake_model import FakeModel
from tests.real_server import Server, eventually
from tests.scripted import Extractor, is_extraction


@pytest.mark.slow
def test_a_backfill_resumes_after_sigkill_and_pays_only_for_calls_that_were_under_way(tmp_path):
    extractor, killed = Extractor(), threading.Event()
    with FakeModel(extractor) as model, Server(tmp_path, model, GLEANWELL_WORKER_THREADS="1") as server:
        model.script = [extractor] * 3 + [lambda request: killed.wait(60) and {}]
        api = server.start().api(server.token("acme"))
        for number in range(8):
            messages = [{"role": "user", "content": f"Part {number}. Always use pnpm here."}]
            api.post(
                "conversations", json={"external_id": str(number), "messages": messages}
            ).raise_for_status()
        goal = api.post("goals", json={"name": "Rules", "instruction": "Keep rules."}).json()["id"]
        api.post(f"goals/{goal}/backfills", json={}).raise_for_status()
        eventually(lambda: len(model.requests) == 4)
        server.kill()
        killed.set()

        server.start()
        eventually(lambda: api.get(f"goals/{goal}/backfills").json()["results"][0]["status"] == "done")
        assert sum(map(is_extraction, model.requests)) == 8 + 1
        assert [item["evidence_count"] for item in api.get("items").json()["results"]] == [8]

        done = server.run("manage", "backfill", "--project", "acme", "--goal", "Rules", "--wait")
        assert "Done: 8 of 8 conversations, 0 new items, 0 tokens" in done.stdout
