"""Sets text in a prompt so that it cannot pass for the prompt's own structure, or for the model's."""

import re

from core.speakers import Kind, Speaker
from extraction.pipeline.shapes import Excerpt, Turn

_OWN_TAGS = "goal|rejected|earlier|person|agent|call|tool|error|new|note"
# Our tags; the tokens of ChatML, Llama, DeepSeek and Gemma; and Mistral's, in square brackets.
_ANGLE = re.compile(
    rf"<(?=[|｜]|\s*+/?\s*+(?:(?:{_OWN_TAGS})\b|(?:think|code|s|bos|eos|sys|\w{{1,20}}_\w{{1,20}})>))", re.I
)
_SQUARE = re.compile(r"\[(?=/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_[A-Z]+)\])")
_RESTORED = str.maketrans("˂⁅", "<[")


def defuse(text: str) -> str:
    """Swaps the opening bracket for a look-alike. All else stays as written, so that it can be quoted."""
    return _SQUARE.sub("⁅", _ANGLE.sub("˂", text))


def restore(text: str) -> str:
    return text.translate(_RESTORED)


def tagged(tag: str, text: str) -> str:
    return f"<{tag}>{defuse(text.strip())}</{tag}>"


def shown(excerpt: Excerpt) -> str:
    return tagged(tag_of(excerpt.turn), excerpt.text)


def tag_of(turn: Turn) -> str:
    if not turn.new:
        return "earlier"
    if turn.speaker == Speaker.HUMAN:
        return "person"
    if turn.speaker == Speaker.AGENT:
        return "call" if turn.kind == Kind.TOOL_CALL else "agent"
    return "error" if turn.kind == Kind.TOOL_ERROR else "tool"
