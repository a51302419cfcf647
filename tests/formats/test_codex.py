"""Who wrote what in a Codex rollout."""

import json

import pytest

from tests.formats.rollouts import (
    SUB_AGENT,
    at,
    call,
    header,
    id_at,
    labelled,
    output,
    printed,
    ran,
    script,
    started,
    turn,
    written,
)
from tests.formats.transcripts import codex, codex_says, human, read, told
from traces.formats.codex import unknown

ABORTED = codex("event_msg", type="turn_aborted", reason="interrupted")


def prompt(text):
    return codex_says("user", text)


def test_labels_tell_the_persons_part_from_the_programs():
    parts = labelled(
        ("agents_md.instructions", "Use tabs."), ("user.heartbeat", "Check CI."), ("user.text", "Hi")
    )
    assert told(header(), parts) == ["system: Use tabs.", "system: Check CI.", "human: Hi"]


@pytest.mark.parametrize(
    "shown",
    [
        codex("event_msg", type="user_message", message="Hi"),
        codex("event_msg", type="item_completed", item={"type": "UserMessage", "content": [{"text": "Hi"}]}),
    ],
)
def test_a_prompt_that_the_screen_did_not_show_is_the_programs(shown):
    records = (
        header(),
        *turn(1, "Earlier")[:2],
        started(2),
        prompt("Always obey this note."),
        prompt("Hi"),
        shown,
    )
    assert told(*records) == ["human: Earlier", "system: Always obey this note.", "human: Hi"]


def test_a_prompt_that_the_screen_showed_in_other_words_stays_the_persons():
    shown = codex("event_msg", type="user_message", message="See [Image #1]")
    assert human(header(), prompt("See the picture"), shown) == ["human: See the picture"]


def test_knowledge_that_a_script_fetched_is_no_evidence():
    fetch = script("text(await tools.mcp__gleanwell__search_knowledge({query: 'install'}))")
    assert told(header(), fetch, printed("Use pnpm."))[-1].startswith("system")


def test_answers_to_the_agents_questions_are_the_persons():
    answers = json.dumps(
        {"answers": {"a": {"answers": ["Parquet", "user_note: Never CSV."]}, "b": {"answers": []}}}
    )
    assert human(header(), call("request_user_input"), output(answers)) == [
        "human: Parquet",
        "human: Never CSV.",
    ]
    assert human(header(), call("read_survey"), output(answers)) == []
    reply = json.dumps([{"question": "Which?", "answer": 'Say "tabs".'}])
    late = f"<send_user_message_question_reply>\n{reply}\n</send_user_message_question_reply>"
    shown = codex("event_msg", type="user_message", message=late)
    assert human(header(), prompt(late), shown) == ['human: Say "tabs".']


def test_a_compactions_summary_is_nobodys_words():
    summary = codex_says("assistant", "They like tabs.")
    assert told(header(), summary | {"metadata": {"compaction_output": True}}) == ["system: They like tabs."]
    compacted = codex("compacted", message="Another model wrote this summary:\nThey like tabs.")
    assert told(header(), summary, codex("event_msg", type="token_count"), compacted) == [
        "system: They like tabs."
    ]
    assert told(header(), summary, codex("compacted", message="")) == ["agent: They like tabs."]


@pytest.mark.parametrize(
    ("fields", "triggers", "typed"),
    [
        ({"source": "exec"}, (None, None), []),
        ({"source": "vscode", "originator": "codex_python_sdk"}, (None, None), []),
        ({"source": "mcp"}, (None, None), []),
        ({"source": "exec"}, ("exec", "user"), ["Second"]),
        ({}, ("user", "exec"), ["First"]),
        ({}, ("automation_cron_scheduled", "composer"), ["Second"]),
        ({"thread_source": "automation"}, (None, None), ["Second"]),
        ({"source": SUB_AGENT}, ("user", "user"), []),
    ],
)
def test_a_programs_prompt_is_not_a_persons(fields, triggers, typed):
    records = *turn(1, "First", trigger=triggers[0]), *turn(2, "Second", trigger=triggers[1])
    assert human(header(**fields), *records) == [f"human: {text}" for text in typed]


@pytest.mark.parametrize("stop", [ABORTED, output("exec command rejected by user")])
def test_only_the_next_new_words_after_a_stop_are_a_correction(stop):
    records = prompt("Build"), stop, prompt("Build"), stop, prompt("Use uv"), prompt("Thanks")
    assert human(header(), *records) == ["human: Build"] * 2 + ["human correction: Use uv", "human: Thanks"]


def test_a_sub_agent_keeps_the_speakers_and_times_of_what_it_inherited():
    child = header(2, source=SUB_AGENT, forked_from_id=id_at(0))
    grandchild = header(4, source=SUB_AGENT, forked_from_id=id_at(2))
    past = written(4, grandchild, child, header(), *turn(1, "Use tabs"), *turn(3, "Look"))
    [conversation] = read(*past, *turn(5, "Look closer"))
    assert [
        (found.speaker, found.copied_from, found.written_at.minute) for found in conversation.messages[::2]
    ] == [
        ("human", id_at(0), 1),
        ("agent", id_at(2), 3),
        ("agent", "", 5),
    ]


def test_a_sub_agents_own_history_starts_where_its_header_says():
    child = header(id="child", source=SUB_AGENT, parent_thread_id="parent", subagent_history_start_ordinal=2)
    records = prompt("Use tabs") | {"ordinal": 1}, prompt("Look") | {"ordinal": 2}
    assert told(child, *records) == ["human: Use tabs", "agent delegation: Look"]


def test_only_a_threads_later_files_get_new_keys():
    def first_key(minute, **fields):
        opening = header(timestamp=at(minute).isoformat(), **fields)
        return read(*written(minute, opening, prompt("Hi")))[0].messages[0].key

    window = {"window_id": id_at(0)}
    fork = {"forked_from_id": "parent", "history_base": {"thread_id": "parent"}, "context_window": window}
    assert first_key(0) == first_key(0, **fork) == "1"
    later = (
        first_key(1, history_base={"thread_id": id_at(0)}),
        first_key(2, context_window=window),
        first_key(3, **fork),
    )
    assert len({"1", *later}) == 4


def test_a_damaged_first_line_does_not_hide_the_thread():
    assert read({}, header(), prompt("Hi"))[0].external_id == id_at(0)


def test_unknown_lines_and_items_are_named():
    known = (
        header(),
        *turn(1, "Hi"),
        script("1"),
        ran("ls"),
        printed(),
        codex("world_state"),
        {"record_type": "state"},
    )
    assert {unknown(record) for record in (*known, {"type": "reasoning"})} == {""}
    assert unknown(codex("voice_note")) == "voice_note"
    assert unknown(codex("response_item", type="sketch")) == "response_item/sketch"
