"""Makes what was parsed fit to store: redacted, storable and within the limits."""

from dataclasses import replace
from hashlib import sha256

from core.redaction import redact
from core.text import storable
from traces import limits
from traces.assembly import title_of
from traces.shapes import ParsedConversation, ParsedMessage


def clean(conversation: ParsedConversation) -> ParsedConversation:
    messages = [_message(message) for message in conversation.messages]
    return ParsedConversation(
        name_within(conversation.external_id, limits.EXTERNAL_ID_CHARACTERS),
        label(conversation.source, limits.SOURCE_CHARACTERS),
        messages,
        label(conversation.title, limits.TITLE_CHARACTERS) or title_of(messages),
    )


def clean_text(text: str) -> str:
    return limits.cut(redact(text))


def label(text: str, longest: int) -> str:
    """One line for people to read."""
    line = " ".join(redact(text).split())
    return line if len(line) <= longest else line[: longest - 1] + "…"


def name_within(name: str, longest: int) -> str:
    """Names that differ still differ afterwards."""
    if len(name) <= longest and storable(name) == name:
        return name
    return f"{storable(name)[: longest - 17]}~{sha256(ascii(name).encode()).hexdigest()[:16]}"


def _message(message: ParsedMessage) -> ParsedMessage:
    return replace(
        message,
        text=clean_text(message.text),
        key=name_within(message.key, limits.KEY_CHARACTERS),
        trace_id=name_within(message.trace_id, limits.SPAN_ID_CHARACTERS),
        span_id=name_within(message.span_id, limits.SPAN_ID_CHARACTERS),
    )
