"""Secrets that well-known commands take after a short flag, by position or through a pipe.

A long flag that names its value, such as --password, is a field like any other.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from core.redaction import lookalikes, passwords
from core.redaction.patterns import BREAK, QUOTE, Pattern, Span, line_start

_ARGUMENT = r"""(?:\\*"([^"\\\r\n]+)\\*"|'([^'\r\n]+)'|(?!-)((?:[^\s"'`\\;]|;(?=\w))+))"""
_WORD = r"(?:'[^'\r\n]*'|[^\s'|;&-][^\s|;&]*)"
_FLAGS = rf"(?:[^\r\n|;&]|\\{BREAK}){{0,300}}?"
_USER = rf"""(?:{QUOTE})?[^\s:%,"']{{0,100}}"""

# A command, in RE2's syntax: what stands between it and the secret.
_COMMANDS = {
    "curl|https?|xh": rf"{_FLAGS} (?:-[a-zA-Z]*[uU] ?|-a |--(?:proxy-)?user[ =]|--auth[ =]){_USER}:",
    r"mysql\w*|mariadb(?:-\w+)?|7za?|rar|unrar": rf"{_FLAGS} -p",
    r"mongo\w*|cqlsh|cypher-shell|twine|useradd": rf"{_FLAGS} -p[ =]",
    "(?:docker|podman|az|oc|cf|registry|skopeo|oras) login": rf"{_FLAGS} -p[ =]",
    "psql": rf"{_FLAGS} -W (?=\S*\d)",
    "sshpass": " -p ?",
    "xfreerdp": rf"{_FLAGS} /p:",
    "nuget push": rf"{_FLAGS} -k ",
    r"sqlcmd|osql|bcp|zip|unzip|ipmitool|mosquitto_[ps]ub": rf"{_FLAGS} -P ?",
    "(?:redis|valkey)-cli": rf"{_FLAGS} (?:-a|(?i:auth)) ",
    r"ldap[a-z]+|add-(?:generic|internet)-password": rf"{_FLAGS} -w ",
    r"snmp[a-z]+": rf"{_FLAGS} -[cAX] ",
    "smbclient|rpcclient|lftp": rf"{_FLAGS} -[uU] ?{_USER}[%,]",
    "openssl": rf"{_FLAGS} (?:-k |(?:{QUOTE})?pass:|passwd (?:-\w+ )*)",
    "ssh-keygen": rf"{_FLAGS} -[NP] ",
    "sqlplus|expdp|impdp": r" (?:-\w+ )*\w+/",
    "htpasswd": rf" -\w*b\w*(?: {_WORD}){{1,2}} (?=\S+[ \t]*(?:$|[\r\n|>\"`]))",
    "wpa_passphrase|rabbitmqctl (?:add_user|change_password)|net user": rf" {_WORD} ",
    "net use": rf"{_FLAGS} /user:\S+ ",
    "mc alias set": rf"(?: {_WORD}){{3}} ",
    "mysqladmin|nmcli": rf"{_FLAGS} password ",
    "ConvertTo-SecureString(?: -String)?": " ",
    # A sentence may go on after these, so a digit is asked for.
    "(?:vault|wandb) login|operator unseal|AUTH|snmp-server community": r" (?=\S{6})(?=\S*\d)",
    "secrets? (?:set|create|put)|(?:create|update)-secret|put-secret-value": (
        rf"{_FLAGS} (?:-b|--body|--value|--secret-string)[ =]"
    ),
    "user-secrets set": rf" {_WORD} ",
    "put-parameter": rf"(?={_FLAGS}SecureString){_FLAGS} --value[ =]",
}
# Any command that is given a user this way, and commands that read a secret from a pipe.
_USER_FLAG = r" (?:-[uU]|--user(?:name)?) \S+ -[pP] "
_READS_SECRET = (
    r"sudo -S|chpasswd|--password-stdin|--with-token|passwd --stdin|secrets? (?:set|create|put) |env add"
)
TRIGGER = rf"\b(?:{'|'.join(_COMMANDS)}) |{_USER_FLAG}|{_READS_SECRET}"

_VALUE = Pattern(_ARGUMENT)
_ECHO = Pattern(rf"(?:echo|printf)(?: -n| '%s')? {_ARGUMENT} *\|[^|]*$")
_WINDOW = 1000


def spans(text: str, start: int, end: int, floor: int) -> Iterator[Span]:
    candidates: list[re.Match[str] | None]
    if text[start] == " ":
        found = _VALUE.match(text, end, end + _WINDOW)
        candidates = [found] if found and passwords.is_unusual(found[found.lastindex or 0]) else []
    else:
        candidates = [rule.match(text, end - 1, end + _WINDOW) for rule in _rules_for(text[start : end - 1])]
    if re.fullmatch(_READS_SECRET, text[start:end]):
        candidates.append(_ECHO.search(text, line_start(text, start, 300), start))
    for found in candidates:
        if found and found.lastindex and _is_secret(found[found.lastindex]):
            yield found.span(found.lastindex)


def _is_secret(argument: str) -> bool:
    # In "give sshpass -p the password" a sentence goes on, and after "--name mongo" Docker takes ports.
    if lookalikes.is_description(argument) or re.fullmatch(r"[\d.]+(?::\d+)+", argument):
        return False
    return not lookalikes.is_placeholder(argument) and any(map(str.isalnum, argument))


@lru_cache(maxsize=256)
def _rules_for(command: str) -> list[Pattern]:
    return [
        Pattern(between + _ARGUMENT) for name, between in _COMMANDS.items() if re.fullmatch(name, command)
    ]
