"""Words with letters, digits and a symbol, on a line that speaks of logging in."""

from collections.abc import Iterator

from core.redaction import passwords
from core.redaction.patterns import Pattern, Span, any_of, line_start

TRIGGER = r"(?:[A-Za-z]{2}\d+[A-Za-z]?|\d[A-Za-z]{2,})[!#$&*@^]|[A-Za-z]\d*[!#$%&*@^](?:[A-Za-z]+\d|\d{2})"

_BACKWARDS = Pattern(r"[\w!#$%&*@^+?-]{0,40}+(?=$|[\s\"'`:=/(|,>])")
_REST = Pattern(r"[\w!#$%&*@^+?-]{0,40}+(?=$|[\s\"'`\\),;|<]|\.(?:$|\s))")
# Sheet1!A1, React@18, Repo#12, width*2, README#L10 and %2F
_NOTATION = Pattern(
    r"\w+![A-Z$]{1,3}\d+|\w+@v?\d{1,2}|\w+#(?!20\d\d)\d+|[A-Za-z_]+[*%^&]\d(?:[+-]\d)?"
    r"|.*#L\d+.*|.*%[0-9A-F]{2}.*|[$&*#@].*|.*(?:&&|\*\*).*"
)
_LOGGING_IN = Pattern(
    any_of(
        r"""pass pw cred secret log\w{0,4}.?[io]n sign\w{0,3}.?in auth user account admin root sudo ssh rdp vpn
        wi-?fi connect unlock smtp ftp database \bdb\b @\w+\.\w"""
    )
)
_REACH = 100


def spans(text: str, start: int, end: int, floor: int) -> Iterator[Span]:
    earlier, rest = _BACKWARDS.match(text[max(0, start - 41) : start][::-1]), _REST.match(text, end)
    if not earlier or not rest:
        return
    start, end = start - earlier.end(), rest.end()
    word = text[start:end]
    if (
        len(word) < 8
        or word.isupper()
        or (word.islower() and "!" not in word)
        or _NOTATION.fullmatch(word)
        or not word.isascii()
    ):
        return
    before = text[line_start(text, start, _REACH) : start]
    after = (text[end : end + _REACH].splitlines() or [""])[0]
    is_in_url = "://" in before.rpartition(" ")[2]
    if not is_in_url and _LOGGING_IN.search(f"{before} {after}".lower()) and passwords.is_unmistakable(word):
        yield start, end
