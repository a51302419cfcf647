"""The body of a request, without the options that its endpoint has refused."""

import re
from typing import Any

from core.llm.errors import EndpointError

Messages = list[dict[str, str]]

# In the order in which they are given up, with the words by which an error names each.
OPTIONS = {
    "store": r"\bstore\b",
    "temperature": "temperature",
    "max_tokens": "max_tokens",
    "max_completion_tokens": "max_completion_tokens",
    "system_role": r"system (role|message|prompt|instruction)|role.{0,40}system|developer instruction"
    r"|only user and assistant|roles must alternate",
    "lax_schema": r"\bstrict\b",
    "json_schema": "schema|response.?(format|mime)|structured output|json mode|grammar|guided",
    "json_object": "json_object|response.?(format|mime)|structured output|json mode|grammar|guided",
}
# What strict schemas may not hold. Replies are checked in code anyway.
_BOUNDS = ("minItems", "maxItems", "maxLength")


def request_body(
    name: str, messages: Messages, schema: dict[str, Any], max_tokens: int, refuses: set[str]
) -> dict[str, Any]:
    if "system_role" in refuses:
        system, first, *rest = messages
        messages = [{"role": "user", "content": f"{system['content']}\n\n{first['content']}"}, *rest]
    body: dict[str, Any] = {"model": name, "messages": messages}
    # Left out, OpenAI keeps the request wherever the account's setting says so.
    if "store" not in refuses:
        body["store"] = False
    if "temperature" not in refuses:
        body["temperature"] = 0
    if "max_tokens" not in refuses:
        body["max_tokens"] = max_tokens
    elif "max_completion_tokens" not in refuses:
        body["max_completion_tokens"] = max_tokens
    if "json_schema" not in refuses:
        described = (
            {"schema": _strict(schema), "strict": True} if "lax_schema" in refuses else {"schema": schema}
        )
        body["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", **described}}
    elif "json_object" not in refuses:
        body["response_format"] = {"type": "json_object"}
    return body


def refused_option(error: EndpointError, refuses: set[str]) -> str | None:
    # Local servers answer 500 when a chat template or a grammar fails.
    if error.status not in (400, 422, 500, 501):
        return None
    named = (option for option, words in OPTIONS.items() if re.search(words, error.words, re.IGNORECASE))
    return next((option for option in named if option not in refuses), None)


def text_of(messages: Messages) -> str:
    return "\n".join(message["content"] for message in messages)


def _strict(schema: dict[str, Any]) -> dict[str, Any]:
    strict = {keyword: value for keyword, value in schema.items() if keyword not in _BOUNDS}
    if "items" in schema:
        strict["items"] = _strict(schema["items"])
    if "properties" in schema:
        fields = {name: _strict(field) for name, field in schema["properties"].items()}
        strict |= {"properties": fields, "additionalProperties": False}
    return strict
