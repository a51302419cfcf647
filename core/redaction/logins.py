"""Credentials known by their place: in a URL, a connection string, an HTTP header or a file of logins."""

from collections.abc import Iterator

from core.redaction import lookalikes
from core.redaction.patterns import MARGIN, QUOTE, Pattern, Span, line_start

_WORD = r"""[^\s"'`\\]"""
_HEADER_VALUE = rf"(?:{QUOTE}\]?)?[ \t]*(?:=>|[:=,])[ \t]*\[?(?:{QUOTE})?"
_SQL_STRING = r"""\\*['"]([^'"\\\r\n]+)\\*['"]"""
_NETRC_GAP = r"\s[\s\d→+-]*"
_WEBHOOKS = (
    r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks|hc-ping\.com"
    r"|office\.com/webhook(?:b2)?|hooks\.zapier\.com/hooks/catch|/bot/v2/hook)/"
)

# What to look for, in RE2's syntax, and what must match from there. The last group is the secret.
_RULES = {
    r"""://[^\s/:"']*:[^\s"@]*@""": (
        # A password may hold an @ or a slash, but host:8080/@scope is a port and a path.
        r"""://[^\s/:"'\[]{0,200}:(?:([^\s/"`]{1,2000})@|(?!\d+[/?#,])([^\s"'`@]{1,200})@)(?=[\w\[$<{/-])"""
    ),
    r"://[\w-]+@": r"://((?=[\w-]*\d)[\w-]{20,})@",
    # Oracle
    r":thin:\w+/": r":thin:\w+/([^\s@]{1,200})@",
    rf"(?i:authorization){_HEADER_VALUE}\w": (
        rf"(?i:authorization){_HEADER_VALUE}"
        r"(?:(?i:basic|bearer|token|bot|api-?key|key|ssws|oauth|splunk|ntlm|negotiate)[ \t]+"
        r"(?![a-z]{1,11}\b(?![.-]\w))([\w.~+/=:|-]{4,})"
        r"|(?:[\w-]+ )?(?!x-|[a-z\d_]+\.[A-Z][a-z]{3})(?=[\w.-]{0,40}\d)([\w.~+/=-]{16,}))"
    ),
    r"\b[Bb]earer +": r"[Bb]earer +(?=[\w.~+/-]{16})(?=[\w.~+/-]{0,60}\d)((?:\.?[\w~+/=|-])+)",
    r"""(?i:identified (?:with \w+ )?by )\\*['"]|IDENTIFIED (?:WITH \w+ )?BY """: (
        # In small letters it may be prose.
        r"(?:(?<=['\"`] )|(?=.{0,99};)|(?=IDENT))"
        rf"(?i:identified (?:with \w+ )?by )(?:{_SQL_STRING}|(?<=BY )([\w#$!]+))"
    ),
    r"PASSWORD(?:\(| FOR )": rf"PASSWORD(?:\(| FOR \S{{1,100}} = ){_SQL_STRING}",
    _WEBHOOKS: rf"{_WEBHOOKS}(?![\w/-]*XXXX)(?=[\w/@-]{{0,80}}\d)([\w/@-]{{12,}})",
    # The private parts of a JSON Web Key
    rf'"(?:d|k|p|q|dp|dq|qi){QUOTE}: ?{QUOTE}': rf'"\w+{QUOTE}: ?{QUOTE}((?=[\w-]{{0,40}}[A-Z])[\w-]{{43,}})',
    # .netrc
    rf"\blogin +\S+{_NETRC_GAP}password ": (
        rf"login +\S+{_NETRC_GAP}password +({_WORD}+)(?=[ \t]*(?:$|[\r\n\"'`\\]|machine))"
    ),
    # Cookies as curl and browsers save them
    r"\t(?:TRUE|FALSE)\t\d+\t": r"\t\w+\t\d+\t\S+\t(\S{16,})",
}
_COOKIES = rf"(?:(?i:cookie)(?:{QUOTE})?(?:: *| = |[ \t])| -b +)(?:{QUOTE})?"
# host:port:database:user:password, from the port on
_PGPASS = r":(?:\d{4,5}|\*):(?:[A-Za-z_][\w.-]*|\*):(?:[A-Za-z_][\w.@-]*|\*):"
# user:password@host with no scheme before it, as in Go's MySQL driver
_ADDRESS = r"@(?:tcp\(|unix\(|localhost|\d+\.\d+\.\d+\.\d|[\w.-]+:\d\d)"
TRIGGER = "|".join((*_RULES, rf"{_COOKIES}[\w.-]+=", _PGPASS, _ADDRESS))

_PLACE = Pattern("|".join(f"(?:{pattern})" for pattern in _RULES.values()))
_COOKIE_HEADER = Pattern(_COOKIES)
_COOKIE_LIST = Pattern(rf"[\w.-]+={_WORD}+(?:(?<=;) {_WORD}+)*+")
_SESSION_COOKIE = Pattern(r"(?i:sess|sid|token|auth|jwt|csrf|login)[\w.-]*=[^\s;$<{]{6}|=[\w%.+/:-]{16}")
_PGPASS_LINE = Pattern(rf"""{_PGPASS}((?:[^\s"'`\\]|\\[:\\])+)""")
_LOGIN = Pattern(r"""\w:([^\s:/"'`]{4,})$""")
_HOST = Pattern(rf"""(?:^{MARGIN}|[\s"'`])(?:[\w./-]+|\*)$""")
_WINDOW = 4000


def spans(text: str, start: int, end: int, floor: int) -> Iterator[Span]:
    if header := _COOKIE_HEADER.match(text, start):
        cookies = _COOKIE_LIST.match(text, header.end(), start + _WINDOW)
        if cookies and _SESSION_COOKIE.search(cookies[0]):
            yield cookies.span()
        return
    found = _PLACE.match(text, start)
    if text[start] == "@":
        found = _LOGIN.search(text, max(0, start - 100), start)
    if not found and _HOST.search(text[line_start(text, start, 100) : start]):
        found = _PGPASS_LINE.match(text, start, start + _WINDOW)
    if found and found.lastindex and not lookalikes.is_placeholder(found[found.lastindex]):
        yield found.span(found.lastindex)
