import base64
import hashlib
import json
from datetime import UTC, datetime

import base58
import pytest
from django.utils import timezone
from nacl.signing import SigningKey

from packs.trials.models import Task
from tests.real_server import eventually

TOOLS = ["pnpm", "ruff", "pytest", "podman", "sqlite"]


class Agent:
    """Written from the manual, with none of Gleanwell's code."""

    def __init__(self, seed=1):
        self.key = SigningKey(bytes([seed]) * 32)
        self.address = f"amp:key:{base58.b58encode(bytes(self.key.verify_key)).decode()}"

    def reply(self, task, output, **changes):
        cid = base64.b32encode(bytes([1, 0x55, 0x12, 32]) + hashlib.sha256(output.encode()).digest())
        body = {
            "spec": "gleanwell/v1",
            "author": self.address,
            "task_id": task["id"],
            "input_cid": task["input_cid"],
            "output_cid": f"b{cid.decode().lower().rstrip('=')}",
            "model": "my-agent",
            "tokens": None,
            "issued_at": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}.000Z",
            **changes,
        }
        tag = b"gleanwell/v1/trial_output"
        message = (
            len(tag).to_bytes(2, "big")
            + tag
            + json.dumps(body, sort_keys=True, separators=(",", ":")).encode()
        )
        signature = base64.b64encode(self.key.sign(message).signature).decode()
        return {"lease": task["lease"], "output": output, "signed": {"body": body, "signature": signature}}


@pytest.fixture
def tools(checkout):
    """A pack on the real server, and a file of briefs for it as Windows saves one."""
    pack = checkout.post("packs", name="tools", item_ids=[checkout.publish(f"Use {', '.join(TOOLS)}.")])
    briefs = "".join(
        f"- prompt: Job {n}?\r\n  checks:\r\n  - contains: {tool}\r\n" for n, tool in enumerate(TOOLS)
    )
    (checkout.root / "briefs.yaml").write_text(briefs, encoding="utf-8-sig", newline="")
    return pack["id"]


@pytest.mark.slow
def test_the_exit_status_tells_pass_fail_and_error_apart(checkout, tools):
    def test(pack, *options):
        return checkout.run("packs", "test", pack, *options)

    assert "5 briefs, 10 tasks" in test(tools, "--briefs", "briefs.yaml", "--dry-run").out
    assert checkout.get("trials") == []
    passed = test(tools, "--briefs", "briefs.yaml")
    assert passed.code == 0 and "+100.0 points" in passed.out and "PASS" in passed.out
    assert (test(tools).code, test(tools, "--briefs", "none.yaml").code, test(tools, "--compare").code) == (
        2,
        2,
        2,
    )
    assert checkout.run("briefs", "add", "briefs.yaml").code == 0
    other = checkout.post("packs", name="tools", item_ids=[checkout.publish("Use yarn.")], supersedes=tools)
    failed = test(other["id"], "--compare", "--json")
    assert failed.code == 1 and json.loads(failed.out)["result"]["body"]["against_predecessor"]["worse"] == 5
    checkout.run("briefs", "archive", checkout.get("briefs")[0]["id"])
    too_few = test(tools)
    assert too_few.code == 2 and "NO VERDICT" in too_few.out
    assert len(checkout.run("trials", "list", "--pack", tools).out.splitlines()) == 2


def test_an_outside_agent_answers_a_whole_trial_with_its_own_key(checkout, server, tools):
    waiting = checkout.run("packs", "test", tools, "--briefs", "briefs.yaml", "--outside", "--timeout", 0)
    assert waiting.code == 2 and "Still running" in waiting.err
    [trial], agent = checkout.get("trials"), Agent()
    api = server.api(server.token(checkout.project, "teammate", "contributor"))
    api.post("keys", json={"address": agent.address, "agent": "runner"}).raise_for_status()
    while (claimed := api.post(f"trials/{trial['id']}/claims")).status_code == 200:
        task = claimed.json()
        reply = agent.reply(task, task["knowledge"] or "No idea, désolé.\r\n")
        for _ in range(2):
            api.post(f"tasks/{task['id']}/output", json=reply).raise_for_status()
    eventually(lambda: checkout.get("trials")[0]["status"] == "done")
    shown = checkout.run("trials", "show", trial["id"], "--json")
    assert (shown.code, json.loads(shown.out)["result"]["body"]["models"]) == (0, ["my-agent"])
    tasks = checkout.get(f"trials/{trial['id']}/tasks")
    assert {task["signed"]["body"]["author"] for task in tasks} == {agent.address}


def test_an_output_is_taken_only_from_the_holder_and_only_as_signed(admin, teammate, bench):
    agent, trial = Agent(), bench.start(outside=True)
    teammate.post("keys", {"address": agent.address})
    task = teammate.post(f"trials/{trial['id']}/claims")
    assert not any(rule in json.dumps(task | {"knowledge": ""}) for rule in bench.rules)
    good, path = agent.reply(task, "Use pnpm."), f"tasks/{task['id']}/output"
    forged = {**good["signed"], "body": {**good["signed"]["body"], "tokens": 1}}
    for reply, status, code in [
        ({**good, "output": "Use npm."}, 400, "wrong_task"),
        (agent.reply(task, "Use pnpm.", task_id=trial["id"]), 400, "wrong_task"),
        ({**good, "signed": forged}, 400, "bad_signature"),
        (Agent(2).reply(task, "Use pnpm."), 403, "unknown_key"),
        (agent.reply(task, "Use ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"), 400, "holds_secret"),
    ]:
        assert teammate.post(path, reply, expect=status)["code"] == code
    assert admin.post(path, good, expect=409)["code"] == "lease_lost"
    assert teammate.post(path, good)["status"] == "answered"
    assert teammate.post(path, agent.reply(task, "Better."), expect=409)["code"] == "task_closed"


def test_a_lease_that_runs_out_frees_the_task_and_an_agents_failure_is_no_score(admin, teammate, bench):
    trial = bench.start(outside=True, brief_ids=[bench.briefs[0]["id"]])
    claims = f"trials/{trial['id']}/claims"
    first, second = teammate.post(claims), teammate.post(claims)
    admin.post(claims, expect=204)
    Task.objects.update(lease_until=timezone.now())
    teammate.post(f"tasks/{second['id']}/lease", {"lease": second["lease"]})
    taken = admin.post(claims)
    assert taken["id"] == first["id"]
    teammate.post(f"tasks/{first['id']}/error", {"lease": first["lease"], "reason": "Late."}, expect=409)
    for person, task in ((admin, taken), (teammate, second)):
        assert (
            person.post(f"tasks/{task['id']}/error", {"lease": task["lease"], "reason": "Down."})["score"]
            is None
        )
    assert (bench.finish(trial)["status"], bench.finish(trial)["verdict"]) == ("done", "")
    admin.post(f"trials/{trial['id']}/retry")
    assert admin.post(claims)
    assert admin.post(f"trials/{bench.start()['id']}/claims", expect=409)["code"] == "not_outside"


def test_briefs_are_drafted_and_shared_from_the_command_line(checkout):
    checkout.api.patch("settings", json={"auto_extract": True})
    checkout.post("goals", name="Rules", instruction="Keep rules.")
    turns = [("user", "Add a picker."), ("assistant", "Done."), ("user", "No. Always install with pnpm.")]
    checkout.post(
        "conversations", external_id="c", messages=[{"role": who, "content": text} for who, text in turns]
    )
    [item] = eventually(lambda: checkout.get("items"))
    pack = checkout.post(
        "packs", name="tools", item_ids=[checkout.approve(item["id"]), checkout.publish("Be kind.")]
    )
    drafted = checkout.run("briefs", "draft", pack["id"])
    assert drafted.code == 0 and "(private)\n    Add a picker." in drafted.out and "Be kind." in drafted.err
    checkout.run("briefs", "share", checkout.get("briefs")[0]["id"])
    assert "(private)" not in checkout.run("briefs", "list").out
