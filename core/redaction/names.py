"""What a name says of its value."""

import re
from enum import Enum, auto
from functools import lru_cache

from core.redaction.patterns import MARGIN, Pattern, any_of

# "Password" in other languages. RE2 reads these too.
FOREIGN_PASSWORD = any_of(
    r"""passwort kennwort wachtwoord mot.de.passe contrase[ñn]a senha palavra.passe has[łl]o heslo l[öo]senord
    passord adgangskode salasana jelsz[óo] [şs]ifre parola kata.sandi mật.khẩu парол[ьяюе] κωδικός סיסמה
    كلمة.المرور पासवर्ड รหัสผ่าน 密码 密碼 口令 パスワード 비밀번호 비번"""
)
# The last telling word of every name that may hold a secret. RE2 reads these too.
STEM = any_of(
    """pass password passwd passphrase passcode pw pwd secret token key cred creds credential credentials auth cookie
    sig signature salt pepper psk pin _pat seed sessid jsessionid (?-i:sessionid) otp"""
)

_NAME_BEFORE = Pattern(r"[A-Za-z0-9_-]{0,80}")
_PART = Pattern(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# The same setting for another environment, as in DB_PASSWORD_PROD.
_VARIANT = (
    r"(?: (?:prod|production|staging|stage|dev|test|live|local|old|new|value|plain|b|base|confirmation))?$"
)
_PASSWORD = Pattern(
    r"(?:password|passwd|passphrase|passcode|secret|\b(?:pass|pwd?|psk|pin|pin code|pre ?shared key)"
    rf"|(?:require|store|key|db|ssh|master|admin|root|user|bind|smtp)(?:pass|pwd?)|masterauth){_VARIANT}"
)
_CREDENTIAL = Pattern(
    r"(?:token|credentials?|creds|pepper|(?:php|j)sess(?:ion)?id"
    r"|(?:api|access|secret|priv|private|signing|encryption|master|licen[sc]e|account|auth|subscription|admin"
    rf"|role|unseal|recovery|hmac|aes|jwt) ?key(?: base)?|client key data){_VARIANT}"
)
_MAYBE = Pattern(
    r"\b(?:passwords?|secrets?|tokens?|keys?|pass|auth|sig|signature|salt|seed|cookie|pat|otp|sessionid)\b|key$"
)
_FOREIGN = Pattern(FOREIGN_PASSWORD)
_HARMLESS = Pattern(
    r"\b(?:public|pub|gpg|publishable|site|host|page|next|continuation|cursor|cache|idempotency|partition|sort|foreign"
    r"|object|row|project|routing|bos|eos|pad|unk|mask|cls|sep"
    r"|max|num|first|last|should|must|tests?|render|multi|one|second) ?(?:key|token|pass)"
    r"|\b(?:id|ids|url|uri|path|file|dir|name|type|count|hash|sha|ref|arn|at|fingerprint|regex|pattern)$"
    r"|^signingkey$|\b(?:forgot|forgotten|show|hide|enter|invalid|wrong|incorrect|ask|remove|change|reset) password$"
    r"|\b(?:existing|tls|pull) secret$|\b(?:proxy|fastcgi|uwsgi|grpc) pass$|\b(?:gpio|led|input|output) pin$"
)
# Words that belong to the name after them, as in "API key".
_QUALIFIERS = Pattern(
    any_of("api access secret private license public site idempotency cache db root admin wifi")
)
SECRET = Pattern(r"(?i:pass|secret|token|key|cred|pwd)")
_LINE_START = Pattern(rf'(?:^|[\r\n"]){MARGIN}[ \t+-]*$')


class Kind(Enum):
    # Chosen by a person, so even a plain word may be one.
    PASSWORD = auto()
    CREDENTIAL = auto()
    # Secret only if the value looks random.
    MAYBE = auto()


def ending_at(text: str, stem: int, end: int) -> str:
    """The whole name whose telling part starts at `stem`, with the word before it where that tells more."""
    before = _NAME_BEFORE.match(text[max(0, stem - 80) : stem][::-1])
    start = stem - (before.end() if before else 0)
    if text[start - 1 : start] == " " and text[start] != "-":
        word = re.split(r"\W", text[max(0, start - 13) : start - 1])[-1]
        if _QUALIFIERS.fullmatch(word.lower()):
            start -= len(word) + 1
    return text[start:end]


def words_of(name: str) -> str:
    return " ".join(_PART.compiled.findall(name)).lower()


@lru_cache(maxsize=4096)
def kind_of(name: str) -> Kind | None:
    words = words_of(name)
    if _HARMLESS.search(words):
        return None
    for kind, pattern in (Kind.PASSWORD, _PASSWORD), (Kind.CREDENTIAL, _CREDENTIAL), (Kind.MAYBE, _MAYBE):
        if pattern.search(words):
            return kind
    foreign = _FOREIGN.search(name.lower())
    return Kind.PASSWORD if foreign and foreign.end() == len(name.lower()) else None


def starts_line(text: str, start: int) -> bool:
    return bool(_LINE_START.search(text, max(0, start - 40), start))


def is_label(text: str) -> bool:
    """Text for a form, such as "Confirm password" or a translation of it."""
    if re.search(r"[\d@#$%&*_]", text):
        return False
    words = text.lower().rstrip(".:!? ")
    is_sentence = (
        " " in words
        and text[0].isupper()
        and text[1:].islower()
        and (words.count(" ") < 3 or text[-1] in ".:?" or not text.isascii())
    )
    is_other_script = not text.isascii() and not re.search("[a-z]", words)
    foreign = _FOREIGN.search(words)
    is_translation = bool(foreign and (foreign[0] == words or not words.encode().isalpha()))
    return is_sentence or is_other_script or is_translation or words.endswith(" password")
