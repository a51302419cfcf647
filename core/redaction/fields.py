"""Values that are secret because of their name: variables, JSON, YAML, XML, flags, headers and sentences."""

import re

from core.redaction import names, values
from core.redaction.names import Kind
from core.redaction.values import QUOTE

_SEPARATOR = "|".join(
    (
        # The name and the value are fields of their own, as in Kubernetes variables and .NET settings.
        rf"(?:{QUOTE})?,?(?:\s|\\+n){{0,40}}(?:{QUOTE})?value(?:{QUOTE})?: *"
        rf"(?:\{{ ?{QUOTE}stringValue{QUOTE}: *)?",
        rf"{QUOTE} value=",
        # password: str = "...", and Go's password string = "..."
        r"(?:: ?&?| )(?:str|[Ss]tring) = ",
        # A list of strings, as in the headers that Go and OpenTelemetry record.
        rf"(?:{QUOTE})? ?[:=] ?\[(?:\s|\\+n){{0,40}}(?={QUOTE})",
        rf"(?:{QUOTE}\]?|\*\*)?[ \t]*(?::=|=>|\?=|[:=])(?:\*\* )?[ \t]*",
        rf"{QUOTE}, ?",
        r">| (?:is|was):? | +",
    )
)
_STEMS = "pass|pwd|secret|token|key|credential|auth|cookie|sig|salt"
# In RE2's syntax: what is worth a closer look.
# A space or a comma alone follows these stems all the time in prose and code.
TRIGGER = "|".join(
    (
        rf"(?i:(?:{_STEMS})[\w-]*(?:{QUOTE}\]?|\*\*)?[ \t]*(?:\?=|[:=]))",
        rf"(?i:(?:pass(?:word|wd)?|secret|token|key)(?:>|{QUOTE}[, ]|(?:\r?\n|\\+n) +value:| string =))",
        r"(?i:(?:password|passphrase|secret|token|key) (?:is|was)\b)",
        r"(?:--|_)(?i:[a-z-]*(?:password|passphrase|secret|token|key)) +[^\s=:]",
        r"(?i:password) +(?:\\*'|[^\s\d]*\d)",
    )
)

_STEM = re.compile(_STEMS, re.IGNORECASE)
_NAME_AFTER = re.compile(rf"[A-Za-z0-9_-]{{0,80}}+({_SEPARATOR})(?:\"\"(?=\"))?({QUOTE})?", re.IGNORECASE)
_COMPOUND = re.compile(r"_|[a-z][A-Z]")
# What follows "password: " in JavaScript and in type annotations.
_CODE_IN_YAML = re.compile(r"^[a-z]+(?:Password|Secret|Hash)$|(?:Str|String|Type|Field)$")
_LOOKUP = re.compile(r"(?i:env|config|settings|args|self)\W|[(\[]\)?$")
_BLOCK = re.compile(
    r"[|>][+-]?(?:\r?\n( +)(\S[^\n]*+(?:\n\1[^\n]*+)*+)"
    r'|(\\{1,4}n +)([^\s\\"][^\n\\"]*+(?:\3[^\n\\"]*+)*+))'
)
_LINE_END = re.compile(r"[ \t]*(?:$|[\r\n#\"'`]|\\+[rn\"])")
# A value is judged by its beginning, so that many names before one long value stay linear.
_WINDOW = 300


def span(text: str, start: int, end: int, floor: int) -> tuple[int, int] | None:
    """The secret value of the name that a trigger found at start:end."""
    stem = _STEM.search(text, start, end)
    field = stem and _NAME_AFTER.match(text, stem.start())
    if not field:
        return None
    name = names.ending_at(text, field.start(), field.start(1))
    kind = names.kind_of(name)
    # Test runners print PASS: before the name of each test.
    if not kind or (name == "PASS" and ":" in field[1]):
        return None
    if block := _BLOCK.match(text, field.end(1)):
        return block.span(block.lastindex or 0) if kind is not Kind.MAYBE else None
    separator, opening, at = field[1], field[2], field.end()
    reader = values.quoted(opening) if opening else values.BARE
    if not opening and separator == "=" and name.isupper():
        reader = values.VARIABLE
    found = reader.match(text, at, at + _WINDOW)
    if not found:
        return None
    value = found[0] if opening else values.without_punctuation(found[0])
    if values.is_placeholder(value) or not _fits(kind, name, separator, value, is_quoted=bool(opening)):
        return None
    if opening and not _is_secret_string(kind, value):
        return None
    if not opening and kind is Kind.PASSWORD and (phrase := _phrase(text, name, field)):
        return phrase
    if not opening and not _is_secret_bare(kind, name, separator, value, text, at + len(value)):
        return None
    if "[" in separator and opening and (strings := values.listed(opening).match(text, at)):
        return strings.span()
    if found.end() > at + _WINDOW - 50 and (whole := reader.match(text, at)):
        return whole.span()
    return at, at + len(value)


def _fits(kind: Kind, name: str, separator: str, value: str, *, is_quoted: bool) -> bool:
    """The less the name and the separator say, the more the value must look like a secret."""
    # Lists are as often of names, as in credentials = ["username", "password"].
    if "[" in separator:
        return values.is_random(value) and (kind is not Kind.MAYBE or not values.is_hash_or_uuid(value))
    if kind is Kind.MAYBE:
        is_variable = name.isupper() and "_" in name
        if is_variable and name.endswith("_KEY") and separator == "=":
            return len(value) >= 8 and not values.is_word(value)
        is_assigned = ":" in separator or "=" in separator
        return values.is_random(value) and (
            is_variable or (is_assigned and not values.is_hash_or_uuid(value))
        )
    if ":" in separator or "=" in separator or (name.startswith("--") and separator.isspace()):
        return True
    if kind is Kind.PASSWORD and is_quoted and "," not in separator and " " not in value:
        return True
    shortest = 6 if kind is Kind.PASSWORD else 12
    return len(value) >= shortest and values.is_mixed(value) and not value.startswith("(")


def _is_secret_string(kind: Kind, value: str) -> bool:
    # In print("password:", x) the quote closes a string.
    if re.match(r"""\s|\\+n|[,;)\]}+.]+(?:[\s\\]|$)|\+\w+[+)]""", value):
        return False
    return kind is Kind.PASSWORD or (len(value) >= 6 and not values.is_prose(value))


def _phrase(text: str, name: str, field: re.Match[str]) -> tuple[int, int] | None:
    """Several words that fill a line of YAML."""
    start = field.start(1) - len(name)
    is_setting = field[1] == ": " and name.islower()
    if not is_setting or not names.starts_line(text, start):
        return None
    line = values.REST_OF_LINE.match(text, field.end(), field.end() + _WINDOW)
    if line and re.fullmatch(r"\w+(?: \w+)+", line[0]) and not values.is_prose(line[0]):
        return None if names.SECRET.search(line[0]) else line.span()
    return None


def _is_secret_bare(kind: Kind, name: str, separator: str, value: str, text: str, end: int) -> bool:
    """With no quotes, a value may as well be a variable, a type or the next word of a sentence."""
    is_variable = separator == "=" and (name.isupper() or name.startswith("--"))
    is_argument = text.startswith((",", ")"), end)
    if values.is_expression(value):
        is_dotted = bool(re.fullmatch(r"\w+(?:\.\w+)+", value)) and not names.SECRET.search(value)
        is_setting = separator == "=" or (separator == ": " and any(map(str.isdigit, value)))
        return (is_variable or (is_dotted and is_setting and not is_argument)) and not _LOOKUP.search(value)
    if is_variable:
        return True
    if not values.is_word(value):
        return len(value) >= (4 if kind is Kind.PASSWORD else 6 + 4 * value.isdigit())
    if is_argument or values.is_prose(value) or value.lower() in name.lower():
        return False
    is_in_yaml = kind is Kind.PASSWORD and separator == ": "
    if (_CODE_IN_YAML if is_in_yaml else _COMPOUND).search(value):
        return False
    if kind is not Kind.PASSWORD and (len(value) < 12 or " =" in separator):
        return False
    return len(value) >= 4 and (separator == "=" or name.startswith("--") or bool(_LINE_END.match(text, end)))
