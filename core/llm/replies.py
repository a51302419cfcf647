"""Finding the JSON in what a model wrote."""

import json
import re
from contextlib import suppress
from typing import Any

import pydantic_core

from core.llm.failures import BadOutput

# Some servers put the opening tag in the prompt, so that only the closing one comes back.
THINKING = re.compile(r"\A(?:\s*<think>.*?(?:</think>|\Z)|.*?^</think>)", re.DOTALL | re.MULTILINE)
OPENING = re.compile(r'\{\s*["}]|\[\s*\{|^\s*\[\s*\]', re.MULTILINE)
DECODER = json.JSONDecoder(strict=False)


def read_json(text: str) -> dict[str, Any]:
    """The first JSON value, whatever prose or fence surrounds it. A bare list is taken as the items."""
    with suppress(ValueError, RecursionError):
        return _as_object(DECODER.raw_decode(_from_opening(text))[0])
    raise BadOutput(f"The model's reply is not JSON ({len(text):,} characters).")


def read_partial_json(text: str) -> dict[str, Any]:
    """The complete values of a reply that stops midway."""
    try:
        return _as_object(pydantic_core.from_json(_from_opening(text), allow_partial=True))
    except ValueError:
        return {}


def _from_opening(text: str) -> str:
    answer = THINKING.sub("", text)
    opening = OPENING.search(answer)
    return answer[opening.start() :].lstrip() if opening else ""


def _as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {"items": value}
