"""Secrets in prose, such as "the password for staging is ...", in several languages.

The less ties a word to "password", the more it must look like one.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from core.redaction import lookalikes, names, passwords, randomness, reading
from core.redaction.patterns import Pattern, Span, any_of, line_start

# A noun, and what must follow it to be worth a look.
_NOUNS = {
    "english": (r"password|passwd|passphrase|passcode", ""),
    "short": (r"\bpwd?|\bp/w", "[ :]"),
    "foreign": (rf"\bmdp\b|\bclave\b|{names.FOREIGN_PASSWORD}", ""),
    # These mean much else, so a plain word after them is never taken.
    "secret": (r"secret|\baccess code|\bcode d'acc\S*|\b(?-i:unlock)", r"(?:[^\w(),]|, )"),
    "pass": (r"\b(?-i:[Pp]ass)", "(?: is| for|:)"),
    "pin": (r"\bpin(?: code)?", "(?: is| for| to|:)"),
    "key": (
        r"\bkey|\btoken",
        r" (?:(?:is|was):? +[a-z]*[^a-z\s]\S|[0-9a-f]{8}-|(?:for|I|we) [^\n]{1,40} is \S{16})",
    ),
}
TRIGGER = "|".join(f"(?i:(?:{noun}){following})" for noun, following in _NOUNS.values())

_NOUN = Pattern("|".join(f"(?P<{kind}>{noun})" for kind, (noun, _) in _NOUNS.items()), re.IGNORECASE)
_QUOTED = (
    r"""(?<![\w"'`\\])(?:\\{0,7}["'`“‘«„]|\*\*)(?P<quoted>[^\s"'`\\“”‘’«»*),>\]][^"'`\\“”’«»\r\n]{0,80}?)"""
    r"""(?:\\*["'`”“’»]|\*\*)"""
)
_CHARACTER = r"[!#-&*+\--9?-Z^_a-~À-ɏ]"
_WITH_SYMBOLS = rf"{_CHARACTER}(?:{_CHARACTER}++|[:,;'<>](?=\w)|=|(?<=[\d!#$%&*])[()](?=[\w!#$%&*]))*+"
_OTHER_SCRIPT = r"[^\W\da-zA-Z_]++"
_WORD = Pattern(rf"{_QUOTED}|{_WITH_SYMBOLS}|{_OTHER_SCRIPT}|[:：=—–→>]|(?P<end>[\r\n。])")

_IS = frozenset(("is", "was", "it's", "its", "now", "be", "lautet", "ist", "est", "c'est", "es", "é", "è"))
_LINK = Pattern(
    any_of(
        f"""{" ".join(_IS)} s : ： = - – — → > to as use using try with still just auf er är on
        jest je в на это .*[是为為成は는은]"""
    )
)
# After one of these, as in "the password for staging", the sentence is still about the password.
_GOES_ON = Pattern(
    any_of(
        "for of on in at i we you has should will got que für von zum de du des del do da dla para pour per voor"
    )
)
# In user:password@host and passwordHash the word is no noun.
_PART_OF_NAME = Pattern(r"[@/]|:[\w-]+[/@]|\w*(?i:hash|digest|pattern|regex|@)", re.ASCII)
_CLAUSE_END = Pattern(r"""[.,;!)]?(?:$|[\r\n"\\])|[.,;)]\s| (?:and|but|if|btw|for now|[-–—(])""")
_BEFORE_NOUN = Pattern(r" (?:as|is|for|als|comme|como) (?:the|my|our|your|a|its)? ?(?:\w+ )?$")
_LAST_WORD = Pattern(r"""(?<![^\s"'`])([^\s"'`]+)["'`]?$""")
_BEFORE_ARGUMENT = Pattern(r"(?:\(|[\"'], ?|\|\| |\?\? | or )$")
_SETTING = Pattern(r"(?i)(?:set|changed|updated) (?:\w+ ){0,3}$")
_OWNING = Pattern(r"(?i)\b(?:my|our) (?:\w+ ){0,2}$")
# How adjectives and participles end in German, Dutch, French, Spanish, Portuguese and Italian
_FOREIGN_DESCRIPTION = Pattern(
    r"[a-z]{2,}(?:[ai]d[aeo]|at[ao]|ori[ao]|oire|ich|ig|e[ck]?t[aeo]|ekt|ur[ao]|erd)|(?:ab|in)?ge[a-z]+[dmnt]"
)
_PHRASE = Pattern(r"(?i)[a-z]{3,}(?:[-_. ][a-z]{3,}){2,7}")
_MOST_WORDS = 14
_LONGEST_WORD = 80
_WINDOW = 200


class _Word(NamedTuple):
    value: str
    start: int
    # With its quotes
    match: re.Match[str]
    # The word before, in small letters
    previous: str
    # It follows the noun, or a word such as "is", in a clause that is about the password.
    is_linked: bool

    @property
    def span(self) -> Span:
        return self.start, self.start + len(self.value)

    @property
    def is_quoted(self) -> bool:
        return bool(self.match["quoted"])

    @property
    def ends_clause(self) -> bool:
        return bool(
            _CLAUSE_END.match(self.match.string, self.match.end() if self.is_quoted else self.span[1])
        )


def spans(text: str, start: int, end: int, floor: int) -> Iterator[Span]:
    noun = _NOUN.match(text, start)
    if not noun or (noun[0].isascii() and _PART_OF_NAME.match(text, noun.end(), noun.end() + 20)):
        return
    judge = _key if noun.lastgroup == "key" else _password
    for word in _words_after(text, noun):
        if 4 <= len(word.value) <= _LONGEST_WORD and (secret := judge(text, noun, word)):
            yield secret
            return
    link = noun.lastgroup != "key" and _BEFORE_NOUN.search(text, max(0, start - 40), start)
    found = link and _LAST_WORD.search(text, line_start(text, start, 80), link.start())
    if found and passwords.is_unusual(found[1]):
        yield found.span(1)


def _words_after(text: str, noun: re.Match[str]) -> Iterator[_Word]:
    """To the end of the line, a secret that is already redacted, or the next noun but one, which reads on."""
    previous, is_about_password, nouns = "", True, 0
    for match in islice(_WORD.finditer(text, noun.end(), noun.end() + _WINDOW), _MOST_WORDS):
        value = match["quoted"] or match[0].rstrip(".?") or match[0]
        if match["end"] or "REDACTED" in value:
            return
        start = match.start("quoted") if match["quoted"] else match.start()
        # An assignment is a field, whose rule knows where the value ends.
        is_code = text[start - 1] == "=" or text.startswith("(", match.end())
        is_rest_of_name = start == noun.end() and noun[0].isascii() and value != ":" and value.isascii()
        if not is_code and not is_rest_of_name:
            is_linked = is_about_password and (not previous or bool(_LINK.fullmatch(previous)))
            yield _Word(value, start, match, previous, is_linked)
        word = value.lower()
        nouns += value.count(noun[0])
        if nouns > 1:
            return
        # In "password policy is strict" the sentence is about something else.
        if not previous and word.isascii() and not (_LINK.fullmatch(word) or _GOES_ON.fullmatch(word)):
            is_about_password = False
        is_about_password &= not is_rest_of_name and not match[0].endswith(".")
        previous = word


def _key(text: str, noun: re.Match[str], word: _Word) -> Span | None:
    """Keys that are short, or UUIDs. Longer ones are random strings."""
    is_next = word.start - noun.end() <= len(' was: "') and not word.value.isalpha()
    is_named_later = word.is_linked and word.previous == "is" and len(word.value) >= 16
    kind = (is_next or is_named_later) and names.kind_of(names.ending_at(text, *noun.span()))
    if not kind or not passwords.is_possible(word.value) or lookalikes.is_public(word.value):
        return None
    if lookalikes.is_commit_or_uuid(word.value):
        is_owned = _OWNING.search(text, max(0, noun.start() - 40), noun.start())
        return word.span if kind is names.Kind.CREDENTIAL or is_owned else None
    return word.span if randomness.is_random(word.value) or passwords.is_unmistakable(word.value) else None


def _password(text: str, noun: re.Match[str], word: _Word) -> Span | None:
    value = word.value
    is_random = word.previous == ":" and value.isalnum() and randomness.is_random(value)
    if passwords.is_unmistakable(value) or (is_random and not re.fullmatch("[0-9a-f]+", value)):
        return None if word.previous in ("user", "username") else word.span
    # As in setting("PASSWORD", "...") and get("#password").type("...")
    is_argument = word.is_quoted and _BEFORE_ARGUMENT.search(
        text, max(0, word.start - 12), word.match.start()
    )
    if is_argument and passwords.is_unusual(value):
        return None if names.SECRET.search(value) and not value[-1].isdigit() else word.span
    if not word.is_linked:
        return None
    if word.is_quoted and text[noun.start() : word.match.start()].lower() == "passphrase ":
        return word.span if passwords.is_plain(value.replace(" ", "-")) else None
    if value.isdigit():
        return word.span if word.previous not in ("", "on") and word.ends_clause else None
    says_password = noun.lastgroup in ("english", "short", "foreign")
    if passwords.is_unusual(value) and not lookalikes.is_description(value):
        is_commit = re.fullmatch(r"[0-9a-f]{7,8}|[0-9a-f]{40}", value)
        is_given = says_password or (word.previous in _IS and noun.lastgroup != "pin")
        return word.span if is_given and not is_commit else None
    return _plain_words(text, noun, word) if says_password and word.previous else None


def _plain_words(text: str, noun: re.Match[str], word: _Word) -> Span | None:
    groups = reading.FOUR_GROUPS.match(text, word.start)
    if groups and not lookalikes.is_prose(groups[0]):
        return groups.span()
    if word.is_quoted and (word.previous in _IS or word.previous == "to"):
        return word.span if passwords.is_plain(word.value.replace(" ", "-")) else None
    is_set = word.previous == "to" and _SETTING.search(text, max(0, noun.start() - 40), noun.start())
    # After "password:" a plain word is a field's value, and may be code.
    is_label = noun.lastgroup == "foreign" or text.startswith(("passphrase:", "Passphrase:"), noun.start())
    is_labelled = word.previous == ":" and is_label
    is_given = is_set or is_labelled or word.previous in _IS
    if not is_given or lookalikes.is_placeholder(word.value) or lookalikes.could_be_description(word.value):
        return None
    if noun.lastgroup == "foreign" and _FOREIGN_DESCRIPTION.fullmatch(word.value):
        return None
    if word.ends_clause and passwords.is_plain(word.value):
        return word.span
    phrase = _PHRASE.match(text, word.start)
    # Only English function words are known.
    if (
        not phrase
        or noun.lastgroup == "foreign"
        or not word.previous.isascii()
        or not _CLAUSE_END.match(text, phrase.end())
    ):
        return None
    return (
        None if any(map(lookalikes.could_be_description, re.split(r"[-_. ]", phrase[0]))) else phrase.span()
    )
