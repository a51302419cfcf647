import gzip
import json
import os
import pty

import pytest

from tests.client.importing import Machine, Recorder
from tests.formats.transcripts import STORIES, chat, claude, lines

SECRET = "Zq8hunter2x"
LEAKY = lines(claude("user", f"Run it with DB_PASSWORD={SECRET} \x1b[2J"))


@pytest.fixture
def recorder():
    with Recorder() as recorder:
        yield recorder


@pytest.fixture
def machine(tmp_path, recorder):
    return Machine(tmp_path, recorder.url, "token")


@pytest.fixture(scope="module")
def token(server):
    return server.token("imports")


@pytest.fixture
def member(tmp_path, server, token):
    return Machine(tmp_path, server.url, token)


def imported(machine, *paths):
    done = machine.run("traces", "import", *paths, "--json")
    result = json.loads(done.stdout)
    assert done.returncode == bool(result["failed"])
    return result


def test_a_folder_is_imported_once_and_a_bad_file_stops_nothing(member, server, token):
    story = lines(*STORIES["claude-code"][1])
    member.write("all/a-broken.json", b'{"messages": [')
    member.write("all/deep/session.jsonl.gz", gzip.compress(story))
    member.write("all/no-suffix", lines(chat("Hi \ud83d\x00", "Hello")))
    member.write("all/README.md", b"# Notes")
    folder = member.home / "all"

    first = imported(member, folder, member.home / "missing")
    assert [(failure["path"], failure["reason"][:11]) for failure in first["failed"]] == [
        (str(folder / "a-broken.json"), "Broken JSON"),
        (str(member.home / "missing"), "Cannot read"),
    ]
    assert (len(first["conversations"]), first["added"], first["skipped"]) == (
        2,
        6,
        [str(folder / "README.md")],
    )

    grown = member.write("grown.jsonl", story + lines(claude("user", "Thanks")) + b'{"type": "assi')
    second = imported(member, grown, folder / "no-suffix")
    assert (set(second["conversations"]), second["added"]) == (set(first["conversations"]), 1)
    stored = server.api(token).get(f"conversations/{second['conversations'][0]}/messages").json()["results"]
    assert [message["speaker"] for message in stored] == ["human", "agent", "tool", "agent", "human"]


def test_a_large_conversation_with_no_keys_goes_in_batches_and_keeps_its_repeats(member):
    path = member.write("long.json", lines(chat(*["yes", "word " * 200_000] * 4)))
    assert [imported(member, path)["added"] for _ in range(2)] == [8, 0]


def test_a_backfill_is_offered_but_starts_only_on_a_yes_at_a_terminal(member, server):
    member.env["GLEANWELL_TOKEN"] = server.token("import-offers")
    api = server.api(member.env["GLEANWELL_TOKEN"])
    api.post("goals", json={"name": "Conventions", "instruction": "Keep conventions."}).raise_for_status()

    done = member.run("traces", "import", member.write("a.json", lines(chat("Use tabs", "Ok"))))
    assert 'goal "Conventions" would read 1 conversation, about' in done.stdout
    assert "To start it" in done.stdout

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n")
    member.run(
        "traces",
        "import",
        member.write("b.json", lines(chat("Use uv", "Ok"))),
        stdin=terminal,
        stdout=terminal,
    )
    assert b"Started." in os.read(keyboard, 10_000)
    os.close(keyboard)
    os.close(terminal)


def test_secrets_never_leave_and_a_busy_server_is_tried_again(machine, recorder):
    recorder.listen().refusals += [429, 503]
    done = machine.run("traces", "import", machine.write("a.jsonl", LEAKY), PYTHONPROFILEIMPORTTIME="1")
    [body] = recorder.bodies
    assert done.stdout.splitlines()[1:] == ["Imported 1 conversation, with 1 new message."]
    assert b"DB_PASSWORD=[REDACTED]" in body
    assert SECRET.encode() not in body
    assert "traces.formats" in done.stderr
    assert "django" not in done.stderr


def test_a_dry_run_shows_exactly_what_would_leave(machine, recorder):
    path = machine.write("a.jsonl", LEAKY)
    recorder.listen()
    shown = machine.run("traces", "import", path, "--dry-run", GLEANWELL_URL="", GLEANWELL_TOKEN="").stdout
    assert "DB_PASSWORD=[REDACTED]" in shown
    assert SECRET not in shown
    assert "\x1b" not in shown
    would_send = imported(machine, path, "--dry-run")["would_send"]
    assert recorder.bodies == []
    imported(machine, path)
    assert json.loads(recorder.bodies[0])["conversations"] == would_send


def test_a_damaged_file_fails_but_its_good_lines_are_sent(machine, recorder):
    recorder.listen()
    path = machine.write("a.jsonl", lines(claude("user", "one")) + b"oops\n" + lines(claude("user", "two")))
    done = machine.run("traces", "import", path)
    assert (done.returncode, recorder.texts) == (1, ["one", "two"])
    assert "a.jsonl: Broken JSON on line 2." in done.stderr


@pytest.mark.parametrize(("status", "failures"), [(400, 1), (401, 2), (None, 2)])
def test_every_file_that_was_not_stored_is_reported(machine, recorder, status, failures):
    if status:
        recorder.listen().refusals.append(status)
    result = imported(machine, machine.write("a.jsonl", LEAKY), machine.write("b.jsonl", LEAKY))
    assert len(result["failed"]) == failures
    assert ("Refused" if status else "Could not reach") in result["failed"][0]["reason"]


def test_other_json_in_a_folder_is_named_under_its_reason_and_the_rest_is_sent(machine, recorder):
    recorder.listen()
    others = [machine.write(f"all/{name}", b'{"id": 1}\n') for name in ("labels.jsonl", "manifest.json")]
    machine.write("all/sessions/1.jsonl", lines(claude("user", "Go")))
    done = machine.run("traces", "import", machine.home / "all")
    heading, *named = done.stderr.splitlines()
    assert heading.startswith("2 files failed. Not a transcript")
    assert (named, recorder.texts, done.returncode) == ([f"  {path}" for path in others], ["Go"], 1)


def test_a_sub_agents_turns_come_from_its_own_file_where_it_has_one(machine, recorder):
    recorder.listen()
    turns = {name: claude("user", f"Search {name}", isSidechain=True, agentId=name) for name in "ab"}
    echoes = [
        {"type": "progress", "data": {"type": "agent_progress", "agentId": name, "message": turn}}
        for name, turn in turns.items()
    ]
    machine.write("all/s1.jsonl", lines(claude("user", "Go"), *echoes))
    machine.write("all/s1/subagents/agent-a.jsonl", lines(turns["a"]))
    imported(machine, machine.home / "all")
    assert recorder.texts == ["Go", "Search b", "Search a"]


def test_sheets_that_number_their_conversations_alike_stay_apart_and_can_grow(member):
    opening = b"conversation_id,role,text\n1,user,Hi\n1,assistant,Hello\n"
    march = member.write("march.csv", opening + b"1,user,Email me\n")
    april = member.write("april.csv", opening + b"1,user,Phone me\n")
    first = imported(member, march, april)
    assert (len(first["conversations"]), first["added"]) == (2, 6)

    april.write_bytes(april.read_bytes() + b"1,assistant,Noted\n")
    again = imported(member, march, april)
    assert (again["conversations"], again["added"]) == (first["conversations"], 1)


def test_a_dry_run_prints_text_that_the_locale_cannot_encode(machine):
    sheet = machine.write("chat.csv", "role,text\nuser,Café\n".encode())
    done = machine.run("traces", "import", sheet, "--dry-run", PYTHONIOENCODING="ascii")
    assert (done.returncode, "Caf\\xe9" in done.stdout) == (0, True)
