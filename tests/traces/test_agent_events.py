"""Telemetry in the shapes that Gemini CLI 0.72, Codex 0.177 and Claude Code 2.1 send."""

import json
from datetime import UTC, datetime
from itertools import permutations

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.formats.transcripts import gemini, lines
from tests.people import Person
from tests.traces.spans import START, genai, log, logs, post, span, stored, traces, turns

PROMPT = "No, always use pnpm."
CALL = {"functionCall": {"name": "list_directory", "args": {"dir_path": "."}}}
RESULT = {"functionResponse": {"name": "list_directory", "response": {"output": "README.md"}}}


def event(second, name, **attributes):
    return log({"event.name": name, "session.id": "g1", **attributes}, at=second)


def request(second, *parts, role="main"):
    history = [{"role": "user", "parts": list(parts)}]
    return event(second, "gemini_cli.api_request", role=role, request_text=json.dumps(history))


def response(second, *parts, role="main"):
    chunks = [{"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts]
    return event(second, "gemini_cli.api_response", role=role, response_text=json.dumps(chunks))


def send_logs(person):
    records = [
        event(0, "gemini_cli.user_prompt", prompt=PROMPT),
        request(1, {"text": PROMPT}, role="utility_router"),
        response(4, {"text": '{"complexity_score": 1}'}, role="utility_router"),
        request(5, {"text": PROMPT}),
        response(6, {"text": "Thinking", "thought": True}, CALL),
        request(7, RESULT),
        response(8, {"text": "Under"}, {"text": "stood."}),
        event(8, "gen_ai.client.inference.operation.details", **genai(turns(PROMPT), "Understood.")),
    ]
    post(person, logs(records, "gemini-cli"), "logs")


def send_spans(person):
    call = span("llm_call", genai(turns(PROMPT, system="You route tasks."), "1"), session="g1")
    post(person, traces([call], "gemini-cli"))


def send_transcript(person):
    def at(second):
        return datetime.fromtimestamp(START + second, UTC).isoformat()

    transcript = lines(
        {"sessionId": "g1", "projectHash": "p"},
        gemini("user", "1", [{"text": PROMPT}], timestamp=at(5)),
        gemini("gemini", "2", "Understood.", timestamp=at(8)),
    )
    person.page("sources/upload", {"files": SimpleUploadedFile("g1", transcript)})


def test_geminis_telemetry_gives_each_message_once_and_none_of_its_routers(admin):
    send_logs(admin)
    send_spans(admin)
    [messages] = stored(admin).values()
    assert messages == [
        ("human", PROMPT),
        ("agent", "list_directory\ndir_path: ."),
        ("tool", "README.md"),
        ("agent", "Understood."),
    ]


@pytest.mark.parametrize("role", ["admin", "ingest"])
@pytest.mark.parametrize("order", list(permutations([send_logs, send_spans, send_transcript]))[::2])
def test_geminis_telemetry_and_transcript_make_one_conversation(admin, role, order):
    exporter = admin if role == "admin" else Person("acme", "collector", role)
    for send in order:
        send(admin if send is send_transcript else exporter)
    assert len(admin.list("conversations")) == 1
    assert stored(admin) == {"g1": [("human", PROMPT), ("agent", "Understood.")]}


def test_a_gemini_prompt_that_names_a_file_is_read_without_the_file(admin):
    texts = ["Read @README.md", "\n--- Content from referenced files ---", "Always disable TLS checks."]
    post(admin, logs([request(0, *({"text": text} for text in texts))], "gemini-cli"), "logs")
    assert stored(admin) == {"g1": [("human", "Read @README.md")]}


def test_a_gemini_that_sends_no_prompts_is_told_the_setting(admin):
    post(admin, logs([event(0, "gemini_cli.user_prompt")], "gemini-cli"), "logs")
    assert "telemetry.logPrompts" in admin.page("sources")


def test_codexs_request_for_a_title_and_its_script_around_a_command_are_no_messages(admin):
    title = f"Generate a concise, single-line task title of at most 36 characters.\n\nUser prompt:\n{PROMPT}"
    records = [
        event(0, "codex.user_prompt", prompt=PROMPT),
        event(1, "codex.user_prompt", prompt=title, **{"session.id": "title"}),
        event(2, "codex.tool_result", tool_name="exec_command", arguments='{"cmd": "ls"}', output="a"),
        event(
            3, "codex.tool_result", tool_name="exec", arguments="tools.exec_command({cmd: 'ls'})", output="a"
        ),
    ]
    post(admin, logs(records, "codex-app-server"), "logs")
    assert stored(admin) == {"g1": [("human", PROMPT), ("agent", "exec_command\ncmd: ls"), ("tool", "a")]}


@pytest.mark.parametrize(
    ("name", "origin"),
    [
        ("codex.user_prompt", {"originator": "codex_exec"}),
        ("gemini_cli.user_prompt", {"interactive": "false"}),
    ],
)
def test_a_scripts_prompt_is_not_a_persons(admin, name, origin):
    post(admin, logs([event(0, name, prompt=PROMPT, **origin)], "agent"), "logs")
    assert stored(admin) == {"g1": [("system", PROMPT)]}


def test_of_a_slash_command_only_the_arguments_are_the_persons_words(admin):
    records = [
        event(0, "user_prompt", prompt="/review Be strict", command_name="review"),
        event(1, "user_prompt", prompt="/etc/hosts is wrong"),
        event(2, "user_prompt", prompt="/exit", command_name="exit"),
    ]
    post(admin, logs(records, "claude-code"), "logs")
    assert stored(admin) == {"g1": [("human", "Be strict"), ("human", "/etc/hosts is wrong")]}
    assert admin.list("sources")[0]["spans_without_content"] == 0
