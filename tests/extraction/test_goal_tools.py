import json

import pytest

from tests.people import settle
from tests.real_server import eventually

PNPM = "Always use pnpm in this repository."
LUNCH = "Never mind, I am off to lunch."


def test_a_dry_run_shows_its_work_and_leaves_no_trace(admin, model):
    goal = admin.add_goal()
    conversation = admin.say(PNPM)
    body = {"conversation_ids": [conversation], "instruction": "Keep tooling rules."}
    started = admin.post(f"goals/{goal}/dry-runs", body, 202)
    settle()
    [run] = admin.get(f"dry-runs/{started['id']}")["runs"]
    assert run["log"]["found"][0]["quote"] == run["log"]["read"][0]["text"] == PNPM
    assert "Keep tooling rules." in model.prompts[0]
    assert admin.list("items") == [] and admin.post(f"goals/{goal}/estimates")["unread"] == 1
    assert admin.get("settings")["tokens_spent_today"] == 120


def test_a_dry_run_opens_no_private_conversation(admin, reviewer, teammate, model):
    path = f"goals/{admin.add_goal()}/dry-runs"
    body = {"conversation_ids": [teammate.say(PNPM)]}
    reviewer.post(path, body, 404)
    reviewer.get(f"dry-runs/{admin.post(path, body)['id']}", expect=404)


@pytest.mark.slow
def test_eval_scores_against_labels_and_against_verdicts(server, tmp_path):
    token = server.token("evaluated")
    api = server.api(token)
    goal = api.post("goals", json={"name": "Rules", "instruction": "Keep rules."}).json()["id"]
    said = [PNPM, LUNCH, "We write dates in UTC."]
    (tmp_path / "chat.json").write_text(json.dumps([{"role": "user", "content": text} for text in said]))
    labels = [
        {"file": "chat.json", "quote": "use pnpm"},
        {"file": "chat.json", "quote": "UTC", "strength": "Must"},
    ]
    (tmp_path / "labels.jsonl").write_text("\r\n\r\n".join(map(json.dumps, labels)), encoding="utf-8-sig")

    def run(*arguments):
        return server.run(*arguments, cwd=tmp_path, GLEANWELL_TOKEN=token)

    command = "goals", "eval", "--goal", "rules", "--json"
    assert "traces import" in run(*command, "--labels", "labels.jsonl").stderr
    run("traces", "import", "chat.json")
    result = json.loads(run(*command, "--labels", "labels.jsonl").stdout)
    assert (result["found"], result["missed"], result["precision"]) == (1, ["UTC"], 0.5)

    api.post(f"goals/{goal}/backfills", json={})
    eventually(lambda: len(api.get("promotions").json()["results"]) == 2)
    for promotion in api.get("promotions").json()["results"]:
        verdict = "approve" if promotion["content"] == PNPM else "reject"
        api.post(f"promotions/{promotion['id']}/verdicts", json={"verdict": verdict}).raise_for_status()
    result = json.loads(run(*command).stdout)
    assert {item["quote"]: item["verdict"] for item in result["items"]} == {PNPM: "right", LUNCH: "wrong"}


def test_eval_reads_labels_as_people_type_them_and_names_one_that_is_not_in_the_transcript(server, tmp_path):
    token = server.token("labelled")
    server.api(token).post("goals", json={"name": "Règles", "instruction": "Keep rules."})
    said = ["Always export as Parquet.", 'Never touch the café\'s\nmenu. Always say "guest" - not user.']
    (tmp_path / "café.json").write_text(json.dumps([{"role": "user", "content": text} for text in said]))
    quotes = ["export\u00a0as  Parquet ", "cafe\u0301’s menu", "**say** “guest” – not", "the thé rule"]
    lines = [json.dumps({"file": "café.json", "quote": quote}, ensure_ascii=False) for quote in quotes]
    (tmp_path / "labels.jsonl").write_text("\n".join(lines), encoding="utf-8")
    in_ascii = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    options = {"cwd": tmp_path, "GLEANWELL_TOKEN": token}
    server.run("traces", "import", "café.json", **options)
    asked = "--goal", "règles", "--instruction", "Keep the café's rules.", "--labels", "labels.jsonl"
    done = server.run("goals", "eval", *asked, **options, **in_ascii)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Found 3 of 3 lessons." in done.stdout and "Precision 100%" in done.stdout
    assert "rule (line 4: quote not in transcript" in done.stdout
