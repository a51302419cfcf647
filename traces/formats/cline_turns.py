"""One turn of Cline or Roo Code. Nearly all that has role `user` is a tool's or the program's.

A person's words stand in a tag. A file can hold the same tag, so it counts only where the program puts it.
"""

import re
from collections.abc import Iterator

from core.speakers import Kind, Speaker
from traces.assembly import reassigned
from traces.decoding import output_text, said, tool_call, tool_result
from traces.loose import Record, as_id, as_record, as_records, as_text, dig, first, unwrap
from traces.shapes import ParsedMessage

ENVIRONMENT = "<environment_details>"
# Tools with which the agent talks to the person, whose result is the person's reply.
TALK = (
    "attempt_completion",
    "ask_followup_question",
    "ask_question",
    "plan_mode_respond",
    "plan_mode_response",
)
BOOKKEEPING = ("task_progress", "requires_approval")

_RESULT = re.compile(r"\[(\w++)(?:[^\n]{0,500}?| for .*?)\] Result:\s*", re.DOTALL)
_PERSON = re.compile(r"<(task|feedback|answer|user_message|user_input)(?: mode=\"\w+\")?>")
# Files, pages and instructions that the program attaches.
_ATTACHED = re.compile(r"<(\w+_(?:content|details|instructions|output|diagnostics))[ >]")
_FEEDBACK = re.compile(r"The user [^\n]{0,200}:\n(?=<feedback>)")
_DENIED = "The user denied this operation"
_INTERRUPTED = (_DENIED, "Command is still running")
_CLOSING_TAGS = ("</feedback>", "</user_message>")
_ROO_FEEDBACK = re.compile(
    r'\{"status":"(denied|approved|guidance)",(?:"message":"[^"]*",)?"feedback":("(?:[^"\\]|\\.)*")\}'
)
_FAILURES = (_DENIED, "The tool execution failed", '{"status":"error"', '{"status":"denied"')
_NOTICE = re.compile(r"\[[A-Z ]+\] ")
_CALL = re.compile(r"<(thinking|[a-z]+(?:_[a-z]+)+)>")
_PARAMETER = re.compile(r"<(\w+)>")


def blocks(turn: Record) -> list[Record]:
    content = turn.get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else as_records(content)


def decode(turn: Record, tools: dict[str, str]) -> list[ParsedMessage]:
    """`tools` has the tool's name for each call id so far, and is added to."""
    if turn.get("isSummary") or turn.get("isTruncationMarker"):
        return said(Speaker.SYSTEM, "\n".join(as_text(block.get("text")) for block in blocks(turn)))
    if turn.get("role") == "user":
        return list(_user(blocks(turn), tools))
    return list(_assistant(blocks(turn), tools)) if turn.get("role") == "assistant" else []


def _user(content: list[Record], tools: dict[str, str]) -> Iterator[ParsedMessage]:
    has_environment = any(ENVIRONMENT in as_text(block.get("text")) for block in content)
    # The tool whose heading came in a block of its own, before its output.
    announced = ""
    for block in content:
        text = as_text(block.get("text")).strip()
        tool, announced = announced, ""
        if block.get("type") == "tool_result":
            call_id = as_id(block.get("tool_use_id"))
            output = output_text(block.get("content")).strip()
            heading = _RESULT.match(output)
            tool = tools.get(call_id) or (heading[1] if heading else "")
            yield from _result(
                tool, output[heading.end() if heading else 0 :], call_id, block.get("is_error") is True
            )
        elif tool and not text.startswith(ENVIRONMENT):
            yield from _result(tool, text)
        elif heading := _RESULT.match(text):
            announced = heading[1] if heading.end() == len(text) else ""
            yield from _result(heading[1], text[heading.end() :])
        elif pieces := _around_person(text) or _roo_feedback(text):
            yield from pieces
        else:
            is_program = has_environment or len(content) > 1 or _NOTICE.match(text)
            yield from said(Speaker.SYSTEM if is_program else Speaker.HUMAN, text)


def _result(tool: str, output: str, call_id: str = "", is_error: bool = False) -> list[ParsedMessage]:
    if (tool in TALK or _FEEDBACK.match(output)) and (pieces := _around_person(output)):
        return pieces
    failed = is_error or output.startswith(_FAILURES)
    # What the person typed on denying a call, or while a command ran, follows the output.
    if output.startswith(_INTERRUPTED) and output.endswith(_CLOSING_TAGS):
        start = max((tag.start() for tag in _PERSON.finditer(output)), default=len(output))
        return tool_result(output[:start].strip(), call_id, failed=failed) + _around_person(output[start:])
    return _roo_feedback(output) or tool_result(output, call_id, failed=failed)


def _around_person(text: str) -> list[ParsedMessage]:
    """Empty if no person's words are in it."""
    position = 0
    while opening := _PERSON.search(text, position):
        attached = _ATTACHED.search(text, position, opening.start())
        if not attached:
            words, _, after = text[opening.end() :].partition(f"</{opening[1]}>")
            person = said(Speaker.HUMAN, words.strip())
            if opening[1] == "feedback":
                reassigned(person, Speaker.HUMAN, Kind.CORRECTION)
            return (
                said(Speaker.SYSTEM, text[: opening.start()].strip())
                + person
                + said(Speaker.SYSTEM, after.strip())
            )
        position = text.rfind(f"</{attached[1]}>", attached.end())
        if position < 0:
            break
    return []


def _roo_feedback(text: str) -> list[ParsedMessage]:
    """Roo Code writes feedback as JSON, before any output."""
    found = _ROO_FEEDBACK.match(text)
    words = as_text(dig(unwrap(found[0]), "feedback")) if found else ""
    if not found or not words:
        return []
    denied = found[1] == "denied"
    output = f"{_DENIED}." if denied else text[found.end() :].strip()
    return tool_result(output, failed=denied) + reassigned(
        said(Speaker.HUMAN, words), Speaker.HUMAN, Kind.CORRECTION
    )


def _assistant(content: list[Record], tools: dict[str, str]) -> Iterator[ParsedMessage]:
    for block in content:
        if block.get("type") == "tool_use":
            name, call_id = as_text(block.get("name")), as_id(block.get("id"))
            tools[call_id] = name
            yield from _call(name, as_record(block.get("input")), call_id)
        elif block.get("type") == "text":
            # A model without function calling writes its calls as XML.
            for name, inner in _elements(_CALL, as_text(block.get("text"))):
                if name == "thinking":
                    continue
                parameters = (
                    {key: value for key, value in _elements(_PARAMETER, inner) if key} if name else {}
                )
                yield from _call(name, parameters) if parameters else said(Speaker.AGENT, inner)


def _call(name: str, arguments: Record, call_id: str = "") -> list[ParsedMessage]:
    if name in TALK and (words := as_text(first(arguments, "result", "question", "response"))):
        return said(Speaker.AGENT, words)
    return [
        tool_call(name, {key: value for key, value in arguments.items() if key not in BOOKKEEPING}, call_id)
    ]


def _elements(opening_tag: re.Pattern[str], text: str) -> Iterator[tuple[str, str]]:
    """Each element's name and content. The text between them has no name."""
    position = 0
    while (opening := opening_tag.search(text, position)) and (
        end := text.find(f"</{opening[1]}>", opening.end())
    ) >= 0:
        yield "", text[position : opening.start()].strip()
        yield opening[1], text[opening.end() : end].strip()
        position = end + len(opening[0]) + 1
    yield "", text[position:].strip()
