"""Decodes, redacts and names the messages in spans, and remembers them, as every call repeats its history."""

import marshal
from collections.abc import Callable
from hashlib import blake2b
from typing import Any

from core.speakers import Kind, Speaker
from traces.cleaning import clean_text
from traces.decoding import decode_message, output_text
from traces.loose import dig, unwrap
from traces.otlp.frameworks import by_writer
from traces.shapes import ParsedMessage

Decoder = Callable[[Any], list[ParsedMessage]]

REMEMBERED_BYTES = 48 * 2**20
_ENTRY_BYTES = 400


class _Memory:
    """Forgets everything when full, which costs one more decoding of the histories in use."""

    def __init__(self) -> None:
        self.decoded: dict[tuple[Decoder, bytes], list[tuple[Speaker, str, Kind, str, str]]] = {}
        self.size = 0

    def recall(self, value: Any, decode: Decoder = decode_message) -> list[ParsedMessage]:
        # Version 2 gives equal values equal bytes.
        key = decode, blake2b(marshal.dumps(value, 2), digest_size=16).digest()
        found = self.decoded.get(key)
        if found is None:
            messages = prepared(decode(value))
            self.size += _ENTRY_BYTES + sum(len(message.text) for message in messages)
            if self.size > REMEMBERED_BYTES:
                self.decoded, self.size = {}, 0
            self.decoded[key] = [(one.speaker, one.text, one.kind, one.key, one.call_id) for one in messages]
            return messages
        return [ParsedMessage(who, text, kind, name, call_id=call) for who, text, kind, name, call in found]


recall = _Memory().recall


def prepared(messages: list[ParsedMessage]) -> list[ParsedMessage]:
    """Redacted, each with a digest of its text as its key."""
    pieces = [piece for message in messages for piece in by_writer(message)]
    for piece in pieces:
        piece.text = clean_text(piece.text)
        piece.key = digest(piece)
    return pieces


def digest(message: ParsedMessage) -> str:
    text = message.text
    if message.speaker is Speaker.TOOL:
        # A tool's span and the next call's history often write the same JSON differently.
        data = unwrap(text)
        text = output_text(data["content"] if isinstance(dig(data, "content"), list) else data)
    return blake2b(text.strip().encode(errors="surrogatepass"), digest_size=8).hexdigest()
