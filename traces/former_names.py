"""The names that release 0.1.0 derived for chat runs. A purge keeps only a digest of the name, and must still hold.

That release took the whole of a user's turn for a person's words, unless it knew the wrapper, and took any
role but `user` and `human` for an agent's.
"""

import re
from typing import Any

from core.speakers import Kind, Speaker
from traces import derived
from traces.assembly import stamped
from traces.decoding import decode_message
from traces.exchanges import INSTRUCTIONS, message_list, time_in
from traces.loose import as_records, as_text, first
from traces.roles import speaker_of
from traces.shapes import ParsedMessage

# A name is made from the first request and the first answer.
OPENING_TURNS = 8
_PERSON = re.compile(r"user|human|", re.IGNORECASE)


def former_name(request: Any, *labels: Any, reply: list[ParsedMessage] | None = None) -> str:
    """`request` is a list of chat messages, or holds one."""
    if not message_list(request):
        return ""
    messages = decode_message({"role": "system", "content": first(request, *INSTRUCTIONS)})
    for turn in as_records(message_list(request)[:OPENING_TURNS]):
        messages += stamped(_undivided(turn), "", time_in(turn))
    return derived.name(messages + (reply or []), *labels)


def _undivided(turn: dict[str, Any]) -> list[ParsedMessage]:
    if speaker_of(turn) is not Speaker.HUMAN:
        return decode_message(turn)
    messages = decode_message({**turn, "role": "assistant"})
    for message in messages:
        if message.kind is Kind.TEXT and _PERSON.fullmatch(as_text(first(turn, "role", "from"))):
            message.speaker = Speaker.HUMAN
    return messages
