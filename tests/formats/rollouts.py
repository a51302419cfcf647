"""Codex rollouts, in the shapes that Codex 0.142 and 0.177 write."""

import io
import json
from datetime import UTC, datetime, timedelta

from tests.formats.transcripts import codex, codex_says, lines
from traces.actions.files import import_file
from traces.actions.sources import Sender

START = datetime(2026, 3, 1, 10, tzinfo=UTC)
METADATA = "internal_chat_message_metadata_passthrough"
SUB_AGENT = {"subagent": {"thread_spawn": {"depth": 1}}}


def at(minute):
    return START + timedelta(minutes=minute)


def id_at(minute):
    """A version 7 UUID, as Codex gives to threads and turns."""
    time = f"{int(at(minute).timestamp() * 1000):012x}"
    return f"{time[:8]}-{time[8:]}-7000-8000-000000000000"


def header(minute=0, **fields):
    started = {"id": id_at(minute), "timestamp": at(minute).isoformat(), "source": "cli"}
    return codex("session_meta", **started | fields)


def written(minute, *records):
    """The records, a millisecond apart from that minute on."""
    return [
        record | {"timestamp": (at(minute) + timedelta(milliseconds=number)).isoformat()}
        for number, record in enumerate(records)
    ]


def started(minute, trigger=None):
    return codex(
        "event_msg", type="task_started", turn_id=id_at(minute), turn_attribution={"turn_trigger": trigger}
    )


def turn(minute, prompt, reply="Done.", trigger=None):
    return written(
        minute, started(minute, trigger), codex_says("user", prompt), codex_says("assistant", reply)
    )


def labelled(*parts):
    """A message under role `user`, from (label, text) pairs."""
    content = [{"type": "input_text", "text": text} for _, text in parts]
    labels = {METADATA: {"content_item_kinds": [label for label, _ in parts]}}
    return codex("response_item", type="message", role="user", content=content, **labels)


def call(name, call_id="c1", **arguments):
    return codex(
        "response_item", type="function_call", name=name, call_id=call_id, arguments=json.dumps(arguments)
    )


def output(value, call_id="c1"):
    return codex("response_item", type="function_call_output", call_id=call_id, output=value)


def script(code, call_id="c1"):
    return codex("response_item", type="custom_tool_call", name="exec", call_id=call_id, input=code)


def printed(*values, call_id="c1"):
    texts = ["Script completed\nWall time 0.1 seconds\nOutput:\n"]
    texts += [value if isinstance(value, str) else json.dumps(value) for value in values]
    blocks = [{"type": "input_text", "text": text} for text in texts]
    return codex("response_item", type="custom_tool_call_output", call_id=call_id, output=blocks)


def ran(line, **fields):
    item = {"type": "CommandExecution", "id": f"exec-{line}", "command": ["/bin/bash", "-lc", line]}
    return codex("event_msg", type="item_completed", item=item | {"cwd": "file:///my%20app"} | fields)


def upload(person, *records):
    """Gives the ids of the file's conversations."""
    sender = Sender(person.actor.project, person.actor.user, "import", "test")
    return list(import_file(sender, io.BytesIO(lines(*records))).added)
