"""Where a value ends."""

import re
from functools import cache

from core.redaction.patterns import Pattern

# Ends at a space, a quote, or where the next name=value pair begins.
BARE = Pattern(
    r"""(?:[^\s"'`\\;&,<，。]++|(?<![(\[=])['<](?=\w)|\\(?![\s"'\\])|[;&,](?![\w .-]{1,40}=|[\s"'\\&]|$))++"""
)
# In an env file the value runs to the next space, whatever symbols it holds.
VARIABLE = Pattern(r"""(?:[^\s"'`\\;&]++|'(?=\w)|\\(?![\s"'\\])|[;&](?![\s"'\\&]|$))++""")
REST_OF_LINE = Pattern(r"""(?:[^\s"'`\\#]++|[ ]++(?=[^\s"'`\\#])|(?<! )\#)++""")
# As Google shows an app password.
FOUR_GROUPS = Pattern(r"[a-z]{4}(?: [a-z]{4}){3}\b")


@cache
def quoted(opening: str) -> Pattern:
    """The inside of a string. Each level of JSON around it doubles its backslashes."""
    mark, depth = opening[-1], len(opening)
    # JSON leaves other quotes alone, so the depth of their backslashes is unknown.
    if opening != '"' and depth == 1:
        return Pattern(rf"(?:[^\\{mark}\n]++|\\++(?:{mark}(?=[^\s,;)]))?)*+")
    return Pattern(rf"(?:[^\\{mark}\n]++|\\{{{2 * depth}}}|\\{{{2 * depth - 1}}}{mark}|\\++(?!{mark}))*+")


@cache
def listed(opening: str) -> Pattern:
    """From the inside of a list's first string to that of its last."""
    inside, quote = quoted(opening).source, re.escape(opening)
    return Pattern(rf"{inside}(?:{quote},\s{{0,40}}{quote}{inside})*+")


def without_punctuation(value: str) -> str:
    """Without the end of the sentence, or of the brackets, that the value stands in."""
    closers = "".join(close for opener, close in ("()", "[]", "{}") if opener not in value)
    return (
        value
        if value.endswith("...")
        else value.removesuffix(":" if value.endswith("):") else "").rstrip(".," + closers)
    )
