"""How much one sender may bring. Clients stay under these, and docs/reference/sending-traces.md states them."""

from core.errors import TooLarge

# For one request, both as sent and after decompression.
BODY_BYTES = 64 * 2**20
UPLOAD_BYTES = 1024 * 2**20
CONVERSATIONS_A_REQUEST = 1_000
MESSAGES_A_REQUEST = 100_000
SPANS_A_REQUEST = 100_000
OTLP_FIELDS_A_REQUEST = 4_000_000
MESSAGES_A_CONVERSATION = 1_000_000
# A longer message is stored with its middle cut out.
MESSAGE_CHARACTERS = 2_000_000
# Requests that one web process holds at a time. More are told to come back.
REQUESTS_AT_ONCE = 12

EXTERNAL_ID_CHARACTERS = 500
SOURCE_CHARACTERS = 60
TITLE_CHARACTERS = 200
KEY_CHARACTERS = 100
SPAN_ID_CHARACTERS = 64

_ROOM_FOR_MARK = 100


def check_span_count(count: int) -> None:
    if count > SPANS_A_REQUEST:
        raise TooLarge(f"One request may hold {SPANS_A_REQUEST:,} spans or log records.")


def check_message_count(count: int) -> None:
    if count > MESSAGES_A_REQUEST:
        raise TooLarge(
            f"One request may hold {MESSAGES_A_REQUEST:,} messages, and each part of a message counts."
        )


def cut(text: str) -> str:
    """Keeps both ends of an overlong text, and marks the cut. Redact first: half a secret is not found."""
    if len(text) <= MESSAGE_CHARACTERS:
        return text
    half = (MESSAGE_CHARACTERS - _ROOM_FOR_MARK) // 2
    return f"{text[:half]}\n[Gleanwell cut {len(text) - 2 * half:,} characters here]\n{text[-half:]}"
