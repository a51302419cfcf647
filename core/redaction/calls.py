"""Passwords among the arguments of code that logs in, as in smtp.login("ann", "...") or auth=("ann", "...")."""

import re
from collections.abc import Iterator

from core.redaction import lookalikes, passwords, randomness, reading
from core.redaction.patterns import QUOTE, Pattern, Span

_TAKES_LOGIN = (
    r"(?i:log_?in|sign_?in\w*|auth|authenticate|authentication|basic|credentials?|UserPassword|wifi\.begin)"
)
# These take much else as well, so a string must look like a secret.
_MAY_TAKE_SECRET = (
    r"(?i:connect|connection|mysqli|pdo|sequelize|client|ftp|bind_s|create_?user|create_superuser"
    r"|jwt\.\w+|crypt\.\w+|hmac|hmac\.new|hashpw)"
)
TRIGGER = rf"""(?:{_TAKES_LOGIN}|{_MAY_TAKE_SECRET})(?:\(|(?:=| = |: )[(\[])"""

_LOGIN = Pattern(rf"{_TAKES_LOGIN}\W")
_STRING = Pattern(rf"""({QUOTE})([^"'`\\\r\n]*)\1|[)\]\r\n]""")
_USERS = ("root", "sa", "postgres")
_WINDOW = 400


def spans(text: str, start: int, end: int, floor: int) -> Iterator[Span]:
    strings: list[re.Match[str]] = []
    for string in _STRING.finditer(text, end, end + _WINDOW):
        if not string[1]:
            break
        strings.append(string)
    is_pair = len(strings) == 2 and text[strings[0].end() : strings[1].start()].strip() == ","
    takes_login = is_pair and _LOGIN.match(text, start) and text.startswith(")", strings[1].end())
    for number, string in enumerate(strings):
        value = string[2]
        follows_user = number and (takes_login or strings[number - 1][2] in _USERS)
        is_key = is_pair and number and value.isalnum() and randomness.is_random(value)
        is_password = follows_user and (passwords.is_plain(value) or passwords.is_unusual(value))
        is_app_password = reading.FOUR_GROUPS.fullmatch(value) and not lookalikes.is_prose(value)
        if is_password or is_key or is_app_password or passwords.is_unmistakable(value):
            yield string.span(2)
