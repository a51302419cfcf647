"""Reading a chat completion: what the model wrote, why it stopped, and what that cost."""

import re
from dataclasses import dataclass, replace
from typing import Any

from core.llm.failures import Busy, Unexplained
from core.llm.replies import closing_json, has_thought
from core.llm.transport import Response
from core.text import tokens_in

MOST_TOKENS_A_CALL = 10_000_000
# By `finish_reason`.
CUT_OFF = re.compile(r"length|max_\w*tokens|context_window", re.IGNORECASE)
DECLINED = re.compile(r"filter|safety|refusal|recitation|prohibited|blocklist|guardrail", re.IGNORECASE)
FAILED = re.compile(r"error|abort|insufficient_system_resource", re.IGNORECASE)


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool
    prompt_tokens: int
    # With the model's thinking.
    completion_tokens: int
    # By the model or by its provider's filter.
    declined: bool = False
    has_thought: bool = False
    # The endpoint's own count of the whole prompt, or zero.
    tokens_read: int = 0


def error_in(response: Response) -> Response | None:
    """A gateway that has already sent its 200 reports its provider's failure in the body."""
    if response.status >= 300:
        return response
    body = response.body[0] if isinstance(response.body, list) and response.body else response.body
    choice = _choice(body)
    error = _field(body, "error") or choice.get("error")
    if not error and FAILED.search(str(choice.get("finish_reason"))):
        error = "The provider failed in the middle of the reply."
    if not error:
        return None
    code = _field(error, "code")
    return replace(response, status=code if code in range(400, 600) else 502, body=error)


def reply_in(completion: Any, prompt_tokens: int, max_tokens: int) -> Reply:
    """Where the endpoint reports no usage, the two counts given stand in, so that the daily cap still holds."""
    if isinstance(completion, str) and completion.lstrip()[:1] in ("", "{"):
        raise Busy("The model's endpoint answered with broken JSON.")
    choice = _choice(completion)
    message, stop = choice.get("message"), str(choice.get("finish_reason"))
    cut_off, declined = bool(CUT_OFF.search(stop)), bool(DECLINED.search(stop) or _field(message, "refusal"))
    if not (isinstance(message, dict) or cut_off or declined):
        raise Unexplained("The endpoint's reply is not a chat completion. Check its base URL.")
    text = _text(_field(message, "content"))
    reasoning = _text(_field(message, "reasoning_content") or _field(message, "reasoning"))

    usage = _field(completion, "usage")
    read, written = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
    prompt_tokens = read or prompt_tokens
    # Gemini counts thinking in the total alone.
    spent = max(written, _count(usage, "total_tokens") - prompt_tokens)
    thinking = spent - written or _count(_field(usage, "completion_tokens_details"), "reasoning_tokens")
    return Reply(
        # LM Studio takes the whole reply for reasoning when a schema keeps the model from closing its thought.
        text if text.strip() or cut_off else closing_json(reasoning),
        cut_off,
        prompt_tokens,
        spent or (max_tokens if cut_off else tokens_in(text + reasoning)),
        declined,
        has_thought=bool(reasoning or thinking) or has_thought(text),
        tokens_read=read and _with_cached(read, usage),
    )


def usage_in(body: Any) -> Reply | None:
    """What a failed call cost, if the endpoint says."""
    read, written = (_count(_field(body, "usage"), name) for name in ("prompt_tokens", "completion_tokens"))
    total = max(read + written, _count(_field(body, "usage"), "total_tokens"))
    return Reply("", False, read, total - read) if total else None


def _with_cached(read: int, usage: Any) -> int:
    """Most endpoints count cached tokens in `prompt_tokens`, but not all."""
    cached = _count(_field(usage, "prompt_tokens_details"), "cached_tokens")
    apart = _count(usage, "cache_read_input_tokens") + _count(usage, "cache_creation_input_tokens")
    return read + max(apart, cached if cached > read else 0)


def _choice(completion: Any) -> dict[str, Any]:
    match completion:
        case {"choices": [dict(choice), *_]}:
            return choice
    return {}


def _text(content: Any) -> str:
    """Mistral gives its thinking and its answer as parts."""
    parts = [_field(part, "text") for part in content] if isinstance(content, list) else [content]
    return "".join(part for part in parts if isinstance(part, str))


def _field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None


def _count(usage: Any, name: str) -> int:
    """Zero unless the endpoint gave a count that can be true."""
    count = _field(usage, name)
    return int(count) if isinstance(count, int | float) and 0 < count <= MOST_TOKENS_A_CALL else 0
