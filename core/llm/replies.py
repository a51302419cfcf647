"""Finding the answer in what a model wrote: its last JSON value that is neither a thought nor an aside."""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, TypeVar

import pydantic_core

from core.llm.failures import BadOutput

T = TypeVar("T")

_NAME = r"(?:\w+:)?(?:think(?:ing)?|thoughts?|reasoning|analysis|reflection|scratch(?:_?pad)?|draft)"
THOUGHT_START = re.compile(
    rf"<{_NAME}>|\[THINK\]|◁think▷|<\|channel\|?>(?:thought|analysis)|<\|(?:begin_of_thought|START_THINKING)\|>",
    re.IGNORECASE,
)
THOUGHT_END = re.compile(
    rf"</{_NAME}>|\[/THINK\]|◁/think▷|<channel\|>|<\|channel\|?>(?:final|commentary)|<\|(?:end_of_thought|END_THINKING)\|>",
    re.IGNORECASE,
)
_MARK = re.compile(
    rf"(?P<start>{THOUGHT_START.pattern})|(?P<end>{THOUGHT_END.pattern})"
    r'|\{\s*+(?:["}]|\Z)|\[\s*+\{|^[ \t]*+\[\s*+["\]]',
    re.IGNORECASE | re.MULTILINE,
)
_STRUCTURE = re.compile(
    rf'"(?:[^"\\\n]|\\.)*+"?|[\[\]{{}}]|(?P<stop>```|{THOUGHT_END.pattern})', re.IGNORECASE
)
_CONCLUDING = re.compile(r"\bfinal|answer is|actually", re.IGNORECASE)
_SUPPOSING = re.compile(r"\bif\b.*\bwould\b.*:\s*(?:```\w*\s*)?\Z", re.IGNORECASE)
_DECODER = json.JSONDecoder(strict=False)
MOST_VALUES = 200
# How far to look along a line for the sentence around a value.
_SENTENCE = 80


@dataclass(frozen=True)
class _Value:
    start: int
    end: int
    # None if it is broken or unfinished. A bare list is taken as the items.
    fields: dict[str, Any] | None


def read_answer(text: str, parse: Callable[[dict[str, Any]], T], expected: Collection[str]) -> T:
    """A value with none of the `expected` fields is passed over. A faulty answer never gives way to a draft."""
    failure = BadOutput(f"The model's reply is not JSON ({len(text):,} characters).")
    for value in reversed(_values(text)):
        if value.fields is None:
            break
        try:
            return parse(value.fields)
        except BadOutput as wrong_shape:
            failure = wrong_shape
            if any(name in value.fields for name in expected):
                break
    raise failure


def whole_values(unfinished: str) -> dict[str, Any]:
    """Of a JSON value that stops midway."""
    try:
        return _as_object(pydantic_core.from_json(unfinished, allow_partial=True))
    except ValueError:
        return {}


def closing_json(text: str) -> str:
    """The value, whole or not, that the text ends with. One that prose follows may be a draft."""
    values = _values(text)
    return text[values[-1].start :] if values and not text[values[-1].end :].strip("` \t\r\n") else ""


def has_thought(text: str) -> bool:
    return bool(THOUGHT_START.match(text.lstrip()))


def _values(text: str) -> list[_Value]:
    values: list[_Value] = []
    position = 0
    for _ in range(MOST_VALUES):
        if not (mark := _MARK.search(text, position)):
            return _without_asides(values, text)
        if mark["start"]:
            end = THOUGHT_END.search(text, mark.end())
            position = end.end() if end else len(text)
        elif mark["end"]:
            # Some servers put the opening tag in the prompt, so that only the closing one comes back.
            values, position = [], mark.end()
        else:
            values.append(_value_at(text, mark.start() + len(mark[0]) - len(mark[0].lstrip())))
            position = values[-1].end
    return []


def _value_at(text: str, start: int) -> _Value:
    try:
        value, end = _DECODER.raw_decode(text, start)
        return _Value(start, end, _as_object(value))
    except (ValueError, RecursionError):
        return _Value(start, _end_of_broken(text, start), None)


def _end_of_broken(text: str, start: int) -> int:
    """Past its inner values, so that one item is never taken for the whole answer."""
    depth = 0
    for token in _STRUCTURE.finditer(text, start):
        if token["stop"]:
            return token.start()
        depth += (token[0] in "[{") - (token[0] in "]}")
        if not depth:
            return token.end()
    return len(text)


def _without_asides(values: list[_Value], text: str) -> list[_Value]:
    """As in: Had there been none, I would have said {"items": []}."""

    def is_aside(value: _Value) -> bool:
        lead_in = text[max(value.start - _SENTENCE, 0) : value.start]
        before = lead_in.rpartition("\n")[2]
        after = text[value.end : value.end + _SENTENCE].partition("\n")[0]
        if _CONCLUDING.search(before) or (value.fields is None and value.end == len(text)):
            return False
        is_in_sentence = re.search(r"\w[ ,]+`?$|\($", before)
        is_blank = not any((value.fields or {}).values())
        if is_blank and _SUPPOSING.search(lead_in):
            return True
        return bool(is_in_sentence and (is_blank or re.match(r"[`,]* +\w", after)))

    return [value for value in values if not is_aside(value)] or values


def _as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {"items": value}
