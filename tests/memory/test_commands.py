"""What command history makes of each agent's shell tool."""

import json
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps

from core.speakers import Kind
from gleanwell.cli.traces import uploads
from memory.actions.deriving import derive_commands
from memory.models import Command
from memory.tool_calls import outcome_of
from tests.formats.rollouts import call, header, output, printed, ran, script, upload, written
from tests.formats.transcripts import claude_call, claude_result, read
from traces.models import Message


def history(person, *records):
    upload(person, *written(0, *records))
    derive_commands()
    return sorted((run["command"], run["outcome"]) for run in person.list("commands"))


def test_a_scripts_commands_end_as_codex_logged(admin):
    logged = [
        ran("make lint", exit_code=2, aggregated_output="E501", duration={"secs": 1, "nanos": 500_000_000}),
        ran("true", exit_code="0", aggregated_output=""),
        ran("rm -r build", status="declined"),
        ran("ls", id="direct", exit_code=0),
    ]
    calls = (
        script("for (const cmd of list) await tools.exec_command({cmd})"),
        call("exec_command", "direct", cmd="ls"),
    )
    records = [header(), *calls, *logged, printed(), output("Process exited with code 0\nOutput:", "direct")]
    assert history(admin, *records[:-2]) == [("ls", "unknown")]
    assert history(admin, *records, ran("whoami", source="user_shell", exit_code=0)) == [
        ("ls", "success"),
        ("make lint", "failure"),
        ("rm -r build", "unknown"),
        ("true", "success"),
    ]
    [run] = admin.list("commands", outcome="failure")
    assert (run["folder"], run["duration_ms"]) == ("/my app", 1500) and run["output"].endswith("E501")


def ended(code):
    return {"chunk_id": "a", "exit_code": code, "output": "text"}


@pytest.mark.parametrize(
    ("code", "result", "runs"),
    [
        ("text(await tools.exec_command({cmd:'ls /no'}))", printed(ended(2)), [("ls /no", "failure")]),
        ("text((await tools.exec_command({cmd: `ls`})).output)", printed("a.py"), [("ls", "unknown")]),
        (
            "await tools.exec_command({cmd:'rm a'})",
            output("aborted by user after 2.8s"),
            [("rm a", "unknown")],
        ),
        ("await tools.shell_command({command:'ls'})", printed("Exit code: 1\nOutput:"), [("ls", "failure")]),
        (
            """// Don't wait: tools.exec_command({cmd: "no"})
            text(await Promise.allSettled([tools.exec_command({env: {cmd: "no"}, "cmd": "echo \\"a)\\"\\nid"}),
              tools.exec_command({cmd: `cat ${file}`}), tools.exec_command({cmd: 'false', tty: f(1, 2),})]))""",
            printed([{"value": ended(code)} for code in (0, 0, 1)]),
            [('echo "a)"\nid', "success"), ("false", "failure")],
        ),
        ("""await tools.apply_patch("+ tools.exec_command({cmd: 'no'})")""", printed(), []),
        ("await tools.exec_command({cmd: 'a' + b}); tools.exec_command({cmd: '", printed(), []),
    ],
)
def test_with_no_log_the_script_and_its_output_tell(admin, code, result, runs):
    assert history(admin, header(), script(code), result) == runs


def test_an_exit_code_beside_the_output_is_kept(admin):
    result = output(json.dumps({"output": "", "metadata": {"exit_code": 0}}))
    assert history(admin, header(), call("shell", command=["ls"]), result) == [("ls", "success")]


def test_upgrading_forgets_the_scripts_that_were_taken_for_commands(admin):
    history(admin, header(), script("await tools.exec_command({cmd: 'cat tools.py'})"), printed())
    stored_script = Message.objects.get(text__startswith="exec\n")
    Command.objects.create(
        project=admin.actor.project,
        owner=admin.actor.user,
        call=stored_script,
        command=stored_script.text[5:],
    )
    import_module("memory.migrations.0005_scripts_are_no_commands").forget_scripts(apps, None)
    assert [run["command"] for run in admin.list("commands")] == ["cat tools.py"]


def test_claude_code_reports_only_failures(admin):
    records = claude_call("Bash", "a", command="ls"), claude_result("a.py", "a")
    failing = claude_call("Bash", "b", command="make"), claude_result("No rule", "b", is_error=True)
    assert history(admin, *records, *failing) == [("ls", "success"), ("make", "failure")]


@pytest.mark.parametrize(
    ("source", "text", "outcome"),
    [
        ("api", "4 passed", "unknown"),
        ("api", '{"stdout": "\\"exit_code\\": 0", "exitCode": 3}', "failure"),
        ("api", '{"returncode": 0}', "success"),
        ("codex", "Process running with session ID 4", "unknown"),
        ("claude-code", "Command running in background with ID: 1", "unknown"),
        ("claude-code", '{"exit_code": 1}', "success"),
        ("gemini-cli", "Output: " + "x" * 900 + "\nExit Code: 1\nProcess Group PGID: 7", "failure"),
        ("gemini-cli", "Command was cancelled by user before it could complete.", "unknown"),
        ("copilot-cli", "x" * 900 + "\n<shellId: 6 completed with exit code 1>", "failure"),
        ("copilot-cli", "ok\n<exited with exit code 0>", "success"),
    ],
)
def test_only_an_exit_status_shows_success(source, text, outcome):
    assert outcome_of(Kind.TOOL_RESULT, text, source) == outcome


def test_parallel_commands_that_end_in_another_order_keep_their_own_outcomes(admin):
    slow, quick, late = (claude_call("Bash", name, command=name) for name in ("slow", "quick", "late"))
    records = [slow, quick, claude_result("no", "quick", is_error=True), late, claude_result("ok", "slow")]
    assert history(admin, *records) == [("late", "unknown"), ("quick", "failure"), ("slow", "success")]


def test_a_hook_puts_a_late_result_behind_its_call(admin):
    client = SimpleNamespace(post=lambda path, body: admin.post(path, body, 200))
    calls = [claude_call("Bash", name, command=name) for name in ("slow", "quick")]
    records = [*calls, claude_result("no", "quick", is_error=True), claude_result("ok", "slow")]
    for length in (3, 4):
        for batch in uploads.batches(uploads.only_missing(client, read(*records[:length]))):
            uploads.send(client, batch, live=True)
    derive_commands()
    outcomes = {run["command"]: run["outcome"] for run in admin.list("commands")}
    assert outcomes == {"slow": "success", "quick": "failure"}
