"""Messages in log records and span events: those of Claude Code, Codex and the older GenAI conventions."""

from core.speakers import Speaker
from traces.decoding import said
from traces.exchanges import prompt_in, reply_in
from traces.loose import as_record, as_text, first, unwrap
from traces.otlp.contents import prepared, recall
from traces.otlp.conventions import Content, genai, shown, tool_use
from traces.otlp.spans import Span
from traces.otlp.steps import Role

AGENTS = {"claude_code": "claude-code", "codex": "codex"}
# Claude Code's calls that are no part of the conversation.
HOUSEKEEPING = ("away_summary", "generate_session_title", "prompt_suggestion", "compact")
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


def agent_event(log: Span) -> Content | None:
    attributes = log.attributes
    prefix, _, name = name_of(log).partition(".")
    agent = AGENTS.get(prefix)
    if not agent or attributes.get("query_source") in HOUSEKEEPING:
        return None
    if name == "tool_result":
        given = first(attributes, "tool_input", "arguments", "tool_parameters")
        failed = attributes.get("success") in (False, "false")
        use = tool_use(
            agent, attributes.get("tool_name"), given, first(attributes, "output", "error"), failed
        )
        return Content(agent, Role.EVENT, [], use.inputs + use.outputs)
    if name in ("user_prompt", "assistant_response"):
        text = as_text(shown(first(attributes, "prompt", "response")))
        speaker = Speaker.HUMAN if name == "user_prompt" else Speaker.AGENT
        return Content(agent, Role.EVENT, [], prepared(said(speaker, text)))
    return None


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
