"""One item of the log that Codex's model saw, as messages."""

import re

from core.speakers import Kind, Speaker
from traces.answers import answered
from traces.assembly import reassigned
from traces.command_results import command_result
from traces.decoding import decode_message, output_text, tool_result
from traces.formats.codex_origins import METADATA
from traces.loose import Record, as_record, as_records, as_text, dig, unwrap
from traces.shapes import ParsedMessage

TYPES = """
    message agent_message reasoning function_call function_call_output custom_tool_call custom_tool_call_output
    local_shell_call local_shell_call_output web_search_call tool_search_call tool_search_output
    image_generation_call additional_tools configuration_update ghost_snapshot compaction compaction_summary
    compaction_trigger context_compaction other
""".split()  # noqa: SIM905
# Later versions label each part of a message. Under role `user`, any other label marks a program's text.
TYPED_LABEL = re.compile(r"user\.(?!heartbeat|goal).*|unknown|")
SHELL_TOOLS = ("shell", "container.exec", "shell_command", "local_shell_call")
EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,9})$", re.MULTILINE)
# Codex adds new kinds of context often, always as one element with a snake_case name. Images get markers.
CONTEXT = re.compile(r"<([a-z]+(?:[_ ][a-z]+)+)[^<>]*>.*</\1>|</?image\b[^<>]*>", re.DOTALL)
# How the answers arrive to a question that the agent asked without waiting.
LATE_ANSWERS = re.compile(r"\s*<(send_user_message_question_reply)>(.*)</\1>\s*", re.DOTALL)


def is_output(item: Record) -> bool:
    return as_text(item.get("type")).endswith("_call_output")


def decode_item(item: Record) -> list[ParsedMessage]:
    """Any item but a call's output."""
    parts = item.get("content")
    if item.get("role") != "user" or not isinstance(parts, list):
        messages = decode_message(item)
        for message in messages if item.get("type") == "agent_message" else ():
            message.kind = Kind.DELEGATION
        return messages
    labels = dig(item, METADATA, "content_item_kinds")
    if not isinstance(labels, list) or len(labels) != len(parts):
        labels = [None] * len(parts)
    return [message for part, label in zip(parts, labels, strict=True) for message in _user_part(part, label)]


def decode_output(item: Record, tool: str | None) -> list[ParsedMessage]:
    """`tool` is None if the call is not in this file."""
    output, call_id = item.get("output"), item.get("call_id")
    structured = as_record(unwrap(output))
    if tool in ("request_user_input", None) and (answers := _answers(structured)):
        return answers
    if "metadata" in structured and "output" in structured:
        exit_code = dig(structured, "metadata", "exit_code")
        if tool in SHELL_TOOLS:
            return command_result(structured["output"], call_id, exit_code)
        return tool_result(structured["output"], call_id, failed=bool(exit_code))
    if "success" in as_record(output):
        return tool_result(structured.get("content"), call_id, failed=structured["success"] is False)
    heading = output_text(output).partition("\nOutput:")[0]
    code = EXIT_CODE.search(heading)
    failed = heading.startswith("Script failed\n") or bool(code and int(code[1]))
    return tool_result(output, call_id, failed=failed)


def _user_part(part: object, label: object) -> list[ParsedMessage]:
    reply = LATE_ANSWERS.fullmatch(as_text(dig(part, "text")))
    if reply and (answers := answered(answer.get("answer") for answer in as_records(unwrap(reply[2])))):
        return answers
    messages = decode_message({"role": "user", "content": [part]})
    for message in messages:
        if not TYPED_LABEL.fullmatch(as_text(label)) or CONTEXT.fullmatch(message.text.strip()):
            reassigned([message], Speaker.SYSTEM)
    return messages


def _answers(output: Record) -> list[ParsedMessage]:
    """For each question, the options that the person picked and the note that they typed."""
    lists = [dig(question, "answers") for question in as_record(output.get("answers")).values()]
    answers = [answer for answers in lists if isinstance(answers, list) for answer in answers]
    return answered([as_text(answer).removeprefix("user_note: ") for answer in answers])
