"""A value on the line below its name: wrapped code and YAML, a prompt's answer, a label copied from a page."""

import re

from core.redaction import names, values
from core.redaction.names import Kind
from core.redaction.values import QUOTE

_BREAK = r"(?:\r?\n|(?:\\{1,4}r)?\\{1,4}n)"
_NAME_END = r"(?i:pass(?:word|wd|phrase|code)?|pwd|secret|token|key|credentials?)"
_SEPARATOR = rf"(?:{QUOTE}|\*\*)?(?: is| was)?[ \t]*(?::=|[:=>]|\\{{1,2}})?(?:\*\*)?[ \t]*"
TRIGGER = rf"{_NAME_END}{_SEPARATOR}{_BREAK}"

# Blank lines, the opening of a fence and a line's number may come between.
_GAP = rf"{_BREAK}(?:[ \t]{{0,40}}(?:```\w{{0,12}})?{_BREAK}){{0,3}}(?: {{0,8}}\d{{1,6}}(?:→|\t|\\t))?"
_BELOW = re.compile(
    rf"{_NAME_END}(?P<separator>{_SEPARATOR}){_GAP}(?P<indent>[ \t]{{0,40}})(?P<quote>{QUOTE})?"
)
_ALONE = re.compile(rf"[,;]?[ \t]*(?:$|{_BREAK}|</|{QUOTE}(?:[,;)}}\]\s]|$))| +--?[a-z]")
# The next setting, after one that was left empty.
_ANOTHER_NAME = re.compile(r"[\w.-]+=[^=]|[A-Z_\d]+=$|.*:$|[#<-]|.*://|[\w./-]+\.[a-z]{1,4}(?::\d+)*$")
_LONGEST = 4000


def span(text: str, start: int, end: int, floor: int) -> tuple[int, int] | None:
    below = _BELOW.match(text, start)
    if not below:
        return None
    name = names.ending_at(text, start, below.start("separator"))
    kind, quote = names.kind_of(name), below["quote"]
    reader = values.quoted(quote) if quote else values.BARE
    found = kind and reader.match(text, below.end(), below.end() + _LONGEST)
    if not kind or not found or values.is_placeholder(value := found[0]):
        return None
    if not _ALONE.match(text, found.end() + len(quote or "")):
        return None
    is_given = bool(re.search(r"[:=>]|is|was", below["separator"])) or name.startswith("--")
    if not quote and (_ANOTHER_NAME.match(value) or values.is_expression(value)):
        return None
    if values.is_random(value):
        is_secret = (kind is not Kind.MAYBE and is_given) or not values.is_hash_or_uuid(value)
    elif kind is Kind.MAYBE or name == "PASS":
        is_secret = False
    elif quote:
        is_secret = is_given and len(value) >= 6 and " " not in value and not names.SECRET.search(value)
    else:
        is_label = names.starts_line(text, below.start("separator") - len(name))
        is_yaml = kind is Kind.PASSWORD and is_label and below["separator"] == ":" and bool(below["indent"])
        is_long = len(value) >= (6 if kind is Kind.PASSWORD else 12)
        is_secret = is_long and (is_yaml or ((is_given or is_label) and values.is_mixed(value)))
    return found.span() if is_secret else None
