"""Reads the value that follows a name, and tells secrets from code, placeholders and prose."""

import re
from functools import cache

QUOTE = r"""\\{0,7}["'`]"""

# Ends at a space, a quote, an escaped line break, or where the next name=value pair begins.
BARE = re.compile(
    r"""(?:[^\s"'`\\;&,<]++|['<](?=\w)|\\(?![nrt"'\\]|u00)|[;&,](?![\w .-]{1,40}=|[\s"'\\&]|$))++"""
)
# In an env file the value runs to the next space, whatever symbols it holds.
VARIABLE = re.compile(r"""(?:[^\s"'`\\;&]++|'(?=\w)|\\(?![nrt"'\\]|u00)|[;&](?![\s"'\\&]|$))++""")
REST_OF_LINE = re.compile(r"""(?:[^\s"'`\\#]++|[ ]++(?=[^\s"'`\\#])|(?<! )\#)++""")

_PLACEHOLDER = re.compile(
    r"""\[?REDACTED\]?|[*xX.•…_#-]+|<[^>]*>?|\$?\{\{.*|[$#]\{[^:]*(?::[?].*|:-\})?|\$\(.*|\{[\w.\[\]()]*\}
    |\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|\d|env:\w+)|%\w+%|%(?:\(\w+\))?[a-z]|[\w-]{0,16}(?:\.\.\.|…)
    |(?i:your[-_ ][a-z_ -]+)|[A-Z_]+_(?:KEY|TOKEN|SECRET|PASSWORD)
    |(?:~|\.\.?|/[a-z]+)/(?![A-Za-z0-9/]{24})[\w./-]*""",
    re.VERBOSE,
)
_KEYWORDS = frozenset(
    re.findall(
        r"\w+",
        """true false null none nil undefined yes no on off required optional include omit write read inherit
        str string text int bool boolean bytes number any object unknown varchar await new func function""",
    )
)
_PROSE = frozenset(
    re.findall(
        r"\w+",
        """a an and are as argument be by can flag for from if in instead is it must not of on option or
        parameter should that the this to value was when will with you your""",
    )
)
_HASH_OR_UUID = re.compile(r"[0-9a-f]{40}|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_RANDOM_PART = re.compile(r"\d[A-Za-z]+\d|(?:[a-z]{1,2}[A-Z]{1,3}){4}")
_WORDS = r"[A-Za-z_$][A-Za-z_]*+(?:\d{1,3}(?![a-z\d])[A-Za-z_]*+)?"
_CALL = re.compile(rf"[&*!(\[]*{_WORDS}(?:(?:\??\.|::|->){_WORDS})*[(\[{{<](?:[\w.*&$(\[{{)\]}}<>,=:/-]*)")
_REFERENCE = re.compile(
    rf"[&*!:@]?{_WORDS}(?:(?:\??\.|::|->)[A-Za-z_]\w*)+[!?]?|[&*:@$][A-Za-z_]+|[(\[{{].?[\w\[\]]*"
)
_WORD = re.compile(r"(?:[^\W\d]|-)+[?!:]?")


@cache
def quoted(opening: str) -> re.Pattern[str]:
    """The inside of a string. Each level of JSON around it doubles its backslashes."""
    mark, depth = opening[-1], len(opening)
    # JSON leaves other quotes alone, so the depth of their backslashes is unknown.
    if opening != '"' and depth == 1:
        return re.compile(rf"(?:[^\\{mark}\n]++|\\++(?:{mark}(?=[^\s,;)]))?)*+")
    return re.compile(rf"(?:[^\\{mark}\n]++|\\{{{2 * depth}}}|\\{{{2 * depth - 1}}}{mark}|\\++(?!{mark}))*+")


@cache
def listed(opening: str) -> re.Pattern[str]:
    """From the inside of a list's first string to that of its last."""
    inside, quote = quoted(opening).pattern, re.escape(opening)
    return re.compile(rf"{inside}(?:{quote},(?:\s|\\+n){{0,40}}{quote}{inside})*+")


def without_punctuation(value: str) -> str:
    """Without the end of the sentence, or of the brackets, that the value stands in."""
    closers = "".join(close for opener, close in ("()", "[]", "{}") if opener not in value)
    return value.rstrip(".," + closers)


def is_placeholder(value: str) -> bool:
    return not value or value.lower() in _KEYWORDS or bool(_PLACEHOLDER.fullmatch(value))


def is_random(value: str) -> bool:
    return len(value) >= 16 and " " not in value and "://" not in value and bool(_RANDOM_PART.search(value))


def is_mixed(value: str) -> bool:
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def is_hash_or_uuid(value: str) -> bool:
    return bool(_HASH_OR_UUID.fullmatch(value))


def is_expression(value: str) -> bool:
    is_code = _CALL.fullmatch(value) or _REFERENCE.fullmatch(value) or not any(map(str.isalnum, value))
    return bool(is_code) and not is_random(value)


def is_word(value: str) -> bool:
    return bool(_WORD.fullmatch(value)) and not is_random(value)


def is_prose(value: str) -> bool:
    return not _PROSE.isdisjoint(value.lower().split())
