"""Names the roles in a request's spans that stand for no known speaker."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from traces.exchanges import message_list
from traces.loose import unwrap
from traces.otlp.reading import JSON_LISTS
from traces.otlp.spans import Export, Span
from traces.roles import speaker_named, unknown_roles

_INDEXED = ("gen_ai.prompt.", "gen_ai.completion.", "llm.input_messages.", "llm.output_messages.")
_ROLE = re.compile(r'"role": ?"([^"]*)"')


def unknown_roles_in(export: Export) -> str:
    messages: list[Any] = []
    for span in (*export.spans, *export.logs):
        # A span that is nested too deeply is refused when it is read.
        with suppress(RecursionError):
            messages += _messages(span)
    return unknown_roles(messages)


def _messages(span: Span) -> Iterator[Any]:
    for name, value in span.attributes.items():
        if name.endswith(".role") and name.startswith(_INDEXED):
            yield {"role": value}
        elif name in JSON_LISTS and not _has_only_known_roles(value):
            yield from message_list(unwrap(value))


def _has_only_known_roles(value: Any) -> bool:
    """Spares most spans a second parsing of their JSON."""
    return isinstance(value, str) and all(map(speaker_named, _ROLE.findall(value)))
