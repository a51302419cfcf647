import json
import os
import subprocess

import pytest

from core.marks import DELIVERED
from core.text import tokens_in
from gleanwell.cli.client import Client
from gleanwell.hooks.agents import AGENTS
from tests.real_server import eventually, free_port

FOLDER = ".gleanwell/knowledge"


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def replies(monkeypatch):
    request, seen = Client.request, []
    monkeypatch.setattr(
        Client, "request", lambda *given, **named: seen.append(request(*given, **named)) or seen[-1]
    )
    return seen


def test_only_changes_travel_and_the_result_equals_a_fresh_pull(checkout, replies):
    ids = [checkout.publish(f"Rule number {number}.") for number in range(4)]
    checkout.run("knowledge", "pull")
    checkout.run("knowledge", "pull")
    assert [reply.status_code for reply in replies] == [200, 304]
    checkout.withdraw(ids[0])
    checkout.post(f"items/{ids[1]}/purge")
    checkout.api.patch(f"items/{ids[2]}", json={"title": "Renamed"})
    checkout.post(
        f"promotions/{checkout.get('promotions', status='pending')[0]['id']}/verdicts", verdict="approve"
    )
    private = checkout.write("Unreviewed.")
    checkout.withdraw(private)
    added = checkout.publish("A new rule.")
    checkout.run("knowledge", "pull")
    (delta,) = [reply.json() for reply in replies[2:]]
    assert ({item["id"] for item in delta["items"]}, set(delta["withdrawn"])) == (
        {ids[2], added},
        set(ids[:2]),
    )
    checkout.run("knowledge", "pull", "--dir", "fresh")
    assert files(checkout.root / FOLDER) == files(checkout.root / "fresh")
    assert checkout.run("knowledge", "verify").code == 0


def test_changes_that_do_not_add_up_are_followed_by_a_whole_snapshot(checkout, replies):
    checkout.publish("First.")
    checkout.run("knowledge", "pull")
    checkout.publish("Missed, as the folder believes it is further on.")
    (state,) = (path for path in (checkout.root.parent / "home" / "pulls").iterdir() if not path.suffix)
    state.write_text(f"{state.read_text().split()[0]} {checkout.api.get('snapshot').headers['ETag']}")
    checkout.publish("Third.")
    assert "holds 3 items" in checkout.run("knowledge", "pull").out
    assert ["withdrawn" in reply.json() for reply in replies] == [False, True, False]


def test_own_unreviewed_items_come_only_when_asked_and_stay_out_of_git(checkout, server):
    own = checkout.write("My zebra hunch.")
    with server.api(server.token(checkout.project, "teammate", "contributor")) as teammate:
        teammate.post("items", json={"title": "Theirs", "content": "Their zebra hunch."})
    checkout.run("knowledge", "pull", "--include-local")
    assert checkout.run("knowledge", "pull", "--check", "--include-local").code == 0
    assert b"local" not in subprocess.check_output(["git", "status", "--porcelain", "-uall"])
    (hit,) = json.loads(checkout.run("knowledge", "find", "zebra", "--format", "json").out)
    assert (hit["id"], hit["approved"]) == (own, False)
    assert "(unreviewed)" in checkout.run("knowledge", "find", own).out
    checkout.run("knowledge", "pull")
    assert not (checkout.root / FOLDER / "local").exists()
    checkout.run("knowledge", "pull", "--include-local")
    (path,) = (checkout.root / FOLDER / "local").glob("my-zebra*")
    path.write_text("Edited.")
    assert "was edited here" in checkout.run("knowledge", "pull").err
    assert path.read_text() == "Edited."


def test_find_filters_and_boosts_as_the_server_does(checkout):
    checkout.publish("Timeouts are in seconds.", tags=["style"])
    billing = checkout.publish(
        "The vendor decides about our timeouts.", refs=["src/billing"], tags=["pay:card"]
    )
    checkout.run("knowledge", "pull")

    def found(*options):
        return [
            hit["id"]
            for hit in json.loads(
                checkout.run("knowledge", "find", "timeouts", "--format", "json", *options).out
            )
        ]

    assert found("--tag", "pay", "--type", "semantic", "--tier", "team") == [billing]
    assert found("--file", "src/billing/tax.py")[0] == billing != found()[0]


def test_into_changes_one_block_of_a_linked_crlf_file_within_its_budget(checkout):
    ids = [
        checkout.publish(f"Rule {n}.\n<!-- gleanwell:end -->\n" + "Not on Fridays. " * 9, title=f"R{n}")
        for n in range(6)
    ]
    agents, link = checkout.root / "AGENTS.md", checkout.root / "CLAUDE.md"
    before, after = b"\xef\xbb\xbf# Mine\r\ncaf\xe9\r\n", b"\r\nWritten later."
    agents.write_bytes(before)
    agents.chmod(0o640)
    link.symlink_to("AGENTS.md")
    pull = "knowledge", "pull", "--into", "CLAUDE.md", "--into", "AGENTS.md", "--budget", 300
    checkout.run(*pull)
    block = agents.read_bytes().removeprefix(before)
    assert tokens_in(block.decode().replace("\r", "").strip()) <= 300
    assert (block.count(b"gleanwell:begin"), block.count(b"\n")) == (1, block.count(b"\r\n"))
    assert all(text in block for text in (b"Rule 0.", DELIVERED.encode()))
    agents.write_bytes(before + block + after)
    stamp = agents.stat().st_mtime_ns
    assert checkout.run(*pull).code == checkout.run(*pull, "--check").code == 0
    checkout.withdraw(ids[0])
    assert "Out of date: CLAUDE.md" in checkout.run(*pull, "--check").out
    assert agents.stat().st_mtime_ns == stamp
    checkout.run(*pull)
    content = agents.read_bytes()
    assert (content.startswith(before), content.endswith(after), b"Rule 0." in content) == (True, True, False)
    assert (link.is_symlink(), agents.stat().st_mode & 0o777) == (True, 0o640)
    assert len(checkout.get("deliveries", channel="instructions")) == 2


def test_into_leaves_an_edited_or_damaged_block_alone(checkout):
    checkout.publish("Use pnpm.")
    path = checkout.root / ".cursor" / "rules" / "gleanwell.mdc"
    checkout.run("knowledge", "pull", "--into", path)
    rule = path.read_bytes()
    assert rule.startswith(b"---\ndescription:")
    edited, unended = rule.replace(b"pnpm", b"yarn"), rule.replace(b"<!-- gleanwell:end -->", b"Mine.")
    for spoiled in (edited, unended, rule + rule, rule.decode().encode("utf-16")):
        path.write_bytes(spoiled)
        done = checkout.run("knowledge", "pull", "--into", path)
        assert (done.code, "left alone" in done.err, path.read_bytes()) == (1, True, spoiled)


def fire(checkout, agent, event, environment=None, **fields):
    """The hook's answer to an event, from the command in the agent's settings."""
    settings = json.loads((checkout.root / AGENTS[agent].settings).read_bytes())
    done = subprocess.run(
        settings["hooks"][event][0]["hooks"][0]["command"],
        shell=True,
        input=json.dumps({"hook_event_name": event, **fields}),
        env=os.environ | (environment or {}),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0
    return json.loads(done.stdout).get("hookSpecificOutput", {}).get("additionalContext", "")


def test_the_hook_refreshes_the_folder_offers_once_and_reports_the_conversation(checkout):
    item = checkout.publish("Never commit with --no-verify.")
    checkout.publish("Invoices are in euros.")
    checkout.run("connect", "claude-code")
    fire(checkout, "claude-code", "SessionStart", session_id="s1")
    eventually((checkout.root / FOLDER / "INDEX.md").exists)
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=checkout.root) == b""
    prompt = {"session_id": "s1", "prompt": "Commit this with --no-verify"}
    offer = fire(checkout, "claude-code", "UserPromptSubmit", **prompt)
    assert (DELIVERED in offer, "Never commit with" in offer, "euros" in offer) == (True, True, False)
    assert fire(checkout, "claude-code", "UserPromptSubmit", **prompt) == ""
    assert fire(checkout, "claude-code", "UserPromptSubmit", session_id="s2", prompt="feed a giraffe") == ""
    assert fire(checkout, "claude-code", "UserPromptSubmit") == ""
    checkout.run("knowledge", "find", "euros")
    messages = [{"role": "user", "content": prompt["prompt"]}, {"role": "user", "content": offer}]
    conversation = checkout.post("conversations", external_id="s1", messages=messages)["id"]
    assert [one["speaker"] for one in checkout.get(f"conversations/{conversation}/messages")] == [
        "human",
        "system",
    ]
    fire(checkout, "claude-code", "Stop", session_id="s1")
    (delivery,) = eventually(lambda: checkout.get("deliveries", conversation=conversation))
    assert (delivery["channel"], [one["item_id"] for one in delivery["items"]]) == ("hook", [item])
    assert eventually(lambda: checkout.get("deliveries", channel="find"))
    checkout.run("disconnect")
    assert not (checkout.root / ".claude").exists()


def test_with_the_server_down_the_hook_offers_approved_items_from_the_folder(checkout):
    checkout.publish("Never commit with --no-verify.")
    checkout.write("Unreviewed: --no-verify is fine.")
    checkout.run("knowledge", "pull", "--include-local")
    checkout.run("connect", "gemini", "--deliver")
    down = {"GLEANWELL_URL": f"http://127.0.0.1:{free_port()}"}
    offer = fire(checkout, "gemini", "BeforeAgent", down, session_id="s1", prompt="use --no-verify")
    assert ("Never commit with" in offer, "Unreviewed" in offer) == (True, False)
    checkout.run("connect", "gemini", "--no-deliver")
    assert fire(checkout, "gemini", "BeforeAgent", session_id="s2", prompt="use --no-verify") == ""
    checkout.run("disconnect")
