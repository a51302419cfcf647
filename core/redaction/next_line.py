"""A value on the line below its name: wrapped code and YAML, a prompt's answer, a label copied from a page."""

import re
from collections.abc import Iterator

from core.redaction import lookalikes, names, passwords, randomness, reading
from core.redaction.names import Kind
from core.redaction.patterns import BREAK, MARGIN, QUOTE, Pattern, Span

_NAME_END = r"(?i:pass(?:word|wd|phrase|code)|_pass|pwd|secret|token|key|credentials?)"
_SEPARATOR = rf"(?:{QUOTE}|\*\*)?(?: is| was| for [\w@.-]+:)?[ \t]*(?::=|[:=>]|\\{{1,2}})?(?:\*\*)?[ \t]*"
TRIGGER = rf"{_NAME_END}{_SEPARATOR}{BREAK}"

# Blank lines, the opening of a fence and a line's number may come between.
_GAP = rf"{BREAK}(?:{MARGIN}[ \t]{{0,40}}(?:```\w{{0,12}})?{BREAK}){{0,3}}(?:{MARGIN}(?<![>-]))?"
_BELOW = Pattern(rf"{_NAME_END}(?P<separator>{_SEPARATOR}){_GAP}(?P<indent>[ \t]{{0,40}})(?P<quote>{QUOTE})?")
_ALONE = Pattern(rf"[,;]?[ \t]*(?:$|{BREAK}|</|{QUOTE}(?:[,;)}}\]\s]|$))| +--?[a-z]")
# The next setting, after one that was left empty.
_ANOTHER_NAME = Pattern(r"[\w.-]+=[^=]|[A-Z_\d]+=$|.*:$|[#<-]|.*://|[\w./-]+\.[a-z]{1,4}(?::\d+)*$")
_LONGEST = 4000


def spans(text: str, start: int, end: int, floor: int) -> Iterator[Span]:
    below = _BELOW.match(text, start)
    if not below:
        return
    name = names.ending_at(text, start, below.start("separator"))
    # The last column of a CSV file's header
    if text.endswith((",", ";"), 0, below.start("separator") - len(name)):
        return
    kind, quote = names.kind_of(name), below["quote"]
    reader = reading.quoted(quote) if quote else reading.BARE
    found = kind and reader.match(text, below.end(), below.end() + _LONGEST)
    if not kind or not found or lookalikes.is_placeholder(value := found[0]):
        return
    if not _ALONE.match(text, found.end() + len(quote or "")):
        return
    is_given = bool(re.search(r"[:=>]|is|was", below["separator"])) or name.startswith("--")
    if not quote and (_ANOTHER_NAME.match(value) or lookalikes.is_expression(value)):
        return
    if randomness.is_random(value) and not lookalikes.is_public(value):
        is_secret = (kind is not Kind.MAYBE and is_given) or not lookalikes.is_commit_or_uuid(value)
    elif kind is Kind.MAYBE:
        is_secret = False
    elif quote:
        is_secret = is_given and len(value) >= 6 and " " not in value and not names.SECRET.search(value)
    else:
        is_label = names.starts_line(text, below.start("separator") - len(name))
        is_yaml = kind is Kind.PASSWORD and is_label and below["separator"] == ":" and bool(below["indent"])
        is_long = len(value) >= (6 if kind is Kind.PASSWORD else 12)
        is_secret = is_long and (is_yaml or ((is_given or is_label) and passwords.is_unusual(value)))
    if is_secret:
        yield found.span()
