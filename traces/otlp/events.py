"""Messages in the log records and span events of the GenAI conventions."""

from traces.exchanges import prompt_in, reply_in
from traces.loose import as_record, as_text, unwrap
from traces.otlp.contents import prepared, recall
from traces.otlp.conventions import Content, genai
from traces.otlp.spans import Span
from traces.otlp.steps import Role

GENAI_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
GENAI_CHOICE = "gen_ai.choice"


def name_of(event: Span) -> str:
    """Claude Code gives the full name as the body, and a short one as an attribute."""
    name = as_text(event.attributes.get("event.name")) or event.name
    if "." not in name and as_text(event.body).startswith("claude_code."):
        return as_text(event.body)
    if "." not in name and event.resource.get("service.name") == "claude-code":
        return f"claude_code.{name}"
    return name


def is_genai(event: Span) -> bool:
    return name_of(event).startswith("gen_ai.")


def genai_events(events: list[Span], role: Role) -> Content | None:
    """The events of one model call, in the order they were sent."""
    content = None
    for event in filter(is_genai, events):
        name, fields = name_of(event), as_record(unwrap(event.body)) or event.attributes
        content = content or Content("genai", role, [], [])
        if name in GENAI_ROLES:
            content.inputs.extend(recall(_message(fields, GENAI_ROLES[name])))
        elif name == GENAI_CHOICE and not fields.get("index"):
            message = unwrap(fields.get("message"))
            content.outputs.extend(recall(_message(as_record(message) or {"content": message}, "assistant")))
        elif name == "gen_ai.content.prompt":
            content.inputs.extend(prepared(prompt_in(fields.get("gen_ai.prompt"))))
        elif name == "gen_ai.content.completion":
            content.outputs.extend(prepared(reply_in(fields.get("gen_ai.completion"))))
        elif details := genai(event):
            content.inputs.extend(details.inputs)
            content.outputs.extend(details.outputs)
    return content


def _message(fields: dict[str, object], role: str) -> dict[str, object]:
    content = fields.get("content")
    # A span event's attribute cannot hold a list of blocks, so it holds their JSON.
    if as_text(content).startswith(('[{"text"', '[{"type"', '[{"tool')):
        content = unwrap(content)
    # With content capture off, a call still has its name.
    calls = fields.get("tool_calls") if "arguments" in str(fields.get("tool_calls")) else None
    return {"role": role, "content": content, "tool_calls": calls, "tool_call_id": fields.get("id")}
