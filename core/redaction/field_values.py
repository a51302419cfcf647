"""Whether a named value is a secret. The less the name and the separator say, the more it must look like one."""

import re
from typing import NamedTuple

from core.redaction import lookalikes, names, passwords, randomness, reading
from core.redaction.names import Kind
from core.redaction.patterns import Pattern, Span

_WORD = Pattern(r"(?:[^\W\d]|-)+[?!:]?")
_COMPOUND = Pattern(r"_|[a-z][A-Z]|\w\.[A-Za-z]")
# What follows "password: " in JavaScript and in type annotations.
_CODE_IN_SETTINGS = Pattern(
    r"^[a-z_]+(?i:password|secret|hash)$|(?:Str|String|Type|Field|Input|Schema|Bytes)$"
)
_LOOKUP = Pattern(r"(?i:env|config|settings|args|self|var|local|data|secrets)\W|[(\[]\)?$")
_LINE_END = Pattern(r"[ \t]*?(?:$|[\r\n#\"'`<]|\\+\"|\.(?:\s|$)| [-–—] )")
_SETTER = Pattern(r"""(?i:put|set\w*|env|get|define|fill|add|append)\( ?\\*["'][\w.#]*$""")
_CLOSES_STRING = Pattern(r"""\s|[,;:)\]}+.]+(?:[\s\\]|$)|\+\w+[+)]""")
# Short words that name much else, such as a test's result or a compiler's pass.
_AMBIGUOUS = Pattern(r"(?i:pass|pw)|[a-z]*[A-Z]\w*Pass")
_VERSIONED_NAME = Pattern(r"(?:[a-z]+[_.:-])+v\d")
_KEY = Pattern(r"[\w+/=.:~%|!$*-]+")
_ABOUT_A_FORM = Pattern(
    rf"(?i)pass|secret|{names.FOREIGN_PASSWORD}|[^ -~]|[.:?]$"
    r"|\b(?:must|should|required?|enter|type|confirm|repeat|again|least|characters?|field|match|invalid|too|your|empty)\b"
)
_LONGEST_PHRASE = 300


class Field(NamedTuple):
    text: str
    name: str
    name_start: int
    kind: Kind
    separator: str
    start: int
    is_quoted: bool
    # The first string of a list
    is_listed: bool
    # Only a space, a comma or a column's border stands between name and value.
    is_beside: bool
    value: str

    @property
    def end(self) -> int:
        return self.start + len(self.value)

    @property
    def is_variable(self) -> bool:
        return is_variable(self.name, self.separator)

    @property
    def ends_line(self) -> bool:
        return bool(_LINE_END.match(self.text, self.end))


def is_variable(name: str, separator: str) -> bool:
    return separator == "=" and (name.isupper() or name.startswith("--"))


def secret_in(field: Field) -> Span | None:
    if not _fits_name(field) or lookalikes.is_placeholder(field.value):
        return None
    if not field.is_quoted and field.kind is Kind.PASSWORD and (phrase := _phrase(field)):
        return phrase
    is_secret = _is_secret_string(field) if field.is_quoted else _is_secret_bare(field)
    return (field.start, field.end) if is_secret and not _is_reference(field) else None


def _fits_name(field: Field) -> bool:
    name, value = field.name, field.value
    if field.kind is Kind.MAYBE:
        return _fits_vague_name(field)
    # Lists are as often of names, as in credentials = ["username", "password"].
    if field.is_listed:
        return randomness.is_random(value)
    if names.words_of(name).rpartition(" ")[2] == "pin":
        return value.isdigit() and 4 <= len(value) <= 8
    if _AMBIGUOUS.fullmatch(name):
        if field.is_beside or (name == "PASS" and not field.is_variable):
            return name != "PASS" and passwords.is_unmistakable(value)
        return passwords.is_unusual(value) or (
            (field.is_quoted or field.is_variable) and passwords.is_plain(value)
        )
    if not field.is_beside or (name.startswith("--") and field.separator.isspace()):
        return True
    if field.kind is Kind.CREDENTIAL:
        return randomness.is_random(value.replace(" ", "")) and passwords.is_possible(value)
    return passwords.is_unusual(value) or (passwords.is_plain(value) and _is_setting(field))


def _fits_vague_name(field: Field) -> bool:
    name, value = field.name, field.value
    is_setting = name.isupper() and "_" in name
    # Only in a URL does a signature give access.
    if name.lower() == "signature" and field.separator != "=":
        return False
    if field.is_variable and name.endswith(("_KEY", "_AUTH", "_SALT")):
        # The value may be a whole login, as in NEO4J_AUTH=user/password.
        last_part = re.split("[:/]", value)[-1] if name.endswith("_AUTH") else value
        if passwords.is_unusual(last_part):
            return not (lookalikes.is_public(value) or _VERSIONED_NAME.fullmatch(value))
    if not (is_setting or field.is_quoted or _KEY.fullmatch(value)):
        return False
    if not randomness.is_random(value) or lookalikes.is_public(value):
        return False
    return is_setting or not (field.is_beside or lookalikes.is_commit_or_uuid(value))


def _is_setting(field: Field) -> bool:
    """SQL's PASSWORD '...', put("password", "..."), Docker's ENV DB_PASSWORD ..., or a line of two columns."""
    before = field.text[max(0, field.name_start - 40) : field.name_start]
    if field.is_quoted:
        return "," not in field.separator or bool(_SETTER.search(before))
    is_column = field.separator == "\t" or "_" in field.name or field.name == "requirepass"
    starts_line = before.endswith("ENV ") or (is_column and names.starts_line(field.text, field.name_start))
    return starts_line and field.ends_line


def _is_reference(field: Field) -> bool:
    """The value names something, and only the field's name suggests a secret."""
    name, value = field.name.lower(), field.value
    # A design token, or a lexer's
    if name == "token":
        return not field.is_variable and randomness.is_wording(value) and not passwords.is_unmistakable(value)
    # The last part of an ARN, or of an address such as did:key:...
    if name in ("secret", "key") and field.separator == ":" and field.text.endswith(":", 0, field.name_start):
        return True
    # A Kubernetes object
    if name == "secret":
        return not field.is_variable and bool(re.fullmatch(r"[a-z]+(?:[-/][a-z]+)+", value))
    if not re.fullmatch("[A-Za-z_./ -]+", value):
        return False
    # A constant, a type or an example that repeats the name, as in ID_TOKEN = "id_token" and "my-client-secret"
    words, repeated = names.words_of(field.name).split(), names.words_of(value).split()
    is_issued = words[-1:] in (["token"], ["credential"]) or "api" in words
    if len(repeated) > 1 and repeated[-1:] == words[-1:] and is_issued and not field.is_variable:
        return True
    is_type = not field.is_quoted and value.isalpha() and len(words) > 1 and repeated[-len(words) :] == words
    return is_type or {*words, "my", "some"}.issuperset(repeated)


def _phrase(field: Field) -> Span | None:
    """Several words that fill the line of a setting."""
    groups = reading.FOUR_GROUPS.match(field.text, field.start)
    if groups and not lookalikes.is_prose(groups[0]):
        return groups.span()
    is_setting = field.separator == ": " and (field.name.islower() or "_" in field.name)
    if not (is_setting or field.is_variable) or not names.starts_line(field.text, field.name_start):
        return None
    line = reading.REST_OF_LINE.match(field.text, field.start, field.start + _LONGEST_PHRASE)
    # After a variable, one or two more words are a command.
    least_words = 4 if field.is_variable else 2
    if not line or not re.fullmatch(r"[\w ]+", line[0]) or len(line[0].split()) < least_words:
        return None
    is_sentence = lookalikes.is_prose(line[0]) or lookalikes.could_be_description(field.value)
    return None if is_sentence or names.SECRET.search(line[0]) else line.span()


def _is_secret_string(field: Field) -> bool:
    value = field.value
    # In print("password:", x) the quote closes a string.
    if _CLOSES_STRING.match(value):
        return False
    if field.kind is Kind.PASSWORD:
        # A label or a message, as in "password": "Enter your password"
        is_message = " " in value and value[0].isupper() and lookalikes.is_prose(value)
        is_wording = is_message or names.is_label(value)
        # Other words are a passphrase.
        is_about_form = _ABOUT_A_FORM.search(value) or field.name.startswith(("repeat", "confirm", "reset"))
        return field.is_variable or not (is_wording and is_about_form)
    is_text = " " in value and (randomness.is_wording(value) or lookalikes.is_prose(value))
    return len(value) >= 6 and value.isascii() and not (is_text or re.fullmatch("[A-Z][a-z]+", value))


def _is_secret_bare(field: Field) -> bool:
    """With no quotes, a value may as well be a variable, a type or the next word of a sentence."""
    separator, value, is_password = field.separator, field.value, field.kind is Kind.PASSWORD
    is_argument = field.text.startswith((",", ")"), field.end)
    if lookalikes.is_expression(value):
        is_dotted = bool(re.fullmatch(r"\w+(?:\.\w+)+", value)) and not names.SECRET.search(value)
        is_setting = separator == "=" or (separator == ": " and any(map(str.isdigit, value)))
        is_flag = field.name.startswith("--") and randomness.is_mixed(value)
        is_literal = field.is_variable or (is_dotted and (is_setting or is_flag) and not is_argument)
        return is_literal and not _LOOKUP.search(value)
    if field.is_variable:
        return True
    if field.name.startswith("--") and is_password:
        # As in "--password requires a value"
        is_verb = re.match(r"[a-z]+[^s]s [a-z]", field.text[field.start : field.end + 2])
        return len(value) >= 4 and not (
            re.match("-[a-z-]+(?:=|$)", value) or is_verb or lookalikes.could_be_description(value)
        )
    if _WORD.fullmatch(value) and not randomness.is_random(value):
        return not is_argument and _is_secret_word(field)
    if is_password:
        is_snake_case = bool(re.fullmatch(r"[a-z]+(?:_[a-z]+)+", value))
        return len(value) >= 4 and not (is_snake_case and (is_argument or " =" in separator))
    is_code = " " in separator and _COMPOUND.search(value) and names.SECRET.search(value[-9:])
    return len(value) >= (10 if value.isdigit() else 6) and not (is_code and randomness.is_wording(value))


def _is_secret_word(field: Field) -> bool:
    separator, value, is_password = field.separator, field.value, field.kind is Kind.PASSWORD
    is_attribute = " =" in separator and field.text.endswith((", ", "self.", "this."), 0, field.name_start)
    if is_attribute or value.lower() in field.name.lower():
        return False
    if lookalikes.is_description(value) or names.is_label(value):
        return False
    if (_CODE_IN_SETTINGS if is_password and separator in (": ", "=") else _COMPOUND).search(value):
        return False
    if not is_password and (len(value) < 12 or " =" in separator):
        return False
    return len(value) >= 4 and (separator == "=" or field.name.startswith("--") or field.ends_line)
