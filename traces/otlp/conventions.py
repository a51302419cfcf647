"""Where each instrumentation puts a span's messages. A reader gives None for a span that is not its own."""

import json
import re
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from core.json_size import check_size
from core.speakers import Kind
from traces.decoding import decode_message, tool_call, tool_result
from traces.exchanges import prompt_in, reply_in
from traces.limits import check_message_count
from traces.loose import Record, as_record, as_text, dig, first, unwrap
from traces.otlp.contents import prepared, recall
from traces.otlp.spans import Span
from traces.otlp.steps import Role
from traces.shapes import ParsedMessage

MODEL_OPERATIONS = ("chat", "text_completion", "generate_content", "completion")
WRAPPER_OPERATIONS = ("invoke_agent", "invoke_workflow")
KIND = "openinference.span.kind"
# What OpenInference and Claude Code write in place of content that they were told to hide.
HIDDEN = ("__REDACTED__", "<REDACTED>", "[REDACTED]")

_INDEXED = re.compile(
    r"(llm\.input_messages|llm\.output_messages|gen_ai\.prompt|gen_ai\.completion)\.([0-9]{1,9})\.(?:message\.)?(.+)"
)
_NESTED = re.compile(r"(tool_calls|contents)\.([0-9]{1,9})\.(?:.*\.)?(\w+)")


class Content(NamedTuple):
    # A key of `traces.otlp.reading.CAPTURE_SETTINGS`.
    convention: str
    role: Role
    inputs: list[ParsedMessage]
    outputs: list[ParsedMessage]


def openinference(span: Span) -> Content | None:
    attributes = span.attributes
    kind = as_text(attributes.get(KIND)).upper()
    given, returned = shown(attributes.get("input.value")), shown(attributes.get("output.value"))
    if kind == "TOOL":
        return tool_use(
            "openinference", attributes.get("tool.name") or span.name, given, returned, span.failed
        )
    indexed = _indexed(attributes)
    inputs, outputs = _flat(indexed["llm.input_messages"]), _flat(indexed["llm.output_messages"])
    if inputs or outputs or kind == "LLM":
        # An SDK keeps 128 attributes a span, which a long history overruns.
        if given and (span.dropped_attributes or not inputs):
            inputs = prepared(prompt_in(given)) or inputs
        return Content("openinference", Role.MODEL, inputs, outputs or prepared(reply_in(returned)))
    # Inner chains pass on the framework's own state. The outermost one gets the person's request.
    if kind in ("AGENT", "CHAIN") and not span.parent_id:
        answer = reply_in(returned) if isinstance(unwrap(returned), str) else []
        return Content("openinference", Role.WRAPPER, prepared(prompt_in(given)), prepared(answer))
    return None


def vercel(span: Span) -> Content | None:
    attributes = span.attributes
    operation = as_text(attributes.get("ai.operationId")) or span.name
    if "ai.toolCall.name" in attributes:
        given = first(attributes, "ai.toolCall.args", "ai.toolCall.input")
        returned = _json(first(attributes, "ai.toolCall.result", "ai.toolCall.output"))
        return tool_use("vercel", attributes["ai.toolCall.name"], given, returned, span.failed)
    is_model = "ai.prompt.messages" in attributes or operation.endswith((".doGenerate", ".doStream"))
    # The span around a call for an object only repeats its child, with the JSON written another way.
    if not is_model and ("ai.prompt" not in attributes or "ai.response.object" in attributes):
        return None
    reply = {
        "role": "assistant",
        "content": first(attributes, "ai.response.text", "ai.result.text", "ai.response.object"),
        "tool_calls": first(attributes, "ai.response.toolCalls", "ai.result.toolCalls"),
    }
    if is_model:
        return Content("vercel", Role.MODEL, _listed(attributes.get("ai.prompt.messages")), recall(reply))
    return Content("vercel", Role.WRAPPER, prepared(prompt_in(attributes["ai.prompt"])), recall(reply))


def genai(span: Span) -> Content | None:
    attributes = span.attributes
    operation = first(attributes, "gen_ai.operation.name", "llm.request.type")
    if operation == "execute_tool" or (not operation and "gen_ai.tool.name" in attributes):
        given = first(
            attributes, "gen_ai.tool.call.arguments", "tool_arguments", "gcp.vertex.agent.tool_call_args"
        )
        returned = first(
            attributes, "gen_ai.tool.call.result", "tool_response", "gcp.vertex.agent.tool_response"
        )
        return tool_use(
            "genai", attributes.get("gen_ai.tool.name") or span.name, given, returned, span.failed
        )
    if operation in ("embeddings", "embedding", "rerank", "retrieval"):
        return None
    role = Role.WRAPPER if operation in WRAPPER_OPERATIONS else Role.MODEL
    inputs = _listed(attributes.get("gen_ai.input.messages"))
    # Where several answers were asked for, each message is one of them, and the first is taken as used.
    is_one_answer = attributes.get("gen_ai.request.choice.count", 1) == 1
    outputs = _listed(attributes.get("gen_ai.output.messages"), None if is_one_answer else 1)
    if inputs or outputs:
        instructions = attributes.get("gen_ai.system_instructions")
        prompts = recall(instructions, _instructions) if instructions else []
        return Content("genai", role, [one for one in prompts if one not in inputs] + inputs, outputs)
    indexed = _indexed(attributes)
    if indexed["gen_ai.prompt"] or indexed["gen_ai.completion"]:
        return Content(
            "openllmetry", role, _flat(indexed["gen_ai.prompt"]), _flat(indexed["gen_ai.completion"])
        )
    request = unwrap(first(attributes, "gen_ai.prompt", "gcp.vertex.agent.llm_request"))
    response = unwrap(first(attributes, "gen_ai.completion", "gcp.vertex.agent.llm_response"))
    if request or response or operation in MODEL_OPERATIONS:
        if config := as_record(dig(request, "config")):
            request = config | request
        return Content("genai", role, prepared(prompt_in(request)), prepared(reply_in(response)))
    return None


def readers_for(span: Span) -> tuple[Callable[[Span], Content | None], ...]:
    return (vercel, openinference, genai) if KIND in span.attributes else (vercel, genai, openinference)


def tool_use(convention: str, name: Any, given: Any, returned: Any, failed: bool) -> Content:
    if given is None and returned is None:
        return Content(convention, Role.TOOL, [], [])
    results = tool_result(returned, failed=failed)
    # LangChain records its whole ToolMessage.
    if "tool_call_id" in as_text(returned):
        results = [one for one in decode_message(unwrap(returned)) if one.kind is not Kind.TEXT] or results
    return Content(convention, Role.TOOL, prepared([tool_call(name, given)]), prepared(results))


def shown(value: Any) -> Any:
    return None if value in HIDDEN else value


def _listed(value: Any, most: int | None = None) -> list[ParsedMessage]:
    messages = unwrap(value)
    if not isinstance(messages, list):
        return []
    check_message_count(len(messages))
    return [decoded for message in messages[:most] for decoded in recall(message)]


def _instructions(value: Any) -> list[ParsedMessage]:
    return decode_message({"role": "system", "content": unwrap(value)})


def _json(value: Any) -> Any:
    check_size(as_text(value))
    try:
        return json.loads(value)
    except (TypeError, ValueError):
        return value


def _indexed(attributes: Record) -> dict[str, dict[int, Record]]:
    """Attributes such as `gen_ai.prompt.2.role`, by list, then by number."""
    lists: dict[str, dict[int, Record]] = defaultdict(lambda: defaultdict(dict))
    for key, value in attributes.items():
        if len(key) < 200 and (path := _path(key)):
            lists[path[0]][path[1]][path[2]] = value
    return lists


@lru_cache(maxsize=16_384)
def _path(key: str) -> tuple[str, int, str] | None:
    found = _INDEXED.fullmatch(key)
    return (found[1], int(found[2]), found[3]) if found else None


def _flat(messages: dict[int, Record]) -> list[ParsedMessage]:
    return [one for number in sorted(messages) for one in recall(messages[number], _decode_flat)]


def _decode_flat(fields: Record) -> list[ParsedMessage]:
    nested: dict[str, dict[int, Record]] = defaultdict(lambda: defaultdict(dict))
    for key, value in fields.items():
        if found := _NESTED.fullmatch(key):
            nested[found[1]][int(found[2])][found[3]] = shown(value)
    calls, parts = ([one for _, one in sorted(nested[name].items())] for name in ("tool_calls", "contents"))
    if name := first(fields, "function_call_name", "function_call.name"):
        calls.append(
            {"name": name, "args": first(fields, "function_call_arguments_json", "function_call.arguments")}
        )
    content = shown(fields.get("content"))
    # OpenLLMetry writes a list of content blocks as JSON.
    if as_text(content).startswith("[{") and isinstance(blocks := unwrap(content), list):
        content = (
            blocks if fields.get("role") != "tool" and all(dig(one, "type") for one in blocks) else content
        )
    role = fields.get("role") or ("assistant" if "finish_reason" in fields or calls else "user")
    return decode_message({**fields, "role": role, "content": content or parts, "tool_calls": calls})
