"""Credentials known by their place: in a URL, an HTTP header or a well-known command."""

import re

from core.redaction import values
from core.redaction.values import QUOTE

_WORD = r"""[^\s"'`\\]"""
_ARGUMENT = rf"""(?:\\?"([^"\\\n]+)\\?"|'([^'\n]+)'|({_WORD}+))"""
_SAME_COMMAND = r"(?:[^\n|;&]|\\\n){0,300}?"
_HEADER_VALUE = rf"(?:{QUOTE}\]?)?[ \t]*[:=,][ \t]*\[?(?:{QUOTE})?"

# What to look for, in RE2's syntax, and what must match from there. The last group is the secret.
_RULES = {
    r""":\\?/\\?/[^\s/:"']*:[^\s"']""": (
        # A password may hold an @ or a slash, but host:8080/@scope is a port and a path.
        r""":\\?/\\?/[^\s/:"'\[]{0,200}:(?:([^\s/"`]{1,2000})@|(?!\d+[/?#,])([^\s"'`@]{1,200})@)(?=[\w\[$<{/-])"""
    ),
    r"://[\w-]{20,}@": r"://((?=[\w-]*\d)[\w-]+)@",
    rf"(?i:authorization){_HEADER_VALUE}\w": (
        rf"(?i:authorization){_HEADER_VALUE}"
        r"(?:(?i:basic|bearer|token|bot|apikey|key) +(?![a-z]{1,11}\b(?![.-]\w))([\w.~+/=:|-]{4,})"
        r"|(?=[\w.-]{0,40}\d)([\w.~+/=-]{16,}))"
    ),
    r"\b[Bb]earer +[\w.~+/-]{16}": r"[Bb]earer +(?=[\w.~+/-]{0,60}\d)((?:\.?[\w~+/=|-])+)",
    rf"(?i:cookie)(?:{QUOTE})?: *(?:{QUOTE})?[\w.-]+=": (
        rf"(?i:cookie)(?:{QUOTE})?: *(?:{QUOTE})?([\w.-]+={_WORD}+(?:(?<=;) {_WORD}+)*)"
    ),
    r"\bcurl ": rf"""curl(?= ){_SAME_COMMAND} (?:-u ?|--user[ =])(?:{QUOTE})?[^\s:"']{{0,100}}:({_WORD}+)""",
    r"\b(?:mysql|mysqldump|mysqladmin|mariadb) ": rf"\w+{_SAME_COMMAND} -p{_ARGUMENT}",
    r"\bsshpass -p": rf"sshpass -p ?{_ARGUMENT}",
    r"\b(?:docker|podman|az) login ": rf"\w+ login{_SAME_COMMAND} -p {_ARGUMENT}",
    r"\bredis-cli ": rf"redis-cli{_SAME_COMMAND} -a {_ARGUMENT}",
    r"(?i:identified by )": r"(?i:identified by )'([^'\n]+)'",
}
TRIGGER = "|".join(_RULES)
_PATTERN = re.compile("|".join(f"(?:{pattern})" for pattern in _RULES.values()))


def span(text: str, start: int, end: int, floor: int) -> tuple[int, int] | None:
    found = _PATTERN.match(text, start)
    if not found or not found.lastindex or values.is_placeholder(found[found.lastindex]):
        return None
    return found.span(found.lastindex)
