from tests.formats.transcripts import COPILOT_REQUEST, STORIES, copilot, human, read, told

START = copilot("session.start", sessionId="s1")


def call(call_id, name, **arguments):
    return copilot("tool.execution_start", toolCallId=call_id, toolName=name, arguments=arguments)


def result(call_id, content):
    return copilot("tool.execution_complete", toolCallId=call_id, success=True, result={"content": content})


def test_the_cli_says_which_prompts_a_person_typed():
    assert told(
        START,
        copilot("user.message", content="Use uv", transformedContent="<now>Today</now> Use uv"),
        copilot("user.message", content="How to read a PDF", source="skill-pdf"),
        copilot("user.message", content="Go on", isAutopilotContinuation=True),
        copilot("user.message", content="Find the tests") | {"agentId": "a1"},
        copilot("abort", reason="user_initiated"),
        copilot("user.message", content="Not pip"),
        copilot("system.message", content="You are a CLI. You are running in non-interactive mode."),
        copilot("user.message", content="Reply with OK"),
    ) == [
        "human: Use uv",
        "system: How to read a PDF",
        "system: Go on",
        "agent delegation: Find the tests",
        "human correction: Not pip",
        "system: You are a CLI. You are running in non-interactive mode.",
        "system: Reply with OK",
    ]


def test_the_cli_gives_answers_and_feedback_to_the_person_but_not_a_file_that_reads_like_them():
    rejection = {"message": "The user rejected this tool call. User feedback: Never push"}
    assert human(
        START,
        call("1", "ask_user", question="Which?"),
        result("1", "User responded: The small one"),
        call("2", "view", path="log"),
        result("2", "User responded: from a file"),
        call("3", "bash", command="git push"),
        copilot("tool.execution_complete", toolCallId="3", success=False, error=rejection),
    ) == ["human: The small one", "human correction: Never push"]


def test_calls_that_end_out_of_order_stand_beside_their_results():
    events = [
        START,
        call("1", "slow"),
        call("2", "quick"),
        call("3", "stuck"),
        result("2", "b"),
        result("1", "a"),
    ]
    assert [message.text for message in read(*events)[0].messages] == ["quick", "b", "slow", "a", "stuck"]


def session(*requests):
    numbered = [{"requestId": f"r{number}", **request} for number, request in enumerate(requests)]
    return {"sessionId": "s1", "responderUsername": "GitHub Copilot", "requests": numbered}


def test_a_chats_export_and_its_session_file_are_one_conversation():
    assert read(*STORIES["copilot-chat"][1]) == read(*STORIES["copilot-chat-log"][1])


def test_chat_tells_typed_prompts_and_answers_from_buttons():
    questions = {
        "kind": "questionCarousel",
        "questions": [{"id": "q", "message": "Which?"}],
        "data": {"q": {"selectedValue": "uv", "freeformValue": "never pip"}},
    }
    automatic = questions | {"answeredExternally": True}
    review = {"kind": "planReview", "content": "Step one", "data": {"feedback": "Test first"}}
    assert human(
        session(
            {"message": {"text": "Set it up"}, "response": [questions, automatic, review]},
            {"message": {"text": '@agent Continue: "Continue to iterate?"'}, "confirmation": "Continue"},
            {"message": {"text": "[Terminal ended]"}, "isSystemInitiated": True, "modelState": {"value": 2}},
            {"message": {"text": "Stop that"}},
        )
    ) == ["human: Set it up", "human: uv\nnever pip", "human: Test first", "human correction: Stop that"]


def test_a_reply_is_joined_around_references_and_keeps_commands_with_their_outcome():
    terminal = {
        "commandLine": {"original": "make"},
        "terminalCommandOutput": {"text": "No rule"},
        "terminalCommandState": {"exitCode": 2},
    }
    response = [
        {"kind": "thinking", "value": "Hmm"},
        {"value": "See "},
        {"kind": "inlineReference", "inlineReference": {"path": "/src/app.py"}},
        {"value": " first."},
        {"kind": "toolInvocationSerialized", "toolId": "run_in_terminal", "toolSpecificData": terminal},
    ]
    assert told(session({"response": response})) == [
        "agent: See `app.py` first.",
        "agent tool_call: run_in_terminal\ncommand: make",
        "tool tool_error: Exit code: 2\nNo rule",
    ]


def test_a_reply_that_is_still_being_written_waits_and_the_earlier_keys_stay():
    [early] = read(session(COPILOT_REQUEST | {"modelState": {"value": 0}}))
    [whole] = read(session(COPILOT_REQUEST))
    assert early.messages == whole.messages[:-1]


def test_a_chat_with_few_fields_is_read_and_a_hidden_request_is_not_the_persons():
    requests = [
        {"message": {"parts": [{"text": "Use "}, {"text": "uv"}]}, "response": [{"value": "Ok"}]},
        {"message": {"text": "Go on"}, "response": [], "hiddenFromTranscript": True},
    ]
    assert told({"requests": requests}) == ["human: Use uv", "agent: Ok", "system: Go on"]
