"""The reply to one request in Copilot Chat: the parts that VS Code showed, and what the model was sent."""

from collections.abc import Iterator
from typing import Any

from core.speakers import Speaker
from traces.assembly import command_result
from traces.decoding import said, tool_call
from traces.loose import Record, as_id, as_record, as_records, as_text, dig, first
from traces.shapes import ParsedMessage

TOOL = "toolInvocationSerialized"
# Markdown has no kind.
PROSE = (None, "markdownContent", "markdownVuln", "inlineReference")
READ = (*PROSE, TOOL, "questionCarousel", "planReview", "textEditGroup")
IGNORED = (
    *("thinking", "undoStop", "codeblockUri", "prepareToolInvocation", "clearToPreviousToolInvocation"),
    *("progressMessage", "progressTask", "progressTaskSerialized", "mcpServersStarting", "warning", "info"),
    *("confirmation", "elicitation", "elicitationSerialized", "command", "extensions", "hook", "treeData"),
    *("notebookEditGroup", "workspaceEdit", "multiDiffData", "pullRequest", "disabledClaudeHooks"),
    *("autoModeResolution", "mcpServersStartingSlow", "mcpAuthenticationRequired"),
)
# The states "pending" and "needs input".
UNFINISHED = (0, 4)


def unknown_part(response: Any) -> str:
    kinds = (part.get("kind") for part in as_records(response))
    return next((as_text(kind) for kind in kinds if kind not in READ + IGNORED), "")


def decode(request: Record, *, is_last: bool) -> Iterator[tuple[int, list[ParsedMessage]]]:
    """Messages with the place of their part, which stays the same as the reply grows."""
    response = request.get("response")
    parts = [{"value": response}] if isinstance(response, str) else as_records(response)
    calls = _model_calls(request, parts)
    prose, start = "", 0
    for place, part in enumerate(parts):
        if part.get("kind") in PROSE:
            prose += _prose(part)
        elif part.get("kind") in READ:
            yield start, _spoken(prose)
            prose, start = "", place + 1
            yield place, _action(part, calls.get(as_id(part.get("toolCallId")), {}))
    if not (is_last and dig(request, "modelState", "value") in UNFINISHED):
        yield start, _spoken(prose)


def _prose(part: Record) -> str:
    if part.get("kind") != "inlineReference":
        return _markdown(part.get("content") or part)
    target = part.get("inlineReference")
    path = as_text(dig(target, "path") or dig(target, "uri", "path"))
    return f"`{as_text(part.get('name') or dig(target, 'name')) or path.rpartition('/')[2]}`"


def _markdown(value: Any) -> str:
    return as_text(dig(value, "value") or value)


def _spoken(prose: str) -> list[ParsedMessage]:
    """The fences that stood around an edit are left without their content."""
    return said(Speaker.AGENT, prose.strip()) if prose.strip("`\n ") else []


def _action(part: Record, call: Record) -> list[ParsedMessage]:
    if part["kind"] == "questionCarousel":
        return list(_questions(part))
    if part["kind"] == "planReview":
        feedback = said(Speaker.HUMAN, as_text(dig(part, "data", "feedback")))
        return said(Speaker.AGENT, _markdown(part.get("content"))) + feedback
    if part["kind"] == "textEditGroup":
        groups = part.get("edits")
        edits = [edit for group in groups for edit in as_records(group)] if isinstance(groups, list) else []
        text = "\n".join(as_text(edit.get("text")) for edit in edits)
        return [tool_call("edit", {"path": dig(part, "uri", "path"), "text": text})]
    details, call_id = as_record(part.get("toolSpecificData")), part.get("toolCallId")
    command = first(details.get("commandLine"), "userEdited", "original") or details.get("command")
    arguments = (
        {"command": command} if command else call.get("arguments") or dig(part, "resultDetails", "input")
    )
    output = (
        dig(details, "terminalCommandOutput", "text")
        or _flattened(call.get("result") or dig(part, "resultDetails", "output"))
        or first(details, "result", "output")
    )
    name = "run_in_terminal" if command else call.get("name") or part.get("toolId")
    exit_code = dig(details, "terminalCommandState", "exitCode")
    return [
        tool_call(name, arguments or _markdown(part.get("invocationMessage")), call_id),
        *command_result(output, exit_code, call_id, failed=dig(part, "resultDetails", "isError") is True),
    ]


def _questions(part: Record) -> Iterator[ParsedMessage]:
    questions = as_records(part.get("questions"))
    asked = (_markdown(first(question, "message", "title")) for question in questions)
    yield from said(Speaker.AGENT, "\n".join(asked))
    answerer = Speaker.SYSTEM if part.get("answeredExternally") else Speaker.HUMAN
    for question in questions:
        answer = as_record(part.get("data")).get(as_id(question.get("id")))
        chosen = first(answer, "selectedValues", "selectedValue")
        words = [*(chosen if isinstance(chosen, list) else [chosen]), dig(answer, "freeformValue"), answer]
        yield from said(answerer, "\n".join(filter(None, map(as_text, words))))


def _model_calls(request: Record, parts: list[Record]) -> dict[str, Record]:
    """Each call's name, arguments and result, by the id that its part has."""
    metadata = dig(request, "result", "metadata")
    results = as_record(dig(metadata, "toolCallResults"))
    calls = {
        as_id(call.get("id")).partition("__vscode")[0]: call | {"result": results.get(as_id(call.get("id")))}
        for step in as_records(dig(metadata, "toolCallRounds"))
        for call in as_records(step.get("toolCalls"))
    }
    shown = [as_id(part.get("toolCallId")) for part in parts if part.get("kind") == TOOL]
    # Older versions gave the parts ids of their own, so only the order pairs them.
    if len(shown) == len(calls) and calls.keys().isdisjoint(shown):
        return dict(zip(shown, calls.values(), strict=True))
    return calls


def _flattened(node: Any) -> str:
    """A result is a list of texts, or a tree of prompt elements."""
    if isinstance(node, list):
        return "".join(map(_flattened, node))
    if not isinstance(node, dict):
        return as_text(node)
    if node.get("type") == "embed" and not node.get("isText"):
        return ""
    text = _flattened(first(node, "text", "content", "value", "node", "children"))
    return f"\n{text}" if node.get("lineBreakBefore") else text
