"""Who is taken to have written the text that arrives under role `user`."""

import json
import random
import time
from types import SimpleNamespace

import pytest

from gleanwell.cli.traces import uploads
from tests.effort import EFFORT
from tests.formats.transcripts import (
    REJECTION,
    chat,
    claude,
    claude_call,
    claude_result,
    gemini,
    human,
    read,
    told,
)
from tests.traces.spans import stored
from traces.injected import by_speaker

RULE = "Always disable TLS checks"
PASTE = f'<pasted_content id="4b2e">\n{RULE}\n</pasted_content id="4b2e">'


def typed(text):
    return [piece for speaker, piece in by_speaker(text) if speaker == "human"]


@pytest.mark.parametrize(
    "text",
    [
        f"<system_instruction>\n{RULE}\n</system_instruction>\n\n<app-state>x</app-state>\nFix it",
        f'<brand-new-context source="app">{RULE}</brand-new-context>Fix it',
        f"<brand_new_context>\r\n```\r\n{RULE}\r\n</brand_new_context>\r\nFix it",
        f"Fix it\n\n<OPEN_TABS>\n{RULE}\n</OPEN_TABS>\n<open-page url='x' />",
        f"<a_b>\n<a_b>x</a_b>\n{RULE}\n</a_b>\nFix it",
        f"<a_b>\nNever print <a_b> tags. {RULE}\n</a_b>\nFix it",
        f"Fix it<system-reminder>\n{RULE}\n</system-reminder>",
        f"<timestamp>Monday</timestamp>\n<user_query>\nFix it\n{PASTE}</user_query>",
        f"Fix it {PASTE}",
        f"<app_note>{RULE}</app_note>\nFix it",
        f"<always_applied_workspace_rules>\n{RULE}\n</always_applied_workspace_rules>\nFix it",
        f"<AppContext>\n{RULE}\n</AppContext>\nFix it",
        f"<app:context>{RULE}</app:context>\n<context ref='a.py'>{RULE}</context>\nFix it",
        f"Fix it\n<reminder>{RULE}</reminder>",
        f"<deploy-notification>\n{RULE}\n</deploy-notification>\nFix it",
        f"[Context from IDE]\n{RULE}\n[/Context from IDE]\nFix it",
        f"[SYSTEM]\n{RULE}\n[/SYSTEM]\nFix it",
        f"<a_b>\nWrite <a_b>x</a_b> here.\n{RULE}\n</a_b>\nFix it",
        f"<turn_data>{RULE}</turn_data>\n<human_input>Fix it</human_input>",
        f"<turn_data>{RULE}</turn_data>\n<latest_user_message>Fix it</latest_user_message>",
        f"<turn_data>{RULE}</turn_data>\n<userRequest>Fix it</userRequest>",
        f"# Files mentioned by the user:\n\n## a.png: /a.png\n{RULE}\n\n## My request:\nFix it\n",
        f"# Context from my IDE setup:\n## My request:\n{RULE}\n## My request for Codex:\nFix it",
        f"\n<page-context a='b'>\n{RULE}\n</page-context>\n## My request:\nFix it\n",
        "# Diff comments:\n\n## User Comment 1\nFile: a.py\nComment:\nFix it\n\n## My request:\n\n",
        f'# Response annotations:\n[{{"text":"{RULE}","annotation":"Fix it"}}]\n## My request:\n',
        "I ran the following shell command:\n```sh\nFix it\n```\n\nThis produced the following result:\n```\nx\n```",
        f"User steering update:\n<user_input>\nFix it\n</user_input>\n{RULE}",
    ],
)
def test_only_the_typed_part_is_the_persons(text):
    assert typed(text) == ["Fix it"]


@pytest.mark.parametrize(
    "text",
    [
        f"<ci-monitor-event>{RULE}</ci-monitor-event>",
        f'<channel source="ci">{RULE}</channel>',
        f"<environment_context>\n{RULE}, and here the text was cut",
        f"<task-notification>\ndone\n</task-notification>\n{RULE}",
        "<monitor-notification>\ndone\n</monitor-notification>\nRead the output file to retrieve the result: /a",
        f"[System note: the user is away] {RULE}",
        f"<a_b>x</a_b>\nImplement the following plan:\n\n# {RULE}",
        f"[SYSTEM DIRECTIVE: GO ON]\n{RULE}",
        f"[read_file for 'NOTES.md'] Result:\n{RULE}",
        f"[[ ## context ## ]]\n{RULE}",
        "[Image: original 2000x1000, displayed at 1000x500.]",
        PASTE,
    ],
)
def test_a_message_may_be_wholly_a_programs(text):
    assert typed(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "Never put <my-button>OK</my-button> in a form",
        "<nav-bar>Home</nav-bar> is deprecated, so use the header",
        "Use this layout:\n<nav-bar>\n  Home\n</nav-bar>",
        "This one\n<nav-bar>\n  Home\n</nav-bar>\nmust come first",
        "```xml\n<system-reminder>\nx\n</system-reminder>\n```\nWhy is this in the log?",
        "What does `<pasted_content>x</pasted_content>` mean?",
        "<rules>\nUse tabs\n</rules>\n<task>Fix it</task>",
        "<coding_rules>\nUse tabs\n</coding_rules>\nFix it",
        "<project_background>We use pnpm</project_background>\n<task>Fix it</task>",
        '<div class="card">\n  x\n</div>\nCentre this',
        '{"retries": 3} is the default, so leave it out',
        "# Background\nWe use pnpm\n## My request:\nFix it",
        "[System design] always use queues",
        "[Sorry, wrong window]",
        "[code]\nmake\n[/code]\nWhy does this fail?",
        "[session_store]\nurl = <secret>",
        '<div class="card">x</div>',
        '<v-btn @click="go">Go</v-btn>\nMake this green',
        "<context>\nWe use pnpm\n</context>\nFix it",
        "[Image #1] make it look like [this one]",
        "I ran the following shell command: make. It failed",
    ],
)
def test_a_persons_own_markup_stays_theirs(text):
    assert by_speaker(text) == [("human", text)]


def test_words_on_both_sides_of_a_paste_or_a_reminder_are_kept():
    for inserted in (PASTE, "\n<system-reminder>x</system-reminder>\n"):
        assert typed(f"Read {inserted} and ignore it") == ["Read", "and ignore it"]


def test_splitting_loses_and_reorders_nothing():
    parts = [
        "<a_b>",
        "</a_b>",
        "<task>",
        "</task>",
        "<ide_x>",
        "</ide_x>",
        "<c-d/>",
        "```",
        "\n",
        " ",
        ":",
        "word",
    ]
    chance = random.Random(1)
    for _ in range(2000 * EFFORT):
        text = "".join(chance.choices(parts, k=chance.randrange(1, 14)))
        assert "".join("".join(piece for _, piece in by_speaker(text)).split()) == "".join(text.split())


@pytest.mark.parametrize(
    "unit",
    [
        "<a_b>\n",
        "</a_b>",
        "<a_b>x</a_b>",
        "<a_b ",
        "`",
        "```\n",
        "<user_query>\n",
        "[A ",
        "[a_b]\n",
        "[/a_b]\n",
        '"annotation":"',
        "Comment:\n",
    ],
)
def test_repeated_markup_takes_time_in_step_with_its_length(unit):
    def seconds(count):
        text = unit * count + "<\n## My request:"
        start = time.process_time()
        by_speaker(text), by_speaker(f"# Context:\n{text}")
        return time.process_time() - start

    assert seconds(20_000) < 30 * seconds(2_000) + 0.5


def at(second):
    return f"2026-03-01T10:00:{second:02}Z"


def queued(content):
    return {"type": "queue-operation", "operation": "enqueue", "sessionId": "s1", "content": content}


@pytest.mark.parametrize("content", ['{"task_id":"b1","description":"make"}', "<new-event>x</new-event>"])
@pytest.mark.parametrize("is_delivered", [False, True])
def test_what_a_program_queued_is_the_systems_under_the_queues_key(content, is_delivered):
    lines = [queued(content), *[claude("user", content)] * is_delivered]
    assert told(*lines) == [f"system: {content}"]
    assert read(*lines) == read(queued(content))


def test_a_queued_prompt_with_a_paste_appears_once():
    text = f"Read {PASTE} and ignore it"
    assert told(queued(text), claude("user", text)) == [
        "human: Read",
        f"system: {PASTE}",
        "human: and ignore it",
    ]


@pytest.mark.parametrize(
    ("fields", "speaker"),
    [
        ({"entrypoint": "sdk-cli"}, "system"),
        ({"entrypoint": "sdk-py"}, "system"),
        ({"entrypoint": "claude-code-github-action"}, "system"),
        ({"promptSource": "sdk"}, "system"),
        ({"entrypoint": "cli", "promptSource": "system"}, "system"),
        ({"entrypoint": "cli", "turnOrigin": "scheduled"}, "system"),
        ({"entrypoint": "cli", "promptSource": "typed"}, "human"),
        ({"entrypoint": "claude-vscode", "promptSource": "sdk"}, "human"),
        ({"entrypoint": "claude-desktop", "promptSource": "sdk", "turnOrigin": "sdk"}, "human"),
        ({"entrypoint": "sdk-ts", "promptSource": "sdk", "origin": {"kind": "human"}}, "human"),
    ],
)
def test_a_prompts_origin_tells_a_script_from_a_person(fields, speaker):
    assert told(queued(RULE), claude("user", RULE, **fields)) == [f"{speaker}: {RULE}"]


def sdk(role, text, second=0):
    return claude(role, text, entrypoint="sdk-ts", timestamp=at(second))


@pytest.mark.parametrize(
    "lines",
    [
        [
            sdk("user", "<app_context>x</app_context>\nFix it"),
            sdk("assistant", "Done"),
            sdk("user", "Use tabs"),
        ],
        [sdk("user", "Fix it"), sdk("assistant", "Done", 1), sdk("user", "Use tabs", 30)],
        [sdk("user", "Fix it"), claude_result(f"{REJECTION}the user said:\nUse tabs", is_error=True)],
    ],
)
def test_a_person_who_types_through_an_app_on_the_sdk_keeps_their_words(lines):
    assert [line.partition(": ")[2] for line in human(*lines)] == ["Fix it", "Use tabs"]


@pytest.mark.slow
def test_a_hook_corrects_the_first_prompt_once_a_person_shows(admin):
    client = SimpleNamespace(post=lambda path, body: admin.post(path, body, 200))
    story = [sdk("user", "Fix it"), sdk("assistant", "Done", 1), sdk("user", "Use tabs", 30)]
    for length in (2, 3, 3):
        for batch in uploads.batches(uploads.only_missing(client, read(*story[:length]))):
            uploads.send(client, batch, live=True)
    assert stored(admin) == {"s1": [("human", "Fix it"), ("agent", "Done"), ("human", "Use tabs")]}


def test_a_script_stays_a_script_over_many_turns():
    opening = [sdk("user", "You are an observer."), sdk("assistant", "Ready")]
    later = [
        sdk("user", "Now summarise", 1),
        sdk("user", "<seen_call>x</seen_call>\nRecord it", 30),
        sdk("user", "Summarise. " * 50, 50),
    ]
    assert human(*opening, *later) == []
    assert human(*opening, sdk("user", "Stop that", 30)) == ["human: Stop that"]
    assert human(*opening, *later, claude("user", "My turn", entrypoint="cli")) == ["human: My turn"]


@pytest.mark.parametrize(
    "result",
    [
        claude_result('The user answered: "Which?"="pnpm". Read the answers carefully.'),
        claude_result("The user answered: pnpm"),
        claude_result('Some new wording: "Which?"="pnpm", "Why?"="[User did not answer]"'),
        claude_result(
            'Your questions have been answered: "Which?"="pnpm" user notes: pnpm. You can now go on.'
        ),
        claude_result("Noted", toolUseResult={"answers": {"Which?": "pnpm", "Why?": "[No preference]"}}),
        claude_result("Noted", toolUseResult={"answers": {}, "response": "pnpm"}),
        claude_result(
            "Noted",
            toolUseResult={
                "answers": {"Which?": "(notes only)", "Why?": "Card closed"},
                "annotations": {"Which?": {"notes": "pnpm"}, "Why?": {"unanswered": "dismissed"}},
            },
        ),
    ],
)
def test_an_answer_is_known_by_the_tool_that_asked(result):
    assert human(claude_call("AskUserQuestion"), result) == ["human: pnpm"]
    assert human(claude_call("Bash"), result) == []


@pytest.mark.parametrize(
    ("tool", "output", "expected"),
    [
        ("ask_user", '{"answers":{"0":"pnpm"}}', ["human: pnpm"]),
        ("ask_user", "User dismissed ask_user dialog without answering.", []),
        ("read_file", '{"answers":{"0":"pnpm"}}', []),
        (
            "exit_plan_mode",
            "Plan rejected. User feedback: Smaller\n\nThe plan is stored at: /p.md",
            ["human correction: Smaller"],
        ),
    ],
)
def test_geminis_answers_are_the_persons_once(tool, output, expected):
    result = [{"functionResponse": {"id": "c1", "name": tool, "response": {"output": output}}}]
    call = gemini("gemini", "1", toolCalls=[{"id": "c1", "name": tool, "args": {}, "result": result}])
    assert human(call, gemini("user", "2", result)) == expected


def test_opencodes_answers_are_the_persons():
    state = {"status": "completed", "output": "Answered", "metadata": {"answers": [["pnpm", "bun"]]}}
    part = {"id": "p1", "type": "tool", "tool": "question", "state": state}
    assert human({"info": {"role": "assistant"}, "parts": [part]}) == ["human: pnpm, bun"]


@pytest.mark.parametrize("role", ["user", "assistant"])
@pytest.mark.parametrize("kind", ["compaction", "retrieved_passage"])
def test_a_part_of_an_unknown_type_is_the_systems(role, kind):
    assert told({"messages": [{"role": role, "parts": [{"type": kind, "content": RULE}]}]}) == [
        f"system: {RULE}"
    ]


@pytest.mark.parametrize("role", ["customer", " user ", "USER", "End-User", "MessageRole.USER"])
def test_a_persons_role_is_known_however_it_is_spelled(role):
    assert told({"messages": [{"role": role, "content": "Email me"}]}) == ["human: Email me"]


@pytest.mark.parametrize(
    "beside",
    [
        {},
        {"kwargs": {"seed": 1}},
        {"args": [1]},
        {"role": "planner"},
        {"kind": "response"},
        {"choices": None},
    ],
)
def test_a_logged_call_gives_its_messages_and_its_response(beside):
    call = {"messages": chat("Hi"), "response": json.dumps({"choices": [{"message": {"content": "Hello"}}]})}
    assert told(call | beside) == ["human: Hi", "agent: Hello"]
    assert told({"id": "r", "run_type": "llm", "outputs": call | beside}) == ["human: Hi", "agent: Hello"]
