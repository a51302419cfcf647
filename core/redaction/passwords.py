"""How much a word looks like a password, in four steps. A rule asks for more the less its place says."""

import re

from core.redaction import lookalikes, randomness
from core.redaction.patterns import Pattern

_SYMBOL = Pattern(r"[A-Za-z\d][!@#$%^&*~+]+[A-Za-z\d]|\d[!@#$%^&*?]|[!@#$%^&*]\d|\d.*[!#$%&*]$")
_WORD_AND_NUMBER = Pattern(r"(?:[A-Z][a-z]{2,}[-_]?)+(?:\d{4,}|123)")
_DIGIT_FOR_LETTER = Pattern(
    r"(?![0-9a-f]+$)(?!.*(?i:s3[^c]|web3|log4|md5|ipv4|mp[34]|sha1))\w*[A-Za-z][013457][a-z]{2}"
)
_VARIABLE = Pattern(r"[\s_]|[a-z](?:Password|Secret)$")


def is_possible(value: str) -> bool:
    """It is not plainly something else."""
    return 4 <= len(value) <= 200 and not (
        lookalikes.is_placeholder(value)
        or lookalikes.is_expression(value)
        or lookalikes.names_something(value)
    )


def is_plain(value: str) -> bool:
    """At least a word like marmalade: no variable's name, and nothing that one says about a password."""
    is_word = len(value) >= 5 and value.isascii() and not _VARIABLE.search(value)
    return is_word and not lookalikes.is_description(value) and is_possible(value)


def is_unusual(value: str) -> bool:
    """At least a word like hunter2, which no dictionary has."""
    if len(value) < 6 or " " in value:
        return False
    is_jumbled = len(re.findall("[a-z][A-Z]|[A-Z]{2}(?=[a-z])", value)) >= 2 and not randomness.is_wording(
        value
    )
    is_odd = (
        is_jumbled or randomness.is_mixed(value) or randomness.is_scrambled(value) or _SYMBOL.search(value)
    )
    return bool(is_odd) and is_possible(value)


def is_unmistakable(value: str) -> bool:
    """A word like Summer2026 or Kx7mQ2vLp9, which could hardly be anything else."""
    if len(value) < 6 or (value.islower() and value.isalpha()):
        return False
    has_both_cases = not value.islower() and not value.isupper()
    is_odd = _SYMBOL.search(value) or _WORD_AND_NUMBER.fullmatch(value) or _DIGIT_FOR_LETTER.match(value)
    is_odd_enough = is_odd or (has_both_cases and randomness.is_scrambled(value))
    return (
        bool(is_odd_enough)
        and is_unusual(value)
        and not (lookalikes.is_public(value) or re.fullmatch(lookalikes.UUID, value))
    )
