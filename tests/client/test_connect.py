import hashlib
import json
import re
import subprocess

import pytest

from gleanwell.hooks.agents import AGENTS
from tests.client.importing import Machine, Recorder
from tests.formats.transcripts import claude, codex, codex_says, gemini, lines
from tests.real_server import eventually
from traces.unpacking import zstd

pytestmark = pytest.mark.slow

SETTINGS = ".claude/settings.local.json"
THEIRS = b'\xef\xbb\xbf{\r\n\t"model":"caf\xc3\xa9",\r\n\t"hooks": {"Stop": [{"hooks": [{"command": "say done"}]}]}}'


@pytest.fixture
def recorder():
    with Recorder() as recorder:
        yield recorder


@pytest.fixture
def machine(tmp_path, recorder):
    machine = Machine(tmp_path, recorder.url, "token")
    yield machine
    # Also ends an uploader that is still retrying.
    machine.run("disconnect")


def files(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def hook_command(machine, agent="claude-code", event=None):
    settings = json.loads((machine.repository / AGENTS[agent].settings).read_bytes())
    return settings["hooks"][event or ("AfterAgent" if agent == "gemini" else "Stop")][-1]["hooks"][0][
        "command"
    ]


def fire(machine, command, event):
    """As an agent does, whose environment has none of Gleanwell's variables."""
    text = event if isinstance(event, str) else json.dumps(event, default=str)
    done = subprocess.run(
        command,
        shell=True,
        input=text,
        env=machine.bare_env,
        cwd=machine.repository,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "{}\n", "")


def test_a_turn_reaches_a_real_server_through_a_login(machine, server):
    token = server.token("hooked", role="contributor")
    machine.env = machine.bare_env
    assert machine.run("login", server.url, "--token", token).returncode == 0
    assert machine.run("connect", "claude-code").returncode == 0
    transcript = machine.write("s1.jsonl", lines(claude("user", "Use tabs")))
    fire(machine, hook_command(machine), {"transcript_path": transcript})
    [stored] = eventually(lambda: server.api(token).get("conversations").json()["results"])
    assert (stored["external_id"], stored["message_count"]) == ("s1", 1)


def test_the_hook_succeeds_while_the_server_is_down_and_later_sends_only_what_is_new(machine, recorder):
    machine.run("connect", "claude-code")
    command, transcript = hook_command(machine), machine.write("s1.jsonl", lines(claude("user", "one")))
    fire(machine, command, "not JSON")
    fire(machine, command, {"transcript_path": transcript})
    eventually(lambda: "Could not reach" in machine.run("connections").stdout)

    recorder.listen()
    eventually(lambda: recorder.texts)
    transcript.write_bytes(transcript.read_bytes() + lines(claude("assistant", "two")))
    fire(machine, command, {"transcript_path": transcript})
    eventually(lambda: "two" in recorder.texts)
    assert recorder.texts == ["one", "two"]


def test_a_turn_that_never_ends_is_sent_after_its_prompt_and_its_rest_in_the_next_session(machine, recorder):
    recorder.listen()
    machine.run("connect", "claude-code", "--no-deliver")
    transcript = machine.home / "s1.jsonl"
    prompt = {"hook_event_name": "UserPromptSubmit", "transcript_path": transcript}
    fire(machine, hook_command(machine, event="UserPromptSubmit"), prompt)
    eventually(lambda: list(machine.home.rglob("sizes-*.json")))
    transcript.write_bytes(lines(claude("user", "one")))
    assert eventually(lambda: recorder.texts) == ["one"]

    transcript.write_bytes(transcript.read_bytes() + lines(claude("user", "two")))
    fire(machine, hook_command(machine, event="SessionStart"), {"transcript_path": machine.home / "s2.jsonl"})
    eventually(lambda: recorder.texts == ["one", "two"])


def test_codex_transcripts_are_found_when_the_event_has_no_path(machine, recorder):
    recorder.listen()
    machine.run("connect", "codex")
    rollout = lines(codex("session_meta", id="abc"), codex_says("user", "one"))
    machine.write(".codex/archived_sessions/rollout-2026-abc.jsonl", rollout)
    later = lines(
        codex("session_meta", id="abc", history_base={"thread_id": "abc"}), codex_says("user", "two")
    )
    machine.write(".codex/sessions/2027/03/01/rollout-2027-abc_def.jsonl", later)
    fire(machine, hook_command(machine, "codex"), {"session_id": "abc", "transcript_path": None})
    eventually(lambda: recorder.texts == ["one", "two"])


def test_past_codex_transcripts_are_found_when_archived_and_compressed(machine, recorder):
    recorder.listen()
    rollout = lines(codex("session_meta", id="a", cwd=str(machine.repository)), codex_says("user", "one"))
    machine.write(".codex/archived_sessions/rollout-2026-a.jsonl.zst", zstd.compress(rollout))
    machine.run("connect", "codex", "--import-past")
    assert recorder.texts == ["one"]


def test_the_hook_tells_the_server_of_unknown_records(machine, recorder):
    recorder.listen()
    machine.run("connect", "claude-code")
    transcript = machine.write("s1.jsonl", lines(claude("user", "one"), {"type": "voice-note"}))
    fire(machine, hook_command(machine), {"transcript_path": transcript})
    eventually(lambda: len(recorder.bodies) == 2)
    counted = {"format": "claude-code", "type": "voice-note", "count": 1}
    assert json.loads(recorder.bodies[1])["unknown_records"] == [counted]


def test_a_hook_left_behind_sends_nothing_and_fails_nothing(machine, recorder):
    machine.run("connect", "claude-code")
    command = hook_command(machine)
    machine.run("disconnect")
    before = files(machine.home)
    fire(machine, command, {})
    fire(machine, "/uninstalled" + command, {})
    assert files(machine.home) == before


@pytest.mark.parametrize("agent", AGENTS)
def test_connecting_changes_nothing_that_git_sees_and_disconnecting_leaves_no_trace(machine, agent):
    (machine.repository / "src").mkdir()
    before = files(machine.repository)
    done = machine.run("connect", agent, cwd=machine.repository / "src", PYTHONPROFILEIMPORTTIME="1")
    assert "gleanwell.hooks.notify" in hook_command(machine, agent)
    assert "django" not in done.stderr
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=machine.repository) == b""
    machine.run("disconnect", agent)
    assert files(machine.repository) == before


def test_linked_settings_keep_their_style_get_the_hook_once_and_come_back_byte_for_byte(machine):
    target, link = machine.write("dotfiles/claude.json", THEIRS), machine.repository / SETTINGS
    target.chmod(0o660)
    link.parent.mkdir()
    link.symlink_to(target)
    machine.run("connect", "claude-code")
    connected = target.read_bytes()
    machine.run("connect", "claude-code")
    assert target.read_bytes() == connected
    assert connected.startswith(b'\xef\xbb\xbf{\r\n\t"model": "caf\xc3\xa9",\r\n')
    assert len(json.loads(connected)["hooks"]["Stop"]) == 2
    machine.run("disconnect")
    assert (link.is_symlink(), target.read_bytes(), target.stat().st_mode & 0o777) == (True, THEIRS, 0o660)


def test_settings_changed_while_connected_are_kept(machine):
    machine.run("connect", "claude-code")
    path = machine.repository / SETTINGS
    path.write_text(json.dumps(json.loads(path.read_text()) | {"model": "large"}))
    machine.run("disconnect", "claude-code")
    assert json.loads(path.read_text()) == {"model": "large"}


@pytest.mark.parametrize("content", [b'{"a": 1,, }', b'{"hooks": []}'])
def test_settings_that_cannot_be_understood_are_left_alone(machine, content):
    path = machine.write(f"app/{SETTINGS}", content)
    done = machine.run("connect", "claude-code")
    assert (done.returncode, path.read_bytes()) == (1, content)
    assert "Nothing was changed" in done.stderr


@pytest.mark.parametrize("agent", AGENTS)
def test_only_this_repositorys_past_is_offered_and_only_sent_on_request(machine, recorder, agent):
    recorder.listen()
    for folder in map(str, [machine.repository, machine.home / "app-two"]):
        text, digest = f"In {folder}", hashlib.sha256(folder.encode()).hexdigest()
        claude_folder = re.sub(r"[^A-Za-z0-9]", "-", folder)
        machine.write(f".claude/projects/{claude_folder}/s.jsonl", lines(claude("user", text, cwd=folder)))
        rollout = lines(codex("session_meta", id=digest, cwd=folder), codex_says("user", text))
        machine.write(f".codex/sessions/2026/rollout-{digest}.jsonl", rollout)
        machine.write(f".gemini/tmp/{digest}/chats/session.jsonl", lines(gemini("user", "1", text)))
    assert "1 earlier transcript." in machine.run("connect", agent).stdout
    assert recorder.texts == []
    machine.run("connect", agent, "--import-past")
    assert recorder.texts == [f"In {machine.repository}"]


def test_disconnecting_keeps_every_line_of_the_persons_own_excludes(machine):
    path = machine.write("app/.git/info/exclude", b"docs/.mcp.json\nno-newline")
    machine.run("connect", "claude-code")
    path.write_bytes(path.read_bytes() + b"added-later\n")
    machine.run("disconnect")
    assert path.read_bytes() == b"docs/.mcp.json\nno-newline\nadded-later\n"


def test_tables_that_codex_wrote_between_the_markers_stay(machine):
    path = machine.write("app/.codex/config.toml", b"[tui]\nmouse = true\n")
    machine.run("connect", "codex")
    theirs = '[mcp_servers.gleanwell.env]\nA = "b"\n# Mine.\n[mcp_servers.docs]\ncommand = "docs"\n'
    path.write_text(path.read_text().replace("# gleanwell:end", theirs + "# gleanwell:end"))
    assert machine.run("disconnect").returncode == 0
    assert path.read_text() == '[tui]\nmouse = true\n\n# Mine.\n[mcp_servers.docs]\ncommand = "docs"\n'


def test_a_transcript_that_the_server_fails_on_holds_up_no_other(machine, recorder):
    recorder.refusals = [500]
    recorder.listen()
    machine.run("connect", "claude-code")
    paths = [machine.write(f"{text}.jsonl", lines(claude("user", text))) for text in ("first", "second")]
    fire(machine, hook_command(machine), {"transcript_path": paths[0], "agent_transcript_path": paths[1]})
    eventually(lambda: len(recorder.texts) == 2)
    assert recorder.texts == ["second", "first"]


def test_a_hook_mends_a_restored_server_and_outlasts_its_own_damaged_files(machine, recorder):
    recorder.listen()
    machine.run("connect", "claude-code")
    [record] = machine.home.rglob("connection.json")
    turns = [claude("user", text) for text in ("one", "two", "three")]

    def hook(count):
        fire(
            machine,
            hook_command(machine),
            {"transcript_path": machine.write("s1.jsonl", lines(*turns[:count]))},
        )
        assert eventually(lambda: len(recorder.texts) == count)

    hook(1)
    backup = list(recorder.bodies)
    hook(2)
    recorder.bodies[:] = backup
    for name in ("sent/a.json", "served/a.json", "queue/0.json", *record.parent.glob("sizes-*")):
        machine.write(record.parent / name, b"\0\0")
    hook(3)
    assert recorder.texts == ["one", "two", "three"]
    assert eventually(lambda: not list(record.parent.glob("served/*")))


def test_a_damaged_connection_is_named_and_connecting_again_mends_it(machine):
    machine.run("connect", "claude-code")
    [record] = machine.home.rglob("connection.json")
    for path in record.parent.glob("*.json"):
        path.write_text('{"agent": "cla')
    assert "Run `gleanwell connect`" in machine.run("connections").stderr
    assert machine.run("connect", "claude-code").returncode == 0
    assert "claude-code in" in machine.run("connections").stdout


def test_an_uploader_that_crashes_leaves_word_of_it(machine, recorder):
    recorder.listen()
    machine.run("connect", "claude-code")
    [record] = machine.home.rglob("connection.json")
    (record.with_name("served") / "in the way of a file.json").mkdir(parents=True)
    transcript = machine.write("s1.jsonl", lines(claude("user", "one")))
    fire(machine, hook_command(machine), {"transcript_path": transcript})
    assert eventually(lambda: "Last error" in machine.run("connections").stdout)


def test_a_past_transcript_that_cannot_be_read_hides_no_other(machine):
    rollout = lines(codex("session_meta", id="a", cwd=str(machine.repository)), codex_says("user", "one"))
    path = machine.write(".codex/sessions/2026/rollout-a.jsonl", rollout)
    path.with_name("rollout-b.jsonl").symlink_to("gone")
    assert "1 earlier transcript." in machine.run("connect", "codex").stdout
