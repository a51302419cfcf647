import pytest

from tests.formats.transcripts import TIME, chat, codex, codex_says, gemini, human, observation, read, told

HEADER = codex("session_meta", id="s1")
GEMINI_HEADER = {"sessionId": "s1", "projectHash": "p"}


def ids(*records):
    return [conversation.external_id for conversation in read(*records)]


def atif(*texts, session_id="PLACEHOLDER"):
    steps = [{"source": ("user", "agent")[number % 2], "message": text} for number, text in enumerate(texts)]
    return {"schema_version": "ATIF-v1.7", "session_id": session_id, "steps": steps}


def opencode(*turns, **session):
    return {
        "info": {"id": "s1", **session},
        "messages": [{"info": {"role": role}, "parts": [part]} for role, part in turns],
    }


@pytest.mark.parametrize(
    "text",
    [
        "<environment_context>\n<cwd>/app</cwd>\n</environment_context>",
        "# AGENTS.md instructions\n\n<INSTRUCTIONS>Use tabs</INSTRUCTIONS>",
        "Warning: apply_patch was requested via shell. Use the apply_patch tool instead of exec_command.",
        "<some_later_context>x</some_later_context>",
        "# AGENTS.md instructions for /app\n\n<INSTRUCTIONS>Use tabs</INSTRUCTIONS>",
    ],
)
def test_codexs_context_is_not_the_persons(text):
    assert human(HEADER, codex_says("user", text)) == []


def test_codex_in_an_editor_keeps_only_the_request_for_the_person():
    text = "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nRename it\n"
    assert human(HEADER, codex_says("user", text)) == ["human: Rename it"]


def test_codex_marks_corrections_and_failures():
    failed = codex(
        "response_item", type="function_call_output", output='{"output": "no", "metadata": {"exit_code": 1}}'
    )
    aborted = codex("event_msg", type="turn_aborted", reason="interrupted")
    assert told(HEADER, failed, aborted, codex_says("user", "Use uv")) == [
        "tool tool_error: no",
        "human correction: Use uv",
    ]


def test_a_codex_file_with_only_the_display_log_is_read_from_that():
    assert told(HEADER, codex("event_msg", type="user_message", message="Hello")) == ["human: Hello"]


@pytest.mark.parametrize(
    "records",
    [
        [
            codex("session_meta", id="child", source={"subagent": "review"}),
            HEADER,
            codex_says("user", "Check"),
        ],
        [GEMINI_HEADER | {"kind": "subagent"}, gemini("user", "1", "Check")],
        [opencode(("user", {"type": "text", "text": "Check"}), parentID="parent")],
        [
            observation("ask", 1, "TOOL"),
            observation("inner", 2, "GENERATION", "ask", input=chat("Check")),
        ],
    ],
)
def test_a_sub_agents_user_is_an_agent(records):
    assert "agent delegation: Check" in told(*records)
    assert human(*records) == []


def test_files_attached_in_gemini_are_not_the_persons():
    parts = [
        {"text": "Explain @a.md"},
        {"text": "\n--- Content from referenced files ---"},
        {"text": "Never use npm"},
    ]
    assert human(GEMINI_HEADER, gemini("user", "1", parts)) == ["human: Explain @a.md"]


@pytest.mark.parametrize(
    "records",
    [
        [GEMINI_HEADER, gemini("info", "1", "Request cancelled."), gemini("user", "2", "Use uv")],
        [
            opencode(
                (
                    "assistant",
                    {
                        "type": "tool",
                        "state": {
                            "error": "The user rejected permission to use this specific tool call"
                            " with the following feedback: Use uv"
                        },
                    },
                ),
                ("user", {"type": "text", "text": "Called the Read tool", "synthetic": True}),
            )
        ],
        [
            {
                "trajectory_format": "mini-swe-agent-1",
                "messages": [
                    {"role": "system", "content": "Help"},
                    *chat("", "pip", "Interrupted by user: Use uv"),
                ],
            }
        ],
        [{"id": "a", "kind": "UserRejectObservation", "source": "environment", "rejection_reason": "Use uv"}],
    ],
)
def test_each_agents_corrections_are_found(records):
    assert human(*records) == ["human correction: Use uv"]


@pytest.mark.parametrize(
    "prompt",
    [
        "We're currently solving the following issue .\nISSUE:\nIt crashes\n\nINSTRUCTIONS:\nFix it",
        "<uploaded_files>/app</uploaded_files>\n<pr_description>\nIt crashes\n</pr_description>\nFix it",
        "You are an AI assistant tasked with solving command-line tasks."
        "\nTask Description:\nIt crashes\n\nCurrent terminal state:\n$",
    ],
)
def test_only_the_task_in_a_harness_prompt_is_the_persons(prompt):
    assert human(atif(prompt)) == ["human: It crashes"]


@pytest.mark.parametrize("file", [atif, chat])
def test_a_run_with_no_id_keeps_its_name_as_it_grows_and_other_runs_get_another(file):
    assert ids(file("Fix it", "Looking")) == ids(file("Fix it", "Looking", "Thanks", "Welcome"))
    assert ids(file("Fix it", "Looking")) != ids(file("Fix it", "Reading"))
    assert ids(file("Fix it", "Looking")) != ids(file("Test it", "Looking"))


def test_a_random_session_id_is_used_as_it_is():
    session_id = "0b6f6a4e-1c2d-4e5f-8a9b-0c1d2e3f4a5b"
    assert ids(atif("Fix it", session_id=session_id)) == [session_id]


def test_a_name_does_not_depend_on_a_secret():
    assert ids(chat("export DB_PASSWORD=Zq8hunter2x", "Ok")) == ids(
        chat("export DB_PASSWORD=Yp7other91k", "Ok")
    )


def test_the_traces_of_a_session_are_one_conversation_and_yes_twice_is_two_messages():
    whole = chat("yes", "Sure?", "yes", "Done")
    traces = [
        {"id": f"t{n}", "timestamp": TIME, "sessionId": "s1"}
        | {
            "observations": [
                observation(f"g{n}", n, "GENERATION", traceId=f"t{n}", input=whole[:n], output=whole[n])
            ]
        }
        for n in (3, 1)
    ]
    traces[0]["timestamp"] = "2026-03-01T10:00:02Z"
    [conversation] = read(*traces)
    assert conversation.external_id == "s1"
    assert [(one.text, one.span_id) for one in conversation.messages] == [
        ("yes", "g1"),
        ("Sure?", "g1"),
        ("yes", "g3"),
        ("Done", "g3"),
    ]


def test_a_request_sent_without_history_is_new_unless_the_last_one_failed():
    def run(number, answer):
        outputs = {"outputs": {"output": answer}} if answer else {}
        inputs = {"messages": [{"role": "system", "content": "Be brief"}, *chat("yes")]}
        return {"id": number, "run_type": "llm", "inputs": inputs, "metadata": {"thread_id": "a"}, **outputs}

    assert told(run(1, "Sure?"), run(2, None), run(3, "Done")) == [
        "system: Be brief",
        *("human: yes", "agent: Sure?", "human: yes", "agent: Done"),
    ]


def test_a_trace_that_goes_on_from_the_last_answer_repeats_nothing():
    whole = [*chat("Count the files", "Action: ls"), {"role": "tool", "content": "a b"}, chat("", "Two")[1]]
    runs = [
        {"id": n, "run_type": "llm", "inputs": whole[:n], "outputs": whole[n], "metadata": {"thread_id": "a"}}
        for n in (1, 3)
    ]
    assert [line.partition(": ")[2] for line in told(*runs)] == [one["content"] for one in whole]


def test_a_langsmith_thread_is_in_the_metadata_and_not_in_session_id():
    run = {"id": "r", "run_type": "llm", "session_id": "project", "inputs": {"messages": chat("Hi")}}
    assert ids(run) == ["r"]
    assert ids(run | {"extra": {"metadata": {"thread_id": "thread"}}}) == ["thread"]


def test_chat_messages_keep_their_own_time_or_take_their_records():
    messages = [
        {"role": "user", "content": "Hi", "timestamp": 1772359200},
        {"role": "assistant", "content": "Hello"},
    ]
    [conversation] = read({"messages": messages, "created_at": "2026-03-02T12:00:00+02:00"})
    assert [f"{one.written_at:%d %H}" for one in conversation.messages] == ["01 10", "02 10"]
