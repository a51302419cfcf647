"""The server on the official SDK. A transport supplies only the way to get a tool's answer."""

import re
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext

from core.errors import Problem
from core.marks import DELIVERED
from gleanwell.mcp.prompts import INSTRUCTIONS, PROMPTS
from gleanwell.mcp.tools import READ_ONLY, TOOLS, description_of, schema_of

Context = ServerRequestContext[Any, Any]
# From the tool's name and arguments to its text, and whether that is an error.
Answer = Callable[[Context, str, dict[str, Any]], Awaitable[tuple[str, bool]]]


def build_server(answer: Answer) -> Server[Any]:
    tools = [
        types.Tool(
            name=name,
            description=description_of(tool),
            input_schema=schema_of(tool),
            annotations=types.ToolAnnotations(read_only_hint=True) if name in READ_ONLY else None,
        )
        for name, tool in TOOLS.items()
    ]
    schemas = {tool.name: tool.input_schema for tool in tools}

    async def list_tools(context: Context, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name not in TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"There is no such tool. The tools are {', '.join(TOOLS)}.")
        try:
            text, is_error = await answer(context, params.name, params.arguments or {})
        except Problem as problem:
            text, is_error = f"[{DELIVERED}] {problem.detail}", True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)

    return Server(
        "gleanwell",
        version=version("gleanwell"),
        instructions=INSTRUCTIONS,
        get_tool_input_schema=schemas.get,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=_list_prompts,
        on_get_prompt=_get_prompt,
    )


def client_name(context: Context) -> str:
    """Fit to name an agent's identity. Empty where the client has not said."""
    client = context.session.client_params
    return re.sub(r"[^A-Za-z0-9_.]+", "-", client.client_info.name if client else "").strip("-")[:60]


async def _list_prompts(context: Context, params: Any) -> types.ListPromptsResult:
    prompts = [
        types.Prompt(
            name=name,
            description=prompt.description,
            arguments=[types.PromptArgument(name=prompt.argument)] if prompt.argument else None,
        )
        for name, prompt in PROMPTS.items()
    ]
    return types.ListPromptsResult(prompts=prompts)


async def _get_prompt(context: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
    if not (prompt := PROMPTS.get(params.name)):
        raise MCPError(
            types.INVALID_PARAMS, f"There is no such prompt. The prompts are {', '.join(PROMPTS)}."
        )
    text = types.TextContent(text=prompt.render((params.arguments or {}).get(prompt.argument, "")))
    return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=text)])
