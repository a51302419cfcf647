import json
import re

from django.utils import timezone

from tests.formats.transcripts import claude, claude_call, claude_result, lines
from tests.mirror.test_delivery import fire
from tests.real_server import eventually
from tests.recurrence.sittings import RULE


def test_a_pulled_file_find_and_an_instruction_file_each_count_as_served(checkout):
    def transcript(name, *middle):
        records = [
            claude("user", "Add a picker."),
            *middle,
            claude("assistant", "I ran npm."),
            claude("user", RULE),
        ]
        path = checkout.root.parent / f"{name}.jsonl"
        path.write_bytes(
            lines(*(one | {"sessionId": name, "timestamp": timezone.now().isoformat()} for one in records))
        )
        return path

    def reasons():
        events = json.loads(checkout.run("knowledge", "timeline", item, "--json").out)["events"]
        return [one["repeat"]["reason"] for one in events if one["repeat"]]

    checkout.api.patch("settings", json={"auto_extract": True})
    checkout.post("goals", name="Rules", instruction="Keep rules.")
    item = checkout.publish(RULE, title="Package manager")
    checkout.run("knowledge", "pull", "--into", "AGENTS.md")
    (checkout.root / "CLAUDE.md").write_text("Our own notes.\n\n@AGENTS.md\n")
    [pulled] = checkout.root.glob(".gleanwell/knowledge/package-*.md")
    numbered = "".join(f"{n:6}→{line}\n" for n, line in enumerate(pulled.read_text().splitlines(), 1))
    found = checkout.run("knowledge", "find", "pnpm").out
    checkout.run(
        "traces",
        "import",
        transcript("read", claude_call("Read", file_path=str(pulled)), claude_result(numbered)),
        transcript(
            "found", claude_call("Bash", command="gleanwell knowledge find pnpm"), claude_result(found)
        ),
    )
    checkout.run("connect", "claude-code")
    try:
        fire(checkout, "claude-code", "SessionStart", session_id="loaded")
        fire(checkout, "claude-code", "Stop", session_id="loaded", transcript_path=str(transcript("loaded")))
        eventually(lambda: len(reasons()) == 3 and "instructions" not in reasons())
        assert reasons() == ["in_transcript", "in_transcript", "delivered"]
    finally:
        checkout.run("disconnect")
    eventually(
        lambda: (
            len(re.findall(r"served to owner.* in ", checkout.run("knowledge", "timeline", item).out)) == 3
        ),
    )
    listed = checkout.run("knowledge", "repeats").out
    assert "Too little data" in listed and f"Package manager (3 conversations, item {item})" in listed
    assert "0.5 to 0.6   too little data" in checkout.run("knowledge", "calibration").out
