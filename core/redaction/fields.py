"""Finds named values: variables, JSON, YAML, XML, flags, headers and two columns. field_values.py judges them."""

import re
from collections.abc import Iterator

from core.redaction import field_values, names, reading
from core.redaction.field_values import Field
from core.redaction.names import Kind
from core.redaction.patterns import BREAK, MARGIN, QUOTE, REDACTED, Pattern, Span

_GAP = rf"(?:[ \t]*{BREAK}{MARGIN})?[ \t]{{0,40}}"
_ATTRIBUTE = rf"(?:{QUOTE})?(?:type|sensitive|description)(?:{QUOTE})? *[:=][^\r\n,]{{1,100}},?{_GAP}"
_ASSIGNMENTS = (
    # The name and the value are fields of their own, as in Kubernetes, Terraform and .NET.
    rf"(?:{QUOTE})?(?:,|:? ?\{{)?{_GAP}(?:{_ATTRIBUTE}){{0,3}}(?:{QUOTE})?(?:(?:Parameter)?value|default)(?:{QUOTE})?"
    rf" *[:=] *(?:\{{ ?{QUOTE}stringValue{QUOTE}: *)?",
    rf"</(?:name|key)>{_GAP}<(?:value|string)>",
    # With a type: password: str = "...", Go's password string = "...", C's password[] = "..."
    r"(?:: ?[&\w\[\]|' ]{1,24}| string|\[\d*\]) = (?=\\*[\"'`])",
    rf"(?:{QUOTE}\]?|\*\*|`)?[ \t]*(?::=|=>|\?=|<-|:-(?=[^\s}}]+\}})|:(?![:?])|=(?!==? ))(?:\*\* )?[ \t]*",
    rf"(?:{QUOTE})?>(?:<!\[CDATA\[)?(?=[^<\r\n]{{1,300}}</)",
)
# A list of strings, as in the headers that Go and OpenTelemetry record.
_LIST = rf"(?:{QUOTE})? ?[:=] ?\[\s{{0,40}}(?={QUOTE})"
_BESIDE = rf"{QUOTE}, ?| ===? (?={QUOTE})|(?:{QUOTE}|\*\*)?[ \t]*[|│][ \t]*|{QUOTE}[ \t]+(?={QUOTE})|`?[ \t]+"

_NAME_END = r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|key)"
# As in TOKEN2, apiKeyProd, client-key-data and SECRET_KEY_BASE.
_SUFFIX = r"(?:\d+|(?-i:Prod|Dev|Test|Staging|Live|Value|Base64|Code)|[_-][\w-]+)"
# Test runners print PASS: before the name of each test.
_STEM_BUT_TEST_RESULT = names.STEM.replace("|pass|", r"|\Bpass|(?-i:[Pp]ass)|")
# A space or a comma alone follows a name all the time in prose and code, so more is asked for there.
TRIGGER = "|".join(
    (
        rf"(?i:{_STEM_BUT_TEST_RESULT}{_SUFFIX}?(?:{QUOTE}\]?|\*\*)?[ \t]*(?:\?=|<-|[:=]))",
        rf"(?i:(?:key|token|secret|password)s(?:{QUOTE})? ?[:=] ?(?:\[|{QUOTE}|\w{{12}}))",
        rf"(?i:{_NAME_END}(?:>|</|{QUOTE}[, >]|,Param|\s+(?:[+-]|\d+(?:→|\t))?\s*value:| string =|\[\d*\] ="
        rf"|(?:{QUOTE}|\*\*)?(?:\t|  | ?[|│])[ \t|│]*[^\s|│]{{6}}))",
        rf"(?i:(?:-|_|api|auth|require|store){_NAME_END}|bindpw|rootpw|masterauth) +[^\s=:]",
        "PASS ?=",
        r"(?i:password) +\\*'",
    )
)

_STEM = Pattern(names.STEM, re.IGNORECASE)
_FIELD = Pattern(
    rf"[\w-]{{0,80}}+(?P<separator>(?P<list>{_LIST})|{'|'.join(_ASSIGNMENTS)}|(?P<beside>{_BESIDE}))"
    rf"(?:[bru@](?={QUOTE}))?(?:\"\"(?=\"))?(?P<quote>{QUOTE})?",
    re.IGNORECASE | re.ASCII,
)
_BLOCK = Pattern(rf"[|>][+-]?{BREAK}{MARGIN}( +)(\S[^\r\n\"]*+(?:{BREAK}{MARGIN}\1[^\r\n\"]*+)*+)")
# A value is judged by its beginning, so that many names before one long value stay linear.
_WINDOW = 150


def spans(text: str, start: int, end: int, floor: int) -> Iterator[Span]:
    stem = _STEM.search(text, start, end)
    found = stem and _FIELD.match(text, stem.start())
    if not found or text.startswith(REDACTED, found.end()):
        return
    name_end, quote, start = found.start("separator"), found["quote"] or "", found.end()
    name = names.ending_at(text, found.start(), name_end)
    kind = names.kind_of(name)
    if not kind:
        return
    if kind is not Kind.MAYBE and (block := _BLOCK.match(text, found.end("separator"))):
        yield block.span(2)
        return
    separator = found["separator"]
    unquoted = reading.VARIABLE if field_values.is_variable(name, separator) else reading.BARE
    reader = reading.quoted(quote) if quote else unquoted
    window = 2 * _WINDOW if quote else _WINDOW
    read = reader.match(text, start, start + window)
    if not read:
        return
    # In JSON, a single quote that is never closed must not take the end of the string with it.
    if quote in ("'", "`") and not text.startswith(quote, read.end()) and '"' in read[0]:
        read = reading.quoted('"').match(text, start, read.end()) or read
    value = read[0] if quote else reading.without_punctuation(read[0].removesuffix("]]>"))
    # Most vague names, such as "key", have a short value.
    if kind is Kind.MAYBE and len(value) < (6 if name.isupper() or name.startswith("--") else 16):
        return
    is_listed, is_beside = bool(found["list"]), bool(found["beside"])
    field = Field(
        text, name, name_end - len(name), kind, separator, start, bool(quote), is_listed, is_beside, value
    )
    secret = field_values.secret_in(field)
    if secret and field.is_listed and (strings := reading.listed(quote).match(text, start)):
        yield strings.span()
    elif secret and len(read[0]) > window - 50 and (whole := reader.match(text, start)):
        yield whole.span()
    elif secret:
        yield secret
