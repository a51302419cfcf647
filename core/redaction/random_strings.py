"""Long random strings of no known shape, judged by their prefix and by the words before them."""

import re
from collections.abc import Iterator

from core.redaction import encoded, lookalikes, names, randomness
from core.redaction.patterns import BREAK, MARGIN, Pattern, Span, any_of, line_start

# A long run with a digit in it, or capitals that come too often. It takes in the rest of the string.
TRIGGER = (
    r"(?:[A-Za-z0-9]{13}\d[A-Za-z]|(?:^|[^A-Za-z0-9])[A-Za-z]*\d[A-Za-z0-9]{14}|(?:[a-z]{1,2}[A-Z]{1,3}){4}"
    r"|(?:[A-Z][a-z]*\d+[a-z]*){2}[A-Z])[\w+/-]*"
)

_BACKWARDS = Pattern(r"(?:[\w+/~-]|\.(?=\w))*+", re.ASCII)
_REST = Pattern(r"(?:[\w+/~-]|\.(?=[\w-]{6}))*+(?:==?(?![\w=]))?", re.ASCII)
_PREFIX = Pattern(r"(?:(?:[a-z][a-z0-9]{0,11}|[A-Z][A-Z0-9]{1,11}|[A-Z][a-z]{3,11})[_.-](?=.{16})){0,4}")
_SECRET_PREFIX = Pattern(r"(?i)(?:^|[_.-])(?:api|apikey|key|sk|secret|tok|token|pat|live)[_.-]")
# Keys with too short a prefix, or none, that their parts give away.
_STRUCTURED = Pattern(
    "|".join(
        (
            r"SK[a-fA-F0-9]{32}",  # Twilio
            r"[a-f0-9]{32}(?:-us\d+|\.[A-Za-z0-9]{16}|-[a-f0-9]{8}-[a-f0-9]{8})",  # Mailchimp, Z.ai, Mailgun
            r"pat[A-Za-z0-9]{14}\.[a-f0-9]{64}",  # Airtable
            r"[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}",  # Discord
            r"s\.[A-Za-z0-9]{24}",  # Vault
        )
    )
)
_HEX = Pattern(r"(?:0x)?[0-9a-fA-F]+")
_COMMIT = Pattern(r"""[\s"'`][0-9a-f]{40}(?![\w+/.~-])""")
_SECRET_WORD = any_of(
    """keys? apikey tokens? secrets? creds? credentials? passwords? auth bearer cookie pat login clave cl[ée]
    chave chiave schl[üu]ssel sleutel klucz jeton ключ токен 密钥 密鑰 秘钥 令牌 キー トークン 키 토큰"""
)
_HARMLESS_WORD = any_of(
    r"""ids? uuid guid ulid cuid nanoid sid kid hash(?:e[sd])? sha md h checksum sum digest integrity etag fingerprint
    thumbprint commit revision rev ref branch tag version build image nonce cursor signature encrypted base address
    mint contract wallet folder doc document sheet spreadsheet video request trace transaction tx cid cert
    certificate ssh verification challenge pub pubkey sitekey dkim
    (?:public|publishable|site|host|cache|idempotency|object|partition|primary|gpg|recv)\s\w+
    (?:page|next(?:\spage)?|continuation|pagination)\s\w+"""
)
_ANY_SECRET_WORD = Pattern(f"{_SECRET_WORD}|{names.FOREIGN_PASSWORD}")
_CUE = Pattern(
    rf"(?<![a-z])(?:(?P<harmless>{_HARMLESS_WORD})|(?P<secret>{_ANY_SECRET_WORD.source}))(?![a-z])"
)
_BETWEEN_WORDS = Pattern(r"(?<=[a-z])(?=[A-Z])|[_-]|(?<=[A-Za-z])(?=\d)")
_INTRODUCTION = Pattern(
    rf"(?i)(?:\bis|\bto|it's|below|here|[:=]|{_SECRET_WORD})(?:[^\w@/]|\d+[→\t]){{1,30}}$"
)
# The value of a field whose name says nothing, or the next line of a certificate
_IS_DATA = Pattern(
    r"""(?:(?<![Vv]alue)(?<!\\)\\*["']: ?\[?\\*["']|[a-z](?<!session)=\\*["']?|[,;]"""
    r"""|(?:[A-Za-z0-9+/]{40}|-----)\s+(?:\d+[→\t])?[+-]?)$"""
)
# Whoever has such a URL can act on it.
_SECRET_URL = Pattern(
    r"(?i)hooks?\b|/(?:reset|invite|magic)[\w-]*/|/key/|/token/|infura\.io/|alchemy(?:api)?\.\w+/|quiknode\.pro/"
    r"|[?&](?:code|appid)=$"
)
# Letters that hexadecimal lacks
_BOTH_CASES = Pattern("(?=[^g-z]*+[g-z])[^G-Z]*+[G-Z]")
_BLANK = Pattern(rf"""{MARGIN}(?i:(?:new )?value:)?[\s"'`\\]*""")
# The line before is base64 too, or the string ends an address such as did:key:...
_GOES_ON = Pattern(r"""[A-Za-z0-9+/]{60}[\s"]{1,24}$|[a-z]:key:$""")
# Twilio's token follows the account's id, and Ethereum's libraries call a private key an account or a wallet.
_BEFORE_HEX_KEY = Pattern(r"""(?:AC[0-9a-f]{32}["',:\s\\]{1,12}|(?:accounts: \[|Wallet\()\\*["'])$""")
_NEXT_LINE = Pattern(rf"""{BREAK}{MARGIN}[ \t]*([\w+/-]{{30,}}+=*+)(?![^\r\n"])""")
_EXTENSION = Pattern(r"\.[A-Za-z]")
_REACH = 100
_SHORTEST, _LONGEST = 20, 2000
# With nothing to say that it is a secret, a shorter string is as likely an id, and a longer one data.
DATA_LENGTH = 200
_UNANNOUNCED = range(30, DATA_LENGTH)


def spans(text: str, start: int, end: int, floor: int, secrets_in: encoded.Finder) -> Iterator[Span]:
    if _is_commit(text, start):
        return
    start, end = _whole(text, start, end, floor)
    string = text[start:end]
    # Data is judged once, however many triggers it holds.
    if len(string) >= DATA_LENGTH:
        yield end, end
    if len(string) < _SHORTEST or lookalikes.is_public(string) or text[end : end + 1] == "(":
        return
    decoded = encoded.base64_text(string)
    if decoded and (encoded.is_login(decoded) or secrets_in(decoded)):
        yield start, end
    elif len(string) > _LONGEST:
        return
    elif "://" in (url := text[line_start(text, start, _REACH) : start].rpartition(" ")[2]) + string[:2]:
        yield from _in_url(string, start, url)
    elif _STRUCTURED.fullmatch(string) or _is_secret(text, start, end, is_text=bool(decoded)):
        yield start, end
        # The rest of a list of keys, which would otherwise pass for lines of data
        while (line := _NEXT_LINE.match(text, end)) and _is_key(line[1]):
            yield line.span(1)
            end = line.end()


def _is_commit(text: str, start: int) -> bool:
    """Most long strings are commits, and this is the quick way to tell."""
    if not _COMMIT.match(text, start):
        return False
    line = text[line_start(text, start, _REACH) : start]
    return "://" not in line and not _ANY_SECRET_WORD.search(line.lower())


def _whole(text: str, start: int, end: int, floor: int) -> Span:
    # The trigger may begin with the character before the string.
    start += not text[start].isalnum() or not text[start].isascii()
    earlier = _BACKWARDS.match(text[max(floor, start - _REACH) : start][::-1])
    start -= earlier.end() if earlier else 0
    # A diff's mark
    start += text[start] in "+-" and text[start - 1 : start] in "\r\n"
    # The digits of a percent escape are no part of it.
    start += 2 * (text[start - 1 : start] == "%")
    rest = _REST.match(text, end, end + _LONGEST)
    return start, rest.end() if rest else end


def _in_url(string: str, start: int, before: str) -> Iterator[Span]:
    for part in re.finditer(r"[\w-]{20,}=*", string):
        path = before + string[: part.start()]
        if (
            _SECRET_URL.search(path)
            and randomness.is_random(part[0])
            and not re.search("/commit|/blob|/tree", path)
        ):
            yield start + part.start(), start + part.end()


def _is_secret(text: str, start: int, end: int, *, is_text: bool) -> bool:
    string = text[start:end]
    body = _PREFIX.compiled.sub("", string, count=1)
    prefix = string.removesuffix(body)
    line = text[line_start(text, start, _REACH) : start]
    is_hex = bool(_HEX.fullmatch(body))
    if is_hex and len(body) in (32, 66) and _BEFORE_HEX_KEY.search(line):
        return True
    # In JSON, the rule for fields knows best.
    if is_hex and not prefix and line.endswith(('": "', '":"')):
        return False
    # A string on a line of its own continues what the line above said.
    before = (
        line
        if (is_hex and len(body) not in (32, 48, 64)) or not _BLANK.fullmatch(line)
        else text[max(0, start - _REACH) : start]
    )
    is_dense = not is_hex and bool(_BOTH_CASES.match(body)) and randomness.is_scrambled(body)
    says_secret = bool(_SECRET_PREFIX.search(prefix)) and len(body) >= 24
    if not (is_dense or says_secret or _ANY_SECRET_WORD.search(before.lower())):
        return False
    if not randomness.is_random(body) or lookalikes.is_placeholder(string) or _EXTENSION.match(text, end):
        return False
    if not prefix and _GOES_ON.search(text, max(0, start - _REACH), start):
        return False
    cue = _nearest_cue(before)
    if says_secret:
        return cue != "harmless" or is_dense
    if cue == "secret" and is_hex:
        return len(prefix) <= 6 and _is_hex_key(body, before)
    if cue == "secret":
        # A long name may hold one number, as x509checkprivatekey does.
        return is_dense or len(re.findall(r"\d+", body)) != 1
    if cue == "harmless" or not is_dense or is_text:
        return False
    if prefix:
        return len(body) >= _UNANNOUNCED.start
    return len(string) in _UNANNOUNCED and not _IS_DATA.search(text, max(0, start - 60), start)


def _is_key(string: str) -> bool:
    return (
        bool(_BOTH_CASES.match(string)) and randomness.is_random(string) and not lookalikes.is_public(string)
    )


def _is_hex_key(digits: str, before: str) -> bool:
    """Commits, digests and GnuPG's fingerprints are mentioned near the words "token" and "key" all the time."""
    is_fingerprint = len(digits) == 40 and digits.isupper() and before.endswith("key ")
    if is_fingerprint or re.search(r"(?i)\b(?:hash|digest) (?:of|for) ", before):
        return False
    could_be_digest = len(digits) in (40, 64) or len(digits) < 32
    return not could_be_digest or bool(_INTRODUCTION.search(before))


def _nearest_cue(before: str) -> str | None:
    cues = [cue.lastgroup for cue in _CUE.finditer(_BETWEEN_WORDS.compiled.sub(" ", before).lower())]
    return cues[-1] if cues else None
