"""Makes what was parsed fit to store: redacted, storable and within the limits."""

from dataclasses import replace
from functools import lru_cache
from hashlib import sha256

from core.redaction import redact, redact_secrets
from core.text import storable
from core.times import plausible
from traces import limits
from traces.assembly import title_of
from traces.erasing import id_after
from traces.shapes import ParsedConversation, ParsedMessage


def clean(conversation: ParsedConversation) -> ParsedConversation:
    messages = [_message(message) for message in conversation.messages]
    return ParsedConversation(
        clean_id(conversation.external_id),
        label(conversation.source, limits.SOURCE_CHARACTERS),
        messages,
        label(conversation.title, limits.TITLE_CHARACTERS) or title_of(messages),
        clean_id(conversation.former_id),
    )


def clean_text(text: str) -> str:
    """Erased text stays until the `Writer`, so that a message keeps the key that it had before the erasure."""
    return limits.cut(redact_secrets(text))


def clean_id(external_id: str) -> str:
    """Some applications name a session by its token. Such an id gives way to its digest."""
    name = _within(external_id, limits.EXTERNAL_ID_CHARACTERS)
    return f"redacted~{_digest(external_id)}" if _holds_secret(name) else id_after(name)


def clean_key(key: str) -> str:
    return _within(key, limits.KEY_CHARACTERS)


def label(text: str, longest: int) -> str:
    """One line for people to read."""
    line = " ".join(redact(text).split())
    return line if len(line) <= longest else line[: longest - 1] + "…"


@lru_cache(maxsize=4096)
def _holds_secret(name: str) -> bool:
    # Said to be an id, a string is not taken for a secret only because it is random.
    labelled = f"id {name}"
    return redact_secrets(labelled) != labelled


def _within(name: str, longest: int) -> str:
    """Names that differ still differ afterwards."""
    if len(name) <= longest and storable(name) == name:
        return name
    return f"{storable(name)[: longest - 17]}~{_digest(name)}"


def _digest(name: str) -> str:
    return sha256(ascii(name).encode()).hexdigest()[:16]


def _message(message: ParsedMessage) -> ParsedMessage:
    return replace(
        message,
        text=clean_text(message.text),
        written_at=plausible(message.written_at),
        key=clean_key(message.key),
        trace_id=_within(message.trace_id, limits.SPAN_ID_CHARACTERS),
        span_id=_within(message.span_id, limits.SPAN_ID_CHARACTERS),
        copied_from=clean_id(message.copied_from),
    )
