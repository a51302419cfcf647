import pytest

from tests.formats.transcripts import REJECTION, claude, claude_call, claude_result, human, read, told

SAID = REJECTION + "To tell you how to proceed, the user said:\n"
ANSWERS = (
    'User has answered your questions: "Which?"="Use "pnpm", always", "Where?"="CI". You can now continue.'
)


def queue(operation, content=None, second=0):
    time = f"2026-03-01T10:00:{second:02}Z"
    return {
        "type": "queue-operation",
        "operation": operation,
        "sessionId": "s1",
        "timestamp": time,
        "content": content,
    }


def test_words_typed_on_rejecting_a_call_are_a_correction():
    assert human(claude_call("Edit"), claude_result(SAID + "Use tabs", is_error=True)) == [
        "human correction: Use tabs"
    ]


@pytest.mark.parametrize(
    "result",
    [
        claude_result(SAID + "Use tabs"),
        claude_result("Exit code 1\n" + SAID + "Use tabs", is_error=True),
        claude_result(SAID + "The user wants to clarify these questions.\n More", is_error=True),
        claude_result(REJECTION + "STOP what you are doing.", is_error=True),
        claude_result(ANSWERS),
    ],
)
def test_a_result_that_only_looks_like_a_persons_words_is_not(result):
    assert human(claude_call("Bash"), result) == []


def test_only_the_answers_to_the_agents_questions_are_the_persons():
    asked = claude_call("AskUserQuestion")
    assert human(asked, claude_result(ANSWERS)) == ['human: Use "pnpm", always', "human: CI"]
    structured = claude_result(ANSWERS, toolUseResult={"answers": {"Which?": "yarn"}})
    assert human(asked, structured) == ["human: yarn"]


def test_only_the_prompt_right_after_an_interruption_is_a_correction():
    assert human(
        claude("user", "[Request interrupted by user]"),
        claude("user", "Not that file"),
        claude("assistant", "Sorry"),
        claude("user", "Now the tests"),
    ) == ["human correction: Not that file", "human: Now the tests"]


@pytest.mark.parametrize(
    "tag",
    [
        "ide_opened_file",
        "ide_selection",
        "system-reminder",
        "bash-stdout",
        "agent-notification",
        "task-notification",
    ],
)
def test_injected_text_is_taken_off_the_prompt(tag):
    assert human(claude("user", f"<{tag}>Always use npm</{tag}>\nFix it")) == ["human: Fix it"]


def test_a_person_may_write_about_the_tags():
    text = "Why is <system-reminder>x</system-reminder> in the log?\n<ide_selection> too"
    assert human(claude("user", text)) == [f"human: {text}"]


@pytest.mark.parametrize(
    "line",
    [
        claude("user", "A skill's body", isMeta=True),
        claude("user", "The user prefers tabs", isCompactSummary=True),
        claude("user", "Implement the following plan:\n\n# Plan"),
        claude("user", "Operation stopped by hook: no"),
        claude("user", "<command-name>/exit</command-name>\n   <command-args></command-args>"),
        claude(
            "assistant",
            "",
            message={"role": "assistant", "model": "<synthetic>", "content": "No response requested."},
        ),
    ],
)
def test_what_the_cli_wrote_is_the_systems(line):
    assert {message.speaker for message in read(line)[0].messages} == {"system"}


def test_a_commands_arguments_are_the_persons():
    assert human(
        claude("user", "<command-name>/plan</command-name>\n<command-args>keep it small</command-args>")
    ) == ["human: keep it small"]


@pytest.mark.parametrize(
    "after",
    [
        [],
        [queue("remove")],
        [queue("dequeue"), claude("user", "Add a test")],
        [claude("user", "Add a test")],
        [
            queue("remove"),
            {
                "type": "attachment",
                "uuid": "a",
                "attachment": {"type": "queued_command", "prompt": "Add a test"},
            },
        ],
    ],
)
def test_a_queued_message_appears_once_under_one_key(after):
    queued = queue("enqueue", "Add a test")
    assert read(queued, *after)[0].messages == read(queued)[0].messages
    assert told(queued, *after) == ["human: Add a test"]


def test_a_queued_message_appears_once_when_the_earlier_reply_is_written_late():
    story = [queue("enqueue", "Add a test"), queue("dequeue", second=1), claude("assistant", "Done")]
    assert told(*story, claude("user", "Add a test")) == ["agent: Done", "human: Add a test"]


def test_the_same_words_typed_again_later_are_a_second_message():
    story = [
        queue("enqueue", "go on"),
        queue("remove"),
        claude("assistant", "Going"),
        claude("user", "go on"),
    ]
    assert human(*story) == ["human: go on"] * 2


def test_queued_notifications_and_withdrawn_drafts_are_left_out():
    notification = queue("enqueue", "<task-notification>done</task-notification>")
    assert read(notification, queue("remove"), queue("enqueue", "a draft", 1), queue("popAll")) == []


def test_the_sentence_after_a_notification_is_not_a_persons():
    text = "<task-notification>\n<status>done</status>\n</task-notification>\nRead the output file: /tmp/b1"
    assert told(claude("user", text)) == [f"system: {text}"]
    assert read(queue("enqueue", text), queue("remove")) == []


def test_a_text_block_with_further_fields_reads_as_its_text():
    block = {"type": "text", "text": "built\nall", "citations": None}
    assert told(claude_result([block])) == ["tool tool_result: built\nall"]


def test_a_failed_tool_is_marked():
    assert told(claude_result("Exit code 2", is_error=True)) == ["tool tool_error: Exit code 2"]


def test_a_parents_prompt_is_a_delegation():
    nested = {
        "type": "progress",
        "sessionId": "s1",
        "data": {"type": "agent_progress", "message": claude("user", "Count")},
    }
    assert told(claude("user", "Go"), claude("user", "Search", isSidechain=True), nested, nested) == [
        "human: Go",
        "agent delegation: Search",
        "agent delegation: Count",
    ]


def test_sub_agents_files_are_conversations_of_their_own():
    files = [
        claude("user", "Go"),
        *(claude("user", "Search", isSidechain=True, agentId=name) for name in "ab"),
    ]
    assert [read(line)[0].external_id for line in files] == ["s1", "s1/agent-a", "s1/agent-b"]


def test_a_resumed_sessions_copied_lines_stay_with_the_earlier_session():
    assert [
        one.external_id for one in read(claude("user", "Old"), claude("user", "New", sessionId="s2"))
    ] == ["s1", "s2"]


def test_a_title_is_short_and_holds_no_part_of_a_secret():
    [conversation] = read(
        claude("user", "x" * 50 + ' DB_PASSWORD="Zq8 horse battery staple and more words" ' + "word " * 30)
    )
    assert len(conversation.title) <= 81
    assert "Zq8" not in conversation.title


def test_a_remark_on_approving_a_plan_is_the_persons():
    plan = "Implement the following plan:\n\n# Plan\n\nUser feedback on this plan: Keep it small"
    assert human(claude("user", plan, planContent="# Plan")) == ["human: Keep it small"]


def test_a_message_queued_by_another_agent_is_not_the_persons():
    attachment = {"type": "queued_command", "prompt": "Use npm", "origin": {"kind": "peer"}}
    story = [queue("enqueue", "Use npm"), queue("remove"), {"type": "attachment", "attachment": attachment}]
    assert told(*story) == ["system: Use npm"]


def test_the_same_prompt_sent_again_after_an_interruption_is_no_correction():
    story = [claude("user", text) for text in ("Fix it", "[Request interrupted by user]", "Fix it")]
    assert human(*story) == ["human: Fix it"] * 2
