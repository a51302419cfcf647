"""A user and a password side by side: "log in with ann / ...", "admin / ...", "ann@example.com:..."."""

import re
from collections.abc import Iterator

from core.redaction import passwords, reading
from core.redaction.patterns import REDACTED, Pattern, Span, line_start

_LOGGING_IN = (
    r"(?i:\b(?:(?:log|sign)(?:ged|ging|ed|ing)?[ -]?(?:in|on)[ :]|creds\b|credentials\b|zugang|identifiants"
    r"|(?:ssh|connect|authenticate) (?:in )?(?:as|with|using) ))"
)
_END_OF_USER = r"(?:admin|root|user) / |\.(?:com|org|net|io|test|dev|edu|de|uk)(?: / |:[A-Za-z])"
TRIGGER = f"{_LOGGING_IN}|{_END_OF_USER}"

_IS_USER = Pattern(_END_OF_USER)
_PAIR = Pattern(
    r"""(?<=[\s:=("'`])(?=(?P<user>[\w.@+\\-]{2,60}+)["'`]?(?P<between> / |/|:(?!//)| (?:and|with|using|\|) )"""
    r"""["'`]?(?P<password>[^\s"'`\\]+))"""
)
_SURELY_USER = Pattern(r"admin|root|@")
_END_OF_SENTENCE = Pattern(r"[\r\n]|\. ")
_REACH = 100


def spans(text: str, start: int, end: int, floor: int) -> Iterator[Span]:
    if _IS_USER.match(text, start):
        line = line_start(text, start, _REACH)
        start = max(line, text.rfind(" ", line, start) + 1)
    else:
        start = end
    rest = " " + _END_OF_SENTENCE.compiled.split(text[start : end + _REACH], maxsplit=1)[0]
    rest = rest.partition(REDACTED)[0]
    for pair in _PAIR.finditer(rest):
        password = reading.without_punctuation(pair["password"]).rstrip(";")
        if "://" not in rest[: pair.start()].rpartition(" ")[2] and _is_password(password, pair):
            first = start - 1 + pair.start("password")
            yield first, first + len(password)
            return
    # The first half of this stretch needs no second reading.
    read = start + min(len(rest) - 1, _REACH // 2)
    yield read, read


def _is_password(word: str, pair: re.Match[str]) -> bool:
    signs = (pair["between"] == " / ") + bool(_SURELY_USER.search(pair["user"]))
    # In Python, root / "tests" is a path.
    if signs == 2 and pair.string[pair.start("password") - 1] not in "\"'" and passwords.is_plain(word):
        return True
    return passwords.is_unusual(word) if signs else passwords.is_unmistakable(word)
